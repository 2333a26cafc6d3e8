"""The search for a mode: at once where the parser and the prior know the words, and else by many restarts of EM."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes.data import Observations
from bayes.features import GROUNDED, OTHER, SIZE, SPATIAL
from bayes.initialisation.em import SOURCES, CoarseEm, Estimate
from bayes.sentence.grammar import BEFORE_LANDMARK, CLOSING, LINKING, LISTING, OPENING
from bayes.sentence.salience import Anchors, Salience

_BETWEEN_PHRASES = [OTHER + filler for filler in (OPENING, LINKING, BEFORE_LANDMARK, CLOSING)]


class WordScatter(NamedTuple):
    """Where in one modality the objects lie that each word is said of."""

    centres: Float[Tensor, "word dim"]  # of the words most used
    scatter: Float[Tensor, "dim dim"]  # about their own word's centre
    weight: float


class Mode(NamedTuple):
    usage: Float[Tensor, "source word"]
    anchors: Sequence[Anchors]
    words_at: Sequence[Float[Tensor, "_anchor word"]]  # by modality
    choices: Float[Tensor, "choice option"]
    salience: Salience
    word_scatters: Mapping[int, WordScatter]  # by modality of objects
    score: float  # the held-out log likelihood of a word


@torch.no_grad()
def search(data: Observations, modality_log_prior: Float[Tensor, "modality word"], generator: Generator) -> Mode:
    order = _most_telling(data, generator)
    sample = _within(data, order[torch.isin(data.scene[order], data.scene[order[: hp.MOST_SCENES]])], hp.SETTLING_WORK)
    scenes = len(sample.sizes)
    most = [min(limit, max(least, scenes // each)) for least, each, limit in hp.ANCHORS]
    anchors = [Anchors.fit(rows, count, generator) for rows, count in zip(sample.features, most, strict=True)]

    em = CoarseEm(sample, anchors, modality_log_prior)
    if sample.parse is None:
        estimate = _from_nothing(em, anchors, modality_log_prior, generator)
    else:
        estimate = _improve(em, em.parsed(), hp.SETTLING_ROUNDS, tied=True)
    if sample.parse is None or scenes >= hp.ENOUGH_SCENES:  # fewer cannot show that the parser is wrong about a word
        estimate = _release_idle_words(em, _release_idle_words(em, estimate))
    uses, choices, score = em.expect(estimate)
    estimate = em.maximise(uses, choices, score)
    counts = [own[0].sum(0) for own in estimate.counts]
    weighted = uses[0] * em.scenes / em.tokens.clamp(min=1)
    return Mode(
        usage=estimate.usage[0],
        anchors=anchors,
        words_at=[em.words_at(estimate.usage[0, modality], counts[modality], modality) for modality in GROUNDED],
        choices=choices[0],
        salience=Salience(anchors[SPATIAL], em.salience(counts[SPATIAL])),
        word_scatters={
            modality: _word_scatter(sample.features[modality], weighted[sample.slots.of(modality)])
            for modality in range(SPATIAL)
        },
        score=float(score) / len(sample.word),
    )


def _from_nothing(em: CoarseEm, anchors: Sequence[Anchors], log_prior: Tensor, generator: Generator) -> Estimate:
    """Find the mode on the most telling sentences, and then try every word in it."""
    data = em.data
    core = _within(data, _most_telling(data, generator)[: hp.SENTENCES_A_SCENE * len(data.sizes)], hp.SEARCH_WORK)
    words, renumbered = core.word.unique(return_inverse=True)
    found = _find_mode(
        CoarseEm(core._replace(word=renumbered, words=len(words)), anchors, log_prior[:, words]), generator
    )
    return _improve(em, _transplant(found, words, em.guess(1, 0.0, generator)), hp.SETTLING_ROUNDS, tied=True)


def _find_mode(em: CoarseEm, generator: Generator) -> Estimate:
    restarts = min(max(hp.RESTARTS[0], hp.RESTART_WORK // int(_work(em.data).sum())), hp.RESTARTS[1])
    estimate = em.guess(restarts, 1.0, generator)
    # Word order comes later. It has more likelihood to offer than the pictures, and would claim the modalities.
    for _ in range(hp.FREE_ROUNDS):
        found = _improve(em, estimate, 1, tied=True)
        counts = [own * em.scenes / (own.sum((1, 2), keepdim=True) + 1e-6) for own in found.counts]
        estimate = found._replace(counts=counts, choices=estimate.choices)
    estimate = _improve(em, estimate.best(max(2, restarts // 4)), hp.ORDER_ROUNDS, tied=True).best(1)

    # Word order sorts the words into classes, but may have given a class to the wrong modality: try every way round.
    uses, choices, score = em.expect(_one_modality_each(estimate))
    *by_modality, rest = uses.tensor_split([em.data.slots.start(modality + 1) for modality in range(SPATIAL)], dim=1)
    orders = torch.cat([torch.cat([*order, rest], dim=1) for order in permutations(by_modality)])
    estimate = em.maximise(orders, torch.zeros_like(choices).expand(len(orders), -1, -1), score.expand(len(orders)))
    estimate = _improve(em, estimate, hp.SWAP_ROUNDS, tied=True)
    sized = (estimate.usage[:, SIZE] * em.scenes / em.tokens).sum(1)
    return _one_modality_each(estimate._replace(score=estimate.score - hp.SIZE_HANDICAP * sized).best(1))


def _improve(em: CoarseEm, estimate: Estimate, rounds: int, tied: bool) -> Estimate:
    """While fillers are `tied`, a noun cannot hide among them, nor a relation pass for the "and" of a list."""
    for _ in range(rounds):
        estimate = em.maximise(*em.expect(estimate))
        if tied:
            estimate.usage[:, _BETWEEN_PHRASES] = estimate.usage[:, _BETWEEN_PHRASES].mean(1, keepdim=True)
            estimate.choices[:, *em.grammar.places[LISTING]] = 0
    return estimate


def _release_idle_words(em: CoarseEm, estimate: Estimate) -> Estimate:
    """Bind each word that predicts what is seen to its modality, and free the fillers to take the others."""
    usage, gains = estimate.usage.clone(), em.gains(estimate)
    mostly_grounded = usage[:, :OTHER].sum(1, keepdim=True) > em.tokens / 2
    earned = (gains > hp.SURE_GAIN + hp.USEFUL_GAIN * em.scenes) & mostly_grounded
    useless = (gains < hp.USEFUL_GAIN * em.scenes) & (em.scenes >= hp.FAIR_TRIAL)
    doubt = torch.where(useless | ~mostly_grounded, hp.USELESS_WEIGHT, hp.IDLE_WEIGHT)
    # A relation needs some word. Where an article has taken that place, the words that it pushed out get their turn.
    tried = usage[:, SPATIAL] > hp.TRIED_SHARE * em.tokens
    doubt[:, SPATIAL] = torch.where(tried & useless[:, SPATIAL], hp.USELESS_RELATION, hp.UNTRIED_RELATION)
    usage[:, SPATIAL] += hp.RELATION_TRIAL * em.tokens * ~(tried | earned.any(1))
    usage[:, OTHER:] = (usage[:, OTHER:] + hp.FILLER_TRIAL * em.tokens) * ~earned.any(1, keepdim=True)
    doubt[earned] = 1.0
    doubt **= min(1.0, len(em.data.sizes) / hp.ENOUGH_SCENES) ** 3  # among few scenes, no gain is no evidence

    estimate = estimate._replace(usage=usage)
    estimate.choices[:, *em.grammar.places[LISTING]] = len(em.data.scene) / hp.LIST_RATE
    for _ in range(hp.RELEASE_ROUNDS):
        estimate.usage[:, :OTHER] *= doubt
        estimate = _improve(em, estimate, 1, tied=False)
    return estimate


def _one_modality_each(estimate: Estimate) -> Estimate:
    """Move a word that is shared between an object's modalities nearly all to its main one."""
    usage, shared = estimate.usage.clone(), estimate.usage[:, :SPATIAL]
    usage[:, :SPATIAL] = shared.sum(1, keepdim=True) * (hp.MAIN_MODALITY_POWER * (shared + 1e-9).log()).softmax(1)
    return estimate._replace(usage=usage)


