"""The pure functions, each against a reference that shares no code with it."""

import itertools

import numpy as np
import pytest
import torch
from scipy.special import expit, logit
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression as ReferenceLogistic
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.preprocessing import StandardScaler
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from groundcore.linalg import Whitening, leading_axes
from groundcore.suggesting import coverage_gains
from groundcore.vision.standardiser import Standardiser
from gsem import hyperparameters as hp
from gsem.baselines import LogisticRegression
from gsem.heads import best_slope
from gsem.rates import noise_rate
from gsem.ridge import Views, blend_ridges, solve_ridge
from gsem.targets import posterior_targets
from gsem.vae import gaussian_kl, separability


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def views():
    """Nine things with one to three views, of which the last two are one item."""
    thing = torch.arange(9).repeat_interleave(torch.tensor([1, 2, 3] * 3))
    return Views(torch.randn(len(thing), 7), 2, thing, torch.arange(9).clamp(max=7))


def reference_scores(views, targets, rows, share):
    design = np.c_[
        views.features * torch.tensor([share] * 2 + [1 - share] * 5).sqrt(), [hp.RIDGE_INTERCEPT] * len(rows)
    ]
    fitted = ReferenceRidge(alpha=0.7, fit_intercept=False).fit(design[rows], targets[views.instance][rows])
    return torch.tensor(fitted.predict(design)).float()


def test_ridge_matches_scikit_learn(views):
    targets = torch.rand(9, 4)
    weights, bias = solve_ridge(views, targets, 0.7, 0.25)
    assert_close(views.features @ weights + bias, reference_scores(views, targets, views.instance >= 0, 0.25))


