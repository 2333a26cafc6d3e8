"""On cases small enough to list every assignment, the sampler must visit each as often as the oracle says."""

import math
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy import special

from bayes import gibbs
from bayes.features import GEOMETRY, GROUNDED, OTHER, SIZE
from bayes.sentence.grammar import MOVES, PADDING, clause_grammar
from bayes.sentence.messages import Hmm, backward, draw_paths, slot_posteriors
from groundcore import draws
from tests.bayes import checks, oracle
from tests.bayes.cases import alignment_of, case_of, chains_of, every_model, joint_of, seeded
from tests.bayes.checks import Mismatch, assert_drawn_from


def tiny(model):
    """Two sentences about a scene of two objects, of which only the colours and the places were measured."""
    return case_of(model, (2,), ((0, (0, 1)), (0, (0,))), (2, 1, 1, 2), ((GEOMETRY, (0, 1)), (SIZE, (0, 1))))


def shown(case, state):
    """Return all that each chain's state shows, as one row of whole numbers."""
    alignment = state.alignment
    syntax = [alignment.first, alignment.choices.flatten(1).long()] if case.clauses else []
    return torch.cat([*state.clusters, state.source, alignment.slot, *syntax], dim=1).numpy()


@cache
def enumerated(case):
    """Return every assignment, as if each were a chain; what each shows; and its log joint probability."""
    clusterings = list(product(*(product(range(case.priors[s].clusters), repeat=len(case.rows(s))) for s in GROUNDED)))
    tellings = list(product(*(oracle.tellings(case, sentence) for sentence in range(len(case.scene)))))
    sources = list(product(*map(case.sources, range(len(case.word)))))
    log_joints = [oracle.log_evidence(case, oracle.Hidden(*own)) for own in product(clusterings, tellings, sources)]
    clustering, telling, source = torch.cartesian_prod(
        *(torch.arange(len(own)) for own in (clusterings, tellings, sources))
    ).T
    alignment = alignment_of(case, tellings)
    state = gibbs.Assignments(
        [torch.tensor(own)[clustering] for own in zip(*clusterings, strict=True)],
        torch.tensor(sources)[source],
        alignment._make(own[telling] for own in alignment),
    )
    return state, shown(case, state), np.array(log_joints)


def swept(case, starts, sweeps):
    joint, state, generator = joint_of(case), chains_of(enumerated(case)[0], starts), seeded()
    for _ in range(sweeps):
        state = gibbs.sweep(joint, state, generator)
    return state


def check_posterior_is_kept(model):
    """Chains that start from exact draws need no burn-in, so a few sweeps show any drift."""
    _, outcomes, log_joints = enumerated(case := tiny(model))
    starts = np.random.default_rng(0).choice(len(outcomes), 1000, p=special.softmax(log_joints))
    drawn = shown(case, swept(case, starts, 3))
    assert (drawn != outcomes[starts]).any(1).mean() > 0.5
    assert_posterior(case, drawn)


def assert_posterior(case, drawn):
    _, outcomes, log_joints = enumerated(case)
    clusters, tokens = sum(len(case.rows(modality)) for modality in GROUNDED), len(case.word)
    sources, slots = clusters + np.arange(tokens), clusters + tokens + np.arange(tokens)
    views = [np.arange(clusters), sources, slots, *slots[:, None], [*range(clusters), slots[0], slots[-1]]]
    if case.clauses:
        views.append(slots[-1] + [1, 2])  # the objects that the sentences open with
    for columns in views:
        digits = (outcomes.max() + 1) ** np.arange(len(columns))
        assert_drawn_from((drawn[:, columns] @ digits).tolist(), (outcomes[:, columns] @ digits).tolist(), log_joints)


@every_model
def test_the_sampled_posterior_matches_enumeration(model):
    check_posterior_is_kept(model)


@pytest.mark.parametrize(("model", "chains", "sweeps"), [("words", 600, 60), ("clauses tagged blended", 200, 40)])
def test_chains_reach_the_posterior_from_one_state(model, chains, sweeps):
    case = tiny(model)
    mode = enumerated(case)[2].argmax()
    assert_posterior(case, shown(case, swept(case, np.full(chains, mode), sweeps)))


