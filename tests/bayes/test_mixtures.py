import numpy as np
import pytest
import torch
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score

from bayes import gibbs, mixtures
from bayes import hyperparameters as hp
from bayes.features import COLOR, GROUNDED
from groundcore.linalg import k_means, nearest
from tests.bayes import oracle
from tests.bayes.cases import any_hidden, case_of, every_model, floats, joint_of, seeded, state_of
from tests.bayes.checks import SIGNIFICANCE

PRIOR = mixtures.Prior(3, 0.4, 0.3, 6.5, torch.tensor([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 0.7]]).double())
ROWS = np.random.default_rng(0).normal(size=(7, 3)) + np.array([1, -2, 0.5])
CLUSTER = np.array([0, 1, 0, 0, 1, 0, 0])  # the third is empty


def beliefs(chains=1, rows=ROWS, cluster=CLUSTER):
    return mixtures.conjugate_update(
        mixtures.quadratic_terms(floats(rows)), torch.tensor(cluster).expand(chains, -1), PRIOR
    )


def means_and_covariances(gaussians):
    shift, scale = gaussians.whitening[..., :1, :], gaussians.whitening[..., 1:, :]
    return -(shift @ scale.inverse())[..., 0, :].numpy(), (scale @ scale.mT).inverse().numpy()


