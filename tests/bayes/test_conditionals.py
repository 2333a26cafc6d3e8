"""Each conditional must be proportional to the oracle's joint density."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats

from bayes import gibbs, mixtures
from bayes import hyperparameters as hp
from bayes.features import COLOR, GROUNDED, MODALITIES
from bayes.sentence.clause_chain import Syntax
from bayes.sentence.grammar import clause_grammar
from groundcore import draws
from tests.bayes import checks, oracle
from tests.bayes.cases import any_hidden, case_of, every_model, floats, joint_of, seeded, state_of
from tests.bayes.checks import Mismatch, assert_drawn_from, require

CHAINS = 1500


def scene(model):
    """Scenes of three, one and two objects, one of which has no colour; and any assignments and parameters."""
    said = ((0, (0, 1)), (1, (2, 0)), (0, (1,)), (2, (2, 2)), (2, (0,)), (2, (1,)))
    case, rng = case_of(model, (3, 1, 2), said, (3, 2, 2, 4), ((COLOR, (1,)),)), np.random.default_rng(1)
    return case, any_parameters(case, rng), any_hidden(case, rng), rng


def any_parameters(case, rng):
    weights = {name: prior * rng.gamma(1.5, size=len(prior)) for name, prior in oracle.concentrations(case).items()}
    gaussians = {
        (modality, cluster): (
            rng.normal(size=dim) / 2,
            np.atleast_2d(stats.wishart.rvs(9, np.eye(dim) / 6, random_state=rng)),
        )
        for modality, dim in enumerate(rows.shape[1] for rows in case.features)
        for cluster in range(case.priors[modality].clusters)
    }
    return oracle.Parameters({name: own / own.sum() for name, own in weights.items()}, gaussians, 0.3, (2, 0, 1))


def stacked(parameters, kind):
    return floats([own for name, own in parameters.distributions.items() if name[0] == kind])


def by_chain(tensor):
    return tensor.expand(CHAINS, *tensor.shape)


def words_of(case, parameters):
    return by_chain(stacked(parameters, "words").unflatten(0, (len(MODALITIES), case.width)))


def opening_prior(case, stray, foci):
    numbers = np.arange(max(case.sizes))
    return floats([(1 - stray) * (numbers == own) + stray / size for own, size in zip(foci, case.sizes, strict=True)])


def replaced(items, start, new):
    return (*items[:start], *new, *items[start + len(new) :])


def check_dirichlets(model, patch):
    case, parameters, hidden, rng = scene(model)
    joint, state, log_dirichlet, asked = joint_of(case), state_of(case, hidden, 1), draws.log_dirichlet, []
    patch.setattr(draws, "log_dirichlet", lambda own, generator: asked.append(own) or log_dirichlet(own, generator))
    gibbs.sweep(joint, state, seeded())

    rows = iter([row for own in asked for row in own.flatten(0, -2).tolist()])
    other, before = any_parameters(case, rng), oracle.log_density(case, parameters, hidden)
    for kind in ("words", "weights", "choice", "cues"):  # the order of a sweep
        new = {name: own for name, own in other.distributions.items() if name[0] == kind}
        claimed = sum(
            oracle.log_dirichlet(point, row) - oracle.log_dirichlet(parameters.distributions[name], row)
            for (name, point), row in zip(new.items(), rows, strict=False)
        )
        after = oracle.log_density(case, parameters._replace(distributions=parameters.distributions | new), hidden)
        require(abs(after - before - claimed) < 1e-4, f"the conditional of the {kind} is wrong")
    assert not list(rows)


def check_gaussians(model, patch):
    case, parameters, hidden, rng = scene(model)
    joint, state, other = joint_of(case), state_of(case, hidden, 1), any_parameters(case, rng)
    before = oracle.log_density(case, parameters, hidden)
    for (modality, cluster), new in other.gaussians.items():
        prior = case.priors[modality]
        belief, _ = mixtures.conjugate_update(joint.terms[modality], state.clusters[modality], prior)
        size, mean, root = (own[0, cluster].numpy() for own in (belief.size, belief.mean, belief.root))
        niw = (mean, prior.strength + size, prior.dof + size, root @ root.T)
        claimed = oracle.log_niw(*new, *niw) - oracle.log_niw(*parameters.gaussians[modality, cluster], *niw)
        moved = parameters._replace(gaussians=parameters.gaussians | {(modality, cluster): new})
        require(abs(oracle.log_density(case, moved, hidden) - before - claimed) < 1e-3, "a Gaussian is wrong")


def check_clusters(model, patch):
    case, parameters, hidden, _ = scene(model)
    pinned = []
    for modality, prior in enumerate(case.priors):
        means, covariances = zip(*(parameters.gaussians[modality, own] for own in range(prior.clusters)), strict=True)
        root = torch.linalg.cholesky(floats(covariances).inverse())
        whitening = torch.cat([-floats(means)[:, None] @ root, root], dim=1)
        log_weights = floats(parameters.distributions["weights", modality]).log()
        pinned.append(mixtures.Gaussians(*map(by_chain, (log_weights, whitening, root.logdet()))))
    patch.setattr(mixtures, "draw_gaussians", lambda *_: pinned.pop(0))
    log_words = words_of(case, parameters).log()
    drawn = gibbs.draw_clusters(joint_of(case), state_of(case, hidden, CHAINS), log_words, seeded())

    for modality in GROUNDED:
        options = range(case.priors[modality].clusters)
        for row, seen in enumerate(case.features[modality]):
            log_joints = []
            for cluster in options:
                clusters = replaced(hidden.clusters, modality, [replaced(hidden.clusters[modality], row, [cluster])])
                log_seen = stats.multivariate_normal.logpdf(seen, *parameters.gaussians[modality, cluster])
                log_rest = oracle.log_assignments(case, parameters, hidden._replace(clusters=clusters))
                log_joints.append(np.nan_to_num(log_seen) + log_rest)
            assert_drawn_from(drawn[modality][:, row].tolist(), options, log_joints)


def check_alignments(model, patch):
    case, parameters, hidden, _ = scene(model)
    syntax = by_chain(stacked(parameters, "cues"))
    if case.clauses:
        transitions = clause_grammar().transitions(by_chain(stacked(parameters, "choice").log()))
        syntax = Syntax(transitions, by_chain(opening_prior(case, parameters.stray, parameters.foci)), syntax.mT)
    clusters = state_of(case, hidden, CHAINS).clusters
    drawn = gibbs.draw_alignments(joint_of(case), clusters, words_of(case, parameters), syntax, seeded())

    for sentence, length in enumerate(case.lengths):
        start, outcomes, log_joints = sum(case.lengths[:sentence]), [], []
        tokens = range(start, start + length)
        for telling, sources in product(oracle.tellings(case, sentence), product(*map(case.sources, tokens))):
            told, all_sources = replaced(hidden.tellings, sentence, [telling]), replaced(hidden.sources, start, sources)
            log_joints.append(
                oracle.log_assignments(case, parameters, oracle.Hidden(hidden.clusters, told, all_sources))
            )
            outcomes.append((*map(case.slots.get, telling.things), *sources, *[telling.first] * case.clauses))
        parts = [
            drawn.alignment.slot[:, tokens],
            drawn.source[:, tokens],
            drawn.alignment.first[:, sentence : sentence + 1],
        ]
        samples = list(map(tuple, torch.cat(parts, dim=1).tolist()))
        assert_drawn_from(samples, outcomes, log_joints)
        for part in range(len(outcomes[0])):
            assert_drawn_from([own[part] for own in samples], [own[part] for own in outcomes], log_joints)


def check_focus(model, patch):
    case, parameters, hidden, _ = scene(model)
    drawn = joint_of(case).sentences.draw_syntax(state_of(case, hidden, CHAINS).alignment, seeded()).opening
    settings = list(product(hp.STRAY_RATES, product(*map(range, case.sizes))))
    log_joints = [
        oracle.log_assignments(case, parameters._replace(stray=stray, foci=foci), hidden) for stray, foci in settings
    ]
    priors = torch.stack([opening_prior(case, *setting) for setting in settings])
    samples, outcomes = (list(map(tuple, (own.flatten(1) * 1000).round().tolist())) for own in (drawn, priors))
    assert_drawn_from(samples, outcomes, log_joints)


@every_model
@pytest.mark.parametrize("check", [check_dirichlets, check_clusters, check_alignments])
def test_conditional_follows_the_joint(check, model, monkeypatch):
    check(model, monkeypatch)


@pytest.mark.parametrize("check", [check_gaussians, check_focus])
def test_conditional_that_sees_no_words_follows_the_joint(check, monkeypatch):
    check("clauses", monkeypatch)


@pytest.mark.parametrize(
    ("fault", "check", "model"),
    [
        (checks.equation_16, check_alignments, "words"),
        (checks.equation_16, check_alignments, "clauses"),
        (checks.deaf_clusters, check_clusters, "words"),
        (checks.words_forgotten, check_dirichlets, "words"),
        (checks.extra_degrees_of_freedom, check_gaussians, "words"),
        (checks.focus_ignored, check_focus, "clauses"),
    ],
)
def test_a_broken_conditional_is_noticed(fault, check, model, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(Mismatch):
        check(model, monkeypatch)