@pytest.mark.parametrize(
    ("fault", "model"),
    [
        (checks.equation_16, "words"),
        (checks.equation_16, "clauses"),
        (checks.words_forgotten, "words"),
        (checks.blind_clusters, "words"),
        (checks.focus_ignored, "clauses"),
    ],
)
def test_a_broken_conditional_gives_another_posterior(fault, model, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(Mismatch):
        check_posterior_is_kept(model)


@every_model
def test_log_joint_matches_enumeration(model):
    case = tiny(model)
    _, outcomes, log_joints = enumerated(case)
    exact = {row.tobytes(): log_joint for row, log_joint in zip(outcomes, log_joints, strict=True)}
    state = swept(case, np.random.default_rng(0).choice(len(outcomes), 300), 1)
    expected = [exact[row.tobytes()] for row in shown(case, state)]
    np.testing.assert_allclose(gibbs.log_joint(joint_of(case), state), expected, atol=1e-3)


@cache
def long_sentence():
    """Four words about three objects, which every move needs; each path's slots and probability; and the chain."""
    case = case_of("clauses", (3,), ((0, (0, 0, 0, 0)),), (1, 1, 1, 1), ((SIZE, (0, 1, 2)),))
    (tables,), grammar, generator = joint_of(case).sentences.tables, clause_grammar(), seeded()
    choices = (grammar.concentration > 0) * (0.5 + torch.rand(grammar.concentration.shape, generator=generator))
    choices = choices / choices.sum(1, keepdim=True)
    emissions = torch.zeros(5, len(case.slots) + 1)
    for thing, slot in case.slots.items():
        if thing[0] != SIZE and thing != (OTHER, PADDING):
            emissions[:4, slot] = torch.rand(4, generator=generator) / (5 if thing[0] == OTHER else 1)
    emissions[4, case.slots[OTHER, PADDING]] = 1
    slot = tables.bucket.slot
    chain = Hmm(
        grammar.transitions(choices.log()[None]), emissions[:, None, slot], tables.emitting_slot, tables.weights
    )

    tellings, log_choices, log_emissions = oracle.tellings(case, 0), choices.log().tolist(), emissions.log().tolist()
    slots = [[case.slots[thing] for thing in telling.things] for telling in tellings]
    log_weights = [
        telling.log_picks
        + sum(log_choices[choice][option] for choice, option in telling.choices)
        + sum(log_emissions[step][one] for step, one in enumerate(own))
        for telling, own in zip(tellings, slots, strict=True)
    ]
    return chain, slot[:, 0], tellings, np.array(slots), np.array(log_weights)


def test_messages_sum_over_every_path():
    chain, _, tellings, _, log_weights = long_sentence()
    messages, first = backward(chain), np.array([telling.first for telling in tellings])
    expected = [special.logsumexp(log_weights[first == referent]) for referent in range(3)]
    np.testing.assert_allclose(messages.first[0, :, 0].log() + messages.log_scale[0], expected, atol=1e-4)


@pytest.mark.parametrize("inference", [False, True])
def test_slot_posteriors_match_enumeration(inference):
    chain, slot, _, slots, log_weights = long_sentence()
    with torch.inference_mode(inference):
        posteriors = slot_posteriors(chain._make(own.clone() for own in chain))[:4, 0, :, 0]
    expected = [np.bincount(own, special.softmax(log_weights), int(slot.max()) + 1)[slot] for own in slots.T]
    np.testing.assert_allclose(posteriors, expected, atol=1e-5)


def test_paths_are_drawn_with_their_exact_probabilities():
    chain, slot, tellings, slots, log_weights = long_sentence()
    copies, states, opening = 30_000, len(clause_grammar().states), [0.6, 0.1, 0.3]
    many = chain._replace(
        emissions=chain.emissions.expand(-1, -1, -1, copies),
        landmark_prior=chain.landmark_prior.expand(-1, -1, -1, copies),
    )
    paths = draw_paths(many, torch.tensor(opening)[None, :, None], partial(draws.categorical, generator=seeded()))
    log_weights = log_weights + [math.log(opening[telling.first]) for telling in tellings]
    moves = (paths.transition[0].T // states % MOVES).tolist()
    said = slot[paths.slot[0, :4].T].tolist()
    assert {move for own in moves for move in own} == set(range(MOVES))

    def views(moves, slots, first):
        return tuple(moves), first, *zip(moves[1:], slots, slots[1:], strict=False), (moves[3], slots[1], slots[3])

    drawn = map(views, moves, said, paths.first[0].tolist(), strict=True)
    listed = ([move for move, _ in one.steps] for one in tellings), slots.tolist(), (one.first for one in tellings)
    enumerated = map(views, *listed, strict=True)
    for samples, outcomes in zip(zip(*drawn, strict=True), zip(*enumerated, strict=True), strict=True):
        assert_drawn_from(samples, outcomes, log_weights)
    picks = [round(telling.log_picks, 2) for telling in tellings]
    assert_drawn_from([round(own, 2) for own in paths.log_picks[0].tolist()], picks, log_weights)