@pytest.mark.parametrize("cluster", range(3))
def test_gaussians_are_drawn_from_the_niw_posterior(cluster):
    count, rng = 8000, np.random.default_rng(0)
    gaussians = mixtures.draw_gaussians(*beliefs(count), PRIOR, seeded())
    centre, strength, dof, scatter = oracle.updated(ROWS[cluster == CLUSTER], PRIOR)
    means, covariances = (own[:, cluster] for own in means_and_covariances(gaussians))

    reference = stats.invwishart.rvs(dof, scatter, count, rng)
    for ours, theirs in zip(covariances.reshape(count, -1).T, reference.reshape(count, -1).T, strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > SIGNIFICANCE
    whitened = np.linalg.solve(np.linalg.cholesky(covariances / strength), (means - centre)[..., None])[..., 0]
    for unit in (*whitened.T, whitened.sum(1) / np.sqrt(3)):
        assert stats.kstest(unit, stats.norm.cdf).pvalue > SIGNIFICANCE
    own = PRIOR.concentration + (cluster == CLUSTER).sum()
    weight = stats.beta(own, 3 * PRIOR.concentration + len(ROWS) - own)
    assert stats.kstest(gaussians.log_weight[:, cluster].exp(), weight.cdf).pvalue > SIGNIFICANCE


def test_cluster_weights_are_weighted_normal_densities():
    gaussians = mixtures.draw_gaussians(*beliefs(2), PRIOR, seeded())
    rows = np.vstack([ROWS, [np.nan, 0, 0]])
    densities = mixtures.cluster_log_weights(mixtures.quadratic_terms(floats(rows)), gaussians)
    means, covariances = means_and_covariances(gaussians)
    for own in np.ndindex(2, 3):
        expected = np.append(stats.multivariate_normal.logpdf(ROWS, means[own], covariances[own]), 0)
        np.testing.assert_allclose(densities[own], expected + gaussians.log_weight[own].item(), atol=1e-3, rtol=1e-5)


def test_evidence_is_the_product_of_predictions():
    rows, cluster = np.vstack([ROWS, [np.nan, 0, 0]]), np.append(CLUSTER, 2)
    sizes = np.bincount(cluster)
    orders = special.factorial(len(cluster)) / special.factorial(sizes).prod()
    expected = stats.dirichlet_multinomial.logpmf(sizes, [PRIOR.concentration] * 3, len(cluster)) - np.log(orders)
    expected += sum(oracle.log_marginal(ROWS[own == CLUSTER], PRIOR) for own in range(3))
    assert mixtures.evidence(
        mixtures.quadratic_terms(floats(rows)), torch.tensor(cluster)[None], PRIOR
    ).item() == pytest.approx(expected, abs=2e-3)


def test_predictions_are_students_t():
    new = np.random.default_rng(1).normal(size=(5, 3))
    expected = [oracle.predictive(ROWS[own == CLUSTER], PRIOR).logpdf(new) for own in range(3)]
    np.testing.assert_allclose(
        mixtures.predictive_log_density(floats(new), beliefs()[0], PRIOR)[0], expected, atol=2e-3
    )


@pytest.mark.parametrize("blobs", [1, 3, 6])
def test_spare_clusters_empty_until_the_blobs_remain(blobs):
    rng, generator = np.random.default_rng(blobs), seeded()
    truth = np.arange(40 * blobs) % blobs
    rows = floats(rng.normal(size=(blobs, 4))[truth] + 0.1 * rng.normal(size=(len(truth), 4)))
    prior = mixtures.Prior(12, hp.WEIGHT_CONCENTRATION, 0.05, 24.0, torch.eye(4).double() * 0.1**2 * 19)
    terms, cluster = mixtures.quadratic_terms(rows), nearest(rows, k_means(rows, 12, 5, generator))
    assert len(cluster[0].unique()) == 12
    for _ in range(300):
        cluster = mixtures.sweep(terms, cluster, prior, generator)
    assert np.median([len(own.unique()) for own in cluster]) == blobs
    assert np.median([adjusted_rand_score(truth, own) for own in cluster]) > 0.99


def test_rounding_leaves_the_scatter_of_many_identical_rows_positive():
    prior = mixtures.Prior(2, hp.WEIGHT_CONCENTRATION, 0.05, 36.0, torch.eye(7).double() * 0.04)
    for row in torch.randn(5, 7, generator=seeded()):
        terms = mixtures.quadratic_terms(row[None]).repeat(200_000, 1)
        belief, _ = mixtures.conjugate_update(terms, torch.zeros(4, len(terms), dtype=torch.long), prior)
        assert (belief.root.diagonal(dim1=-2, dim2=-1) > 0).all()


def constant(joint):
    return joint._replace(terms=[own[:1].expand_as(own) for own in joint.terms])


def tiny_priors(joint):
    priors = [own._replace(concentration=1e-6, strength=1e-6, scatter=own.scatter * 1e-6) for own in joint.priors]
    return constant(joint)._replace(priors=priors, word_prior=joint.word_prior * 1e-12)


@every_model
@pytest.mark.parametrize(
    ("sizes", "unmeasured", "change"),
    [
        pytest.param((3, 2), (), constant, id="constant features"),
        pytest.param((3, 2), (), tiny_priors, id="tiny priors"),
        pytest.param((1, 1), (), None, id="lone objects"),
        pytest.param((2, 1), ((COLOR, (0, 2)),), None, id="some rows missing"),
        pytest.param((2, 1), tuple((modality, (0, 1)) for modality in GROUNDED), None, id="a whole modality missing"),
    ],
)
def test_awkward_corpora_with_empty_clusters_give_no_nan(model, sizes, unmeasured, change):
    case = case_of(model, sizes, ((0, (0, 1)), (1, (2,)), (0, (1, 1))), (9, 8, 7, 10), unmeasured)
    joint, generator = (change or (lambda same: same))(joint_of(case)), seeded()
    state = state_of(case, any_hidden(case, np.random.default_rng(0)), 8)
    for _ in range(4):
        for terms, cluster, prior in zip(joint.terms, state.clusters, joint.priors, strict=True):
            gaussians = mixtures.draw_gaussians(*mixtures.conjugate_update(terms, cluster, prior), prior, generator)
            assert mixtures.cluster_log_weights(terms, gaussians).isfinite().all()
        assert not gibbs.draw_words(joint, state, generator).isnan().any()
        state = gibbs.sweep(joint, state, generator)
        assert gibbs.log_joint(joint, state).isfinite().all()
        assert set(state.alignment.slot.flatten().tolist()) <= set(case.slots.values())