def test_held_out_scores_are_those_of_refitting_without_the_item(views):
    targets, item = torch.rand(9, 4), views.item[views.instance]
    expected = torch.cat([reference_scores(views, targets, item != one, 0.25)[item == one] for one in range(8)])
    ridge = blend_ridges(views, targets, 0.7, folds=8, shares=[0.25])
    assert_close(ridge.held_out, torch.stack([expected[views.instance == thing].mean(0) for thing in range(9)]))
    assert_close(ridge.errors[0], (expected - targets[views.instance]).square().sum(0), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("balanced", [True, False])
def test_logistic_regression_matches_scikit_learn(balanced):
    inputs, each = torch.randn(80, 6) * torch.arange(1, 7) + 3, torch.arange(80)
    truth, counted = inputs[:, :3] + torch.randn(80, 3) > 4, torch.rand(80, 3) > 0.2
    regression = LogisticRegression(Views(inputs, 0, each, each), truth.float(), counted, 0.3, balanced)
    optimizer = regression.optimizer()

    def closure():
        optimizer.zero_grad()
        (loss := regression.loss()).backward()
        return loss

    for _ in range(10):
        optimizer.step(closure)
    heads = regression.heads()
    scaled = StandardScaler().fit_transform(inputs)
    for word, rows in enumerate(counted.T):
        reference = ReferenceLogistic(alpha=1 / 0.3, class_weight="balanced" if balanced else None, tol=1e-8)
        expected = reference.fit(scaled[rows], truth[rows, word]).predict_proba(scaled)[:, 1]
        np.testing.assert_allclose(heads.logits(inputs)[:, word].sigmoid(), expected, atol=2e-3)


def test_kl_matches_torch():
    mean, log_variance = torch.randn(2, 5, 3)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(1)
    assert_close(gaussian_kl(mean, log_variance), expected)


def test_separability_is_equation_4_until_the_centres_are_far_apart():
    latent, kind = torch.randn(9, 4) / 2, torch.tensor([0, 0, 0, 2, 2, 5, 5, 5, 5])
    centres = {one: latent[kind == one].mean(0) for one in (0, 2, 5)}
    within = sum((z - centres[int(one)]).square().sum() for z, one in zip(latent, kind, strict=True))
    between = sum((a - b).square().sum() for a, b in itertools.permutations(centres.values(), 2))
    assert_close(separability(latent, kind, 0.3), within - 0.3 * between)
    near, far = (separability(latent.double() + gap * kind[:, None], kind, 0.3) for gap in (10, 1000))
    assert_close(near, far)


def test_the_posterior_targets_match_enumeration():
    mentions, totals, prior, rates = [2, 0, 0], [9, 3, 20], np.array([0.3, 0.9, 0.05]), hp.RATES.numpy()
    partitions, mass, truths = [[0, 0, 1], [0, 0, 0]], 0, 0

    def chances(true):
        return (1 - true) * hp.IF_FALSE.numpy() + true * hp.IF_TRUE.numpy()

    for trust, kinds, departure in itertools.product(hp.TRUSTS, partitions, hp.DEPARTURES):
        true = expit(trust * logit(prior) + (1 - trust) * logit(hp.BASE_RATE))
        for of_kind in itertools.product(range(len(rates)), repeat=max(kinds) + 1):
            joint = np.prod([chances(true[np.equal(kinds, k)].mean())[rate] for k, rate in enumerate(of_kind)])
            for thing, kind in enumerate(kinds):
                own = departure * chances(true[thing]) + (1 - departure) * np.eye(len(rates))[of_kind[kind]]
                joint = np.multiply.outer(joint, own * binom.pmf(mentions[thing], totals[thing], rates))
            by_thing = np.stack([joint.sum((1, 2)), joint.sum((0, 2)), joint.sum((0, 1))])
            mass, truths = mass + joint.sum(), truths + by_thing @ np.minimum(rates / hp.SURE_SHARE, 1)
    said, asked, believed = (torch.tensor(own).float()[:, None] for own in (mentions, totals, prior))
    actual = posterior_targets(said, asked, torch.zeros(3), list(torch.tensor(partitions)), believed)
    unknown = chances(hp.BASE_RATE) @ np.minimum(rates / hp.SURE_SHARE, 1)
    np.testing.assert_allclose(actual[:, 0], ((truths / mass - unknown) / (1 - unknown)).clip(0), rtol=1e-3)


@pytest.mark.parametrize("noise", [0.0, 0.15, 0.3, 0.5])
def test_the_noise_rate_is_recovered(noise):
    rates, totals = 0.6 * torch.eye(3).repeat(20, 4), torch.full((60, 12), 80.0)
    mentions = torch.binomial(totals, (1 - noise) * rates + noise * rates.mean(0))
    assert noise_rate(mentions, totals) == pytest.approx(noise, abs=0.051)


def test_the_slope_that_made_the_labels_is_recovered():
    margins = torch.randn(400, 50) / 4
    assert best_slope(margins, (12 * margins).sigmoid().bernoulli()) == pytest.approx(12, rel=0.12)


@pytest.mark.parametrize("shape", [(200, 60), (12, 60)])
def test_leading_axes_match_the_singular_vectors(shape):
    values = torch.randn(shape) * 0.8 ** torch.arange(60)
    _, singular, expected = torch.linalg.svd(values)
    variances, axes = leading_axes(values, 5)
    assert_close(variances, singular[:5].square() / len(values))
    assert_close((expected[:5] @ axes).abs(), torch.eye(5), atol=1e-3, rtol=0)


def test_whitening_twice_is_the_ridge_inverse():
    values = torch.randn(6, 10)
    covariance, whitening = values.T @ values / 6, Whitening.fit(values, 0.05)
    assert_close(
        whitening(whitening(torch.eye(10))), (torch.eye(10) + covariance / covariance.trace() / 0.05).inverse()
    )


def test_missing_depth_is_predicted_from_the_rest():
    blocks = {"palette": torch.randn(300, 3), "backbone1": torch.randn(300, 4)}
    blocks["extents"] = torch.cat([*blocks.values()], dim=1) @ torch.randn(7, 2)
    standardiser = Standardiser.fit(blocks)
    without = {**blocks, "extents": torch.full((300, 2), torch.nan)}
    assert_close(standardiser(without), standardiser(blocks), atol=0.04, rtol=0)


def test_a_group_outranks_a_loner_and_its_duplicates_fall():
    candidates = torch.tensor([[3.0, 0], [3, 0.1], [3, -0.1], [0, 4], [0.1, 0]])
    gains = coverage_gains(candidates, torch.zeros(1, 2))
    assert gains.argsort(descending=True)[:2].tolist() == [0, 3]
    assert gains[[1, 2, 4]].max() < gains[3] / 100