def _transplant(found: Estimate, words: Tensor, blank: Estimate) -> Estimate:
    """Carry what was found about some words over to the whole vocabulary."""
    counts = [own.clone() for own in blank.counts]
    for own, known in zip(counts, found.counts, strict=True):
        own[..., words] = known
    usage = blank.usage / SOURCES
    usage[..., words] *= SOURCES * found.usage / found.usage.sum(1, keepdim=True).clamp(min=1e-6)
    return Estimate(counts, usage, found.choices, found.score)


def _most_telling(data: Observations, generator: Generator) -> Tensor:
    """Order the sentences: each scene's richest in widely used words, then each scene's next, and so on."""
    worth = data.scenes_by_word() / len(data.sizes) - hp.TELLING_SHARE
    sentence = torch.repeat_interleave(torch.tensor(data.lengths))
    distinct = (sentence * data.words + data.word).unique()
    value = torch.zeros(len(data.scene)).index_add_(0, distinct // data.words, worth[distinct % data.words])
    order = value.argsort(descending=True, stable=True)
    order = order[data.scene[order].argsort(stable=True)]
    rank = torch.arange(len(order)) - torch.searchsorted(data.scene[order], data.scene[order])
    return order[(rank + torch.rand(len(order), generator=generator) / 2).argsort()]


def _within(data: Observations, order: Tensor, budget: int) -> Observations:
    """Keep sentences in this order for as long as the budget lasts."""
    work = _work(data)[order]
    kept = torch.zeros(len(data.scene), dtype=torch.bool)
    kept[order[work.cumsum(0) - work < budget]] = True
    return data.only(kept)


def _work(data: Observations) -> Tensor:
    return torch.tensor(data.lengths) * data.sizes[data.scene].square().clamp(min=9)


def _word_scatter(rows: Float[Tensor, "row dim"], uses: Float[Tensor, "row word"]) -> WordScatter:
    rows, uses = rows.nan_to_num().double(), (uses * rows[:, :1].isfinite()).double()
    counts = uses.sum(0)
    centres = uses.T @ rows / counts.clamp(min=1e-9)[:, None]
    scatter = (rows.T * uses.sum(1)) @ rows - (centres.T * counts) @ centres
    is_common = counts > (counts.max() / 10).clamp(0.8, 2.5)
    common = counts.argsort(descending=True)[: min(hp.MOST_WORD_CLUSTERS, int(is_common.sum()))]
    return WordScatter(centres[common].float(), scatter, float((counts - 1).clamp(min=0).sum()))
