"""Geweke's test: drawing the data from the model and sweeping, in turn, must leave the prior as it is.

Every chain has data of its own and starts from an exact draw, so the chains are independent and need no burn-in.
"""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from scipy import special, stats

from bayes import gibbs, mixtures
from bayes.features import COLOR, GROUNDED, OTHER, SIZE
from tests.bayes import checks, oracle
from tests.bayes.cases import alignment_of, case_of, chains_of, every_model, floats, joint_of, seeded
from tests.bayes.checks import SIGNIFICANCE, Mismatch, require

CHAINS, ROUNDS = 2000, 2


def design(model):
    """Two sentences about a scene of three objects, beside a lone object. Their lengths and tags stay fixed."""
    return case_of(model, (3, 1), ((0, (0, 1)), (0, (0,))), (2, 3, 1, 2), ((SIZE, range(4)),))


def pick(probabilities, rng):
    return (probabilities.cumsum(-1)[..., :-1] < rng.random((*probabilities.shape[:-1], 1))).sum(-1)


@cache
def prior_tellings(case):
    tellings = list(product(oracle.tellings(case, 0), oracle.tellings(case, 1)))
    return tellings, special.softmax([oracle.log_told(case, told) for told in tellings])


def draw_prior(case, rng):
    tellings, probabilities = prior_tellings(case)
    alignment = alignment_of(case, [tellings[number] for number in rng.choice(len(tellings), CHAINS, p=probabilities)])
    clusters = []
    for modality, prior in enumerate(case.priors):
        weights = rng.dirichlet([prior.concentration] * prior.clusters, (CHAINS, 1))
        clusters.append(torch.tensor(pick(weights.repeat(len(case.rows(modality)), 1), rng)))
    return gibbs.Assignments(clusters, alignment.slot * 0, alignment)


def emitting_slots(case, state):
    """Return the modality and the cluster, or filler, that each token is drawn from."""
    modality, row = np.array(list(case.slots)).T
    cluster = np.hstack([*(own.numpy() for own in state.clusters), np.tile(row[modality == OTHER], (CHAINS, 1))])
    slot = state.alignment.slot.numpy()
    return modality[slot], np.take_along_axis(cluster, slot, 1)


def draw_data(case, state, rng):
    """Draw the parameters from their priors, and from them the features and the words."""
    chain, features = np.arange(CHAINS)[:, None], []
    for prior, cluster in zip(case.priors, state.clusters, strict=True):
        shape, dim = (CHAINS, prior.clusters), len(prior.scatter)
        covariance = stats.invwishart.rvs(prior.dof, prior.scatter.numpy(), shape, rng).reshape(*shape, dim, dim)
        root = np.linalg.cholesky(covariance)
        mean = root @ rng.normal(size=(*shape, dim, 1)) / np.sqrt(prior.strength)
        own = chain, cluster.numpy()
        features.append((mean[own] + root[own] @ rng.normal(size=(*cluster.shape, dim, 1)))[..., 0])
    features[SIZE] *= np.nan
    words = np.stack([rng.dirichlet(prior, (CHAINS, case.width)) for prior in case.word_prior], axis=1)
    source = pick(words[chain, *emitting_slots(case, state)], rng)
    return state._replace(source=torch.tensor(source)), features, pick(case.confusion[source], rng)


def sweep(case, state, features, word, generator):
    """Sweep together the chains that heard the same words."""
    terms = [mixtures.quadratic_terms(floats(own).flatten(0, 1)).unflatten(0, own.shape[:2]) for own in features]
    groups = [np.flatnonzero((word == heard).all(1)) for heard in np.unique(word, axis=0)]
    parts = []
    for chains in groups:
        own_terms, own = chains_of((terms, state), chains)
        joint = joint_of(replace(case, word=tuple(word[chains[0]])))._replace(terms=own_terms)
        clusters, source, alignment = gibbs.sweep(joint, own, generator)
        parts.append([*clusters, source, *alignment])
    order = np.concatenate(groups).argsort()
    joined = [torch.cat(own)[order] for own in zip(*parts, strict=True)]
    return gibbs.Assignments(
        joined[: len(GROUNDED)], joined[len(GROUNDED)], state.alignment._make(joined[len(GROUNDED) + 1 :])
    )


def statistics(case, state, features, word):
    """Return some functions of the assignments, alone and together with the data."""
    (modality, cluster), slot, source = emitting_slots(case, state), state.alignment.slot.numpy(), state.source.numpy()
    found = {f"token {token} is {own}": modality[:, token] == own for token in range(3) for own in range(OTHER + 1)}
    for one, other in ((0, 1), (0, 2), (1, 2)):
        alike = (modality[:, one] == modality[:, other]) & (cluster[:, one] == cluster[:, other])
        found[f"{one} and {other} share a slot"] = slot[:, one] == slot[:, other]
        found[f"{one} and {other} share a distribution"] = alike
        found[f"{one} and {other} share a distribution only"] = alike & (source[:, one] != source[:, other])
    found["heard as drawn"] = (source == word).sum(1)
    for modality in filter(case.used.__getitem__, GROUNDED):
        together = (state.clusters[modality][:, 0] == state.clusters[modality][:, 1]).numpy()
        gap = np.log(np.linalg.norm(features[modality][:, 0] - features[modality][:, 1], axis=1))
        found |= {f"together in {modality}": together, f"gap within {modality}": together * gap}
    colour = np.log(np.linalg.norm(features[COLOR], axis=2))
    found["the colour named"] = ((modality == COLOR) * np.take_along_axis(colour, slot.clip(max=3), 1)).sum(1)
    if case.clauses:
        found["one opening"] = (state.alignment.first[:, 0] == state.alignment.first[:, 1]).numpy()
        found |= {"choices": state.alignment.choices.sum((1, 2)).numpy(), "picks": state.alignment.log_picks.numpy()}
    return found


def check_geweke(model):
    case, rng, generator = design(model), np.random.default_rng(0), seeded()
    expected = statistics(case, *draw_data(case, draw_prior(case, rng), rng))
    state = draw_prior(case, rng)
    for _ in range(ROUNDS):
        state, *data = draw_data(case, state, rng)
        state = sweep(case, state, *data, generator)
    for name, values in statistics(case, state, *data).items():
        error = np.sqrt((values.var() + expected[name].var()) / CHAINS)
        gap = abs(values.mean() - expected[name].mean())
        require(
            gap <= error * stats.norm.isf(SIGNIFICANCE / 2), f"{name}: off by {gap:.3f}, with an error of {error:.3f}"
        )


@every_model
def test_sweeps_leave_the_joint_distribution_alone(model):
    check_geweke(model)


@pytest.mark.parametrize(
    ("fault", "model"),
    [
        (checks.equation_16, "words"),
        (checks.equation_16, "clauses"),
        (checks.blind_clusters, "words"),
        (checks.focus_ignored, "clauses"),
    ],
)
def test_a_broken_conditional_changes_the_joint_distribution(fault, model, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(Mismatch):
        check_geweke(model)
