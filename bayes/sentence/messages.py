"""Exact inference in the clause chain, whose state is a place in the grammar with a referent and a landmark.

Messages pass backwards over a whole bucket, for all chains at once; then paths are drawn forwards.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from bayes.sentence.grammar import FRESH, LANDMARK_LEADS, MOVES, SAME_REFERENT, STAY, clause_grammar
from groundcore.pretrained import CPU

TINY = 1e-30

Chooser = Callable[[Tensor], Tensor]


class Hmm(NamedTuple):
    transitions: Float[Tensor, "chain source move state"]
    emissions: Float[Tensor, "step chain local sentence"]
    emitting_slot: Int[Tensor, "state referent landmark"]  # local
    landmark_prior: Float[Tensor, "#chain referent landmark sentence"]


class Messages(NamedTuple):
    """The likelihood of the rest of the sentence from each step, rescaled step by step."""

    by_entry: list[Float[Tensor, "chain entry pair sentence"]]  # given the step's entry, and the pair before it
    first: Float[Tensor, "chain referent sentence"]  # of the whole sentence, given its first referent
    log_scale: Float[Tensor, "chain sentence"]


class Paths(NamedTuple):
    slot: Int[Tensor, "chain step sentence"]  # local
    transition: Int[Tensor, "chain step sentence"]  # into the flat (source, move, state)
    first: Int[Tensor, "chain sentence"]  # the first clause's referent
    log_picks: Float[Tensor, "chain sentence"]  # the prior probability of all the other objects picked


class Routes(NamedTuple):
    """The few moves and states that go together, called *entries*, and what each does to a scene's pairs.

    The first entries stay, one for each state. The rest start a clause.
    """

    move: Int[Tensor, " entry"]
    state: Int[Tensor, " entry"]
    referent: Int[Tensor, " pair"]
    landmark: Int[Tensor, " pair"]
    carry: Int[Tensor, "entry pair"]  # the next referent; one past the last object stands for any of them
    opening_carry: Int[Tensor, "entry pair"]  # for the first word, whose referent is given


def backward(hmm: Hmm) -> Messages:
    routes, moves, emitting_slot, prior = _over_routes(hmm)
    states, objects = hmm.emitting_slot.shape[:2]
    onward, emitting_slot, restarts = moves[:, :states], emitting_slot.flatten(), routes.state[states:]
    first_rows = torch.arange(len(restarts), device=restarts.device)[:, None] * (objects + 1)
    by_entry: list[Tensor] = []
    totals: list[Tensor] = []
    for step, emissions in reversed(list(enumerate(hmm.emissions))):
        if by_entry:
            message = torch.bmm(onward, by_entry[-1].flatten(2))
            message = message.view(len(moves), len(emitting_slot), -1)
            message = message * (emissions / totals[-1]).index_select(1, emitting_slot)
        else:
            message = emissions.index_select(1, emitting_slot)
        totals.append(message.detach().sum(1, keepdim=True).add_(TINY))
        message = message.unflatten(1, (states, -1))
        carry = (routes.carry if step else routes.opening_carry)[states:]
        by_referent = (message.index_select(1, restarts) * prior[:, None]).unflatten(2, (objects, -1)).sum(3)
        by_referent = torch.cat([by_referent, by_referent.mean(2, keepdim=True)], dim=2).flatten(1, 2)
        restarted = by_referent.index_select(1, (carry + first_rows).flatten()).unflatten(1, carry.shape)
        by_entry.append(torch.cat([message, restarted], dim=1))
    first = (moves[:, states:] @ by_entry[-1].flatten(2)).view(len(moves), objects, -1, prior.shape[-1])[:, :, 0]
    return Messages(by_entry[::-1], first, torch.cat(totals[:-1], dim=1).log().sum(1))


def draw_paths(hmm: Hmm, opening: Float[Tensor, "chain referent sentence"], choose: Chooser) -> Paths:
    """Draw each sentence's path. `choose` picks along the last axis of some weights: at random, or the best."""
    messages, (routes, moves, emitting_slot, prior) = backward(hmm), _over_routes(hmm)
    (states, pairs), objects = emitting_slot.shape, hmm.emitting_slot.shape[1]
    own = torch.arange(len(moves), device=moves.device)[:, None]
    sentence = torch.arange(prior.shape[-1], device=moves.device)
    next_referents = pad(torch.eye(objects, device=moves.device), (0, 0, 0, 1), value=1.0)

    first = choose((opening * messages.first).mT)
    state, pair = torch.full_like(first, states), first * (pairs // objects)
    path = []
    for step, by_entry in enumerate(messages.by_entry):
        source = state
        entry = choose(moves[own, source] * by_entry[own, :, pair, sentence])
        state = routes.state[entry]
        carry = next_referents[(routes.carry if step else routes.opening_carry)[entry, pair]]
        by_pair = (by_entry[own, state, :, sentence] * prior.mT).unflatten(2, (objects, -1)) * carry[..., None]
        pair = torch.where(entry < states, pair, choose(by_pair.flatten(2)))
        path.append((source, entry, pair))

    source, entry, pair = (torch.stack(steps, dim=1) for steps in zip(*path, strict=True))
    move, state = routes.move[entry], routes.state[entry]
    landmarks = prior.expand(len(pair), -1, -1).gather(1, pair).log().where(move != STAY, 0).sum(1)
    log_picks = landmarks - (move[:, 1:] == FRESH).sum(1) * math.log(objects)
    return Paths(emitting_slot[state, pair], (source * MOVES + move) * states + state, first, log_picks)


def slot_posteriors(hmm: Hmm) -> Float[Tensor, "step chain local sentence"]:
    """Return each word's exact posterior over slots, as the gradient of the log likelihood."""
    with torch.inference_mode(False), torch.enable_grad():
        traced = Hmm(*(part.clone() for part in hmm))  # autograd refuses tensors made in inference mode
        traced.emissions.requires_grad_()
        likelihood = backward(traced).first.mean(1)
        (gradient,) = torch.autograd.grad((likelihood + TINY).log().sum(), traced.emissions)
    return gradient * hmm.emissions


def _over_routes(
    hmm: Hmm,
) -> tuple[
    Routes, Float[Tensor, "chain source entry"], Int[Tensor, "state pair"], Float[Tensor, "#chain pair sentence"]
]:
    """Keep only the possible parts of the transitions, the emitting slots and the landmark's prior."""
    routes = _routes(hmm.emitting_slot.shape[1], hmm.emitting_slot.device)
    pairs = slice(None), routes.referent, routes.landmark
    return routes, hmm.transitions[:, :, routes.move, routes.state], hmm.emitting_slot[pairs], hmm.landmark_prior[pairs]


@lru_cache(maxsize=32)
@torch.inference_mode(False)  # what is cached may later meet autograd
def _routes(objects: int, device: torch.device) -> Routes:
    grammar = clause_grammar()
    possible = grammar.transitions(torch.zeros_like(grammar.concentration)[None])[0].any(0)
    possible[STAY] = True  # so that a state's own number is that of its staying entry
    move, state = possible.nonzero().T
    referent, landmark = torch.tensor([*permutations(range(objects), 2)] or [(0, 0)], device=CPU).T
    carry = torch.full((MOVES, len(referent)), objects, device=CPU)
    carry[SAME_REFERENT], carry[LANDMARK_LEADS] = referent, landmark
    opening_carry = carry[move.where(move != FRESH, SAME_REFERENT)]
    return Routes(*(own.to(device) for own in (move, state, referent, landmark, carry[move], opening_carry)))
