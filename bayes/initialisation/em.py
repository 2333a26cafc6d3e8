"""Expectation-maximisation on a coarse copy of the clause model, for many restarts at once.

Words are predicted from fixed anchors in each modality's space, and always for scenes left out of the estimate,
so a word gains nothing by memorising a scene. `search` drives it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Generator, Tensor
from torch.nn.functional import one_hot, pad

from bayes import hyperparameters as hp
from bayes.data import Observations
from bayes.features import GROUNDED, OTHER, SPATIAL
from bayes.sentence.focus import focus_evidence, focus_log_weights
from bayes.sentence.grammar import PADDING, clause_grammar
from bayes.sentence.messages import Hmm, backward
from bayes.sentence.salience import Anchors, landmark_prior
from bayes.sentence.slots import buckets_of, slots_of_states

SOURCES = OTHER + PADDING  # of words: the four modalities, and then the fillers


class Estimate(NamedTuple):
    """What each restart has found so far."""

    counts: Sequence[Float[Tensor, "restart fold _anchor word"]]  # of each word at each anchor, by modality
    usage: Float[Tensor, "restart source word"]
    choices: Float[Tensor, "restart choice option"]
    score: Float[Tensor, " restart"]  # the held-out log likelihood

    def best(self, count: int) -> Estimate:
        kept = self.score.topk(min(count, len(self.score))).indices
        return Estimate([own[kept] for own in self.counts], self.usage[kept], self.choices[kept], self.score[kept])


class CoarseEm:
    def __init__(
        self, data: Observations, anchors: Sequence[Anchors], modality_log_prior: Float[Tensor, "modality word"]
    ) -> None:
        self.modality_log_prior = modality_log_prior[torch.arange(SOURCES).clamp(max=OTHER)]
        self.data, self.grammar = data, clause_grammar(data.word.device)
        self.buckets = buckets_of(data.lengths, data.scene, data.sizes, budget=20_000)
        self.members = [own(rows) for own, rows in zip(anchors, data.features, strict=True)]
        # Folds are runs of neighbours, because scenes with neighbouring names are often near copies.
        self.folds = [
            one_hot(data.scene_of_row(modality) * hp.FOLDS // len(data.sizes), hp.FOLDS).T.float()
            for modality in GROUNDED
        ]
        self.tokens, self.scenes = data.word.bincount(minlength=data.words).float(), data.scenes_by_word()

    def guess(self, restarts: int, noise: float, generator: Generator) -> Estimate:
        """Start with every word equally likely from every source, and with a random leaning in each modality."""
        counts = []
        for members in self.members:
            leaning = noise * torch.randn(restarts, 1, members.shape[1], self.data.words, generator=generator)
            counts.append(
                (_shares(members)[:, None] * self.scenes / hp.FOLDS * leaning.exp()).expand(-1, hp.FOLDS, -1, -1)
            )
        choices = torch.zeros(restarts, *self.grammar.concentration.shape)
        usage = self.tokens.expand(restarts, SOURCES, -1)
        return self._with_modality_prior(Estimate(counts, usage, choices, torch.zeros(restarts)))

    def parsed(self) -> Estimate:
        """Start with every word where the parser and the prior have put it."""
        data, slots = self.data, self.data.slots
        assert data.parse is not None
        (modality, referent, landmark), scene = data.parse.T, data.scene.repeat_interleave(torch.tensor(data.lengths))
        pairs = data.sizes * (data.sizes - 1)
        within_scene = referent * (data.sizes[scene] - 1) + landmark - (landmark > referent).long()
        pair = (pairs.cumsum(0) - pairs)[scene] + within_scene
        row = torch.where(modality == SPATIAL, pair, (data.sizes.cumsum(0) - data.sizes)[scene] + referent)
        grounded, uses = modality != OTHER, torch.zeros(slots.size, data.words)
        cells = (modality * slots.objects + row)[grounded], data.word[grounded]
        uses.index_put_(cells, torch.ones(()), accumulate=True)
        uses[slots.start(OTHER) : -2] = data.word[~grounded].bincount(minlength=data.words) / PADDING
        return self.maximise(uses[None], torch.zeros(1, *self.grammar.concentration.shape), torch.zeros(1))

    def expect(self, estimate: Estimate) -> tuple[Float[Tensor, "restart slot word"], Tensor, Tensor]:
        """Return the expected counts of words by slot and of choices, and the score, whose gradients they are."""
        held_out = [counts.sum(1, keepdim=True) - counts for counts in estimate.counts]
        by_modality = [
            self._by_row(modality, self.words_at(estimate.usage[:, modality, None], held_out[modality], modality))
            for modality in GROUNDED
        ]
        table = pad(torch.cat([*by_modality, self._unigram(estimate.usage[:, OTHER:])], dim=1), (0, 1, 0, 2))
        table[:, -2, -1] = 1  # the padding's slot says the padding's word
        salience = self._by_row(SPATIAL, self.salience(held_out[SPATIAL])[..., None])[..., 0]
        log_choices = self.grammar.expected(estimate.choices)
        with torch.enable_grad():
            score = self._score(table.requires_grad_(), log_choices.requires_grad_(), salience)
            by_table, choices = torch.autograd.grad(score.sum(), [table, log_choices])
        return (by_table * table.detach())[..., :-1], choices, score.detach()

    def maximise(self, uses: Float[Tensor, "restart slot word"], choices: Tensor, score: Tensor) -> Estimate:
        slots = self.data.slots
        by_modality = [uses[:, slots.of(modality)] for modality in GROUNDED]
        usage = torch.cat([*(own.sum(1, keepdim=True) for own in by_modality), uses[:, slots.start(OTHER) : -2]], dim=1)
        # However often a scene's descriptions repeat a word, the scene is one piece of evidence about it.
        weight = self.scenes / self.tokens.clamp(min=1)
        counts = [
            (((fold[:, None] * members.T).flatten(0, 1) @ own) * weight).unflatten(1, (hp.FOLDS, -1))
            for fold, members, own in zip(self.folds, self.members, by_modality, strict=True)
        ]
        return self._with_modality_prior(Estimate(counts, usage, choices, score))

    def words_at(
        self, usage: Float[Tensor, "... word"], counts: Float[Tensor, "... anchor word"], modality: int
    ) -> Tensor:
        """Return p(word | anchor) in one modality; zero if the modality was not measured, or has no words left."""
        weights = self._unigram(usage)[..., None, :] * _ratios(counts)
        active_mask = usage.sum(-1)[..., None, None].clamp(max=1) * self.data.features[modality].isfinite().any()
        return weights / weights.sum(-1, keepdim=True) * active_mask

    def salience(self, counts: Float[Tensor, "... anchor word"]) -> Float[Tensor, "... anchor"]:
        """Return how much more often each kind of pair is spoken of than it occurs."""
        return _base(counts)[..., 0] / _shares(self.members[SPATIAL])

    def gains(self, estimate: Estimate) -> Float[Tensor, "restart modality word"]:
        """Return the nats that each word gains, on held-out scenes, from seeing what it is said of.

        The harmonic mean over a scene's posterior leaves no gain to a word that merely picks whatever suits it.
        """
        uses, gains = self.expect(estimate)[0], []
        for modality, counts in enumerate(estimate.counts):
            ratio = self._by_row(modality, _ratios(counts.sum(1, keepdim=True) - counts))
            own, scene = uses[:, self.data.slots.of(modality)], self.data.scene_of_row(modality)
            blank = own.new_full((len(own), len(self.data.sizes), own.shape[2]), 1e-12)
            total, inverse = (blank.index_add(1, scene, values) for values in (own, own / ratio))
            gains.append((total.clamp(max=1) * (total / inverse).log()).sum(1))
        return torch.stack(gains, dim=1)

    def _with_modality_prior(self, estimate: Estimate) -> Estimate:
        """Apply the prior on each word's modality. Its weight is small, so it matters only for a rare word."""
        log_prior, weight = self.modality_log_prior, hp.MODALITY_PRIOR_WEIGHT
        usage = estimate.usage * (log_prior * weight / (self.scenes + weight)).exp()
        shares = usage / usage.sum(1, keepdim=True).clamp(min=1e-12)
        score = estimate.score + weight * (shares * log_prior).sum((1, 2))
        return estimate._replace(usage=shares * estimate.usage.sum(1, keepdim=True), score=score)

    def _score(self, table: Float[Tensor, "restart slot word"], log_choices: Tensor, salience: Tensor) -> Tensor:
        data, transitions = self.data, self.grammar.transitions(log_choices)
        word, openings, scales = pad(data.word, (0, 1), value=data.words), [], []
        cells = [bucket.slot * table.shape[2] + word[bucket.token][:, None] for bucket in self.buckets]
        said = table.flatten(1).index_select(1, torch.cat([cell.flatten() for cell in cells]))
        for bucket, cell, own in zip(self.buckets, cells, said.split([cell.numel() for cell in cells], 1), strict=True):
            emitting_slot = slots_of_states(self.grammar, bucket.objects)
            prior = landmark_prior(salience, bucket, data.slots)
            messages = backward(Hmm(transitions, own.unflatten(1, cell.shape).transpose(0, 1), emitting_slot, prior))
            first = messages.first.mT * (1 if data.opening is None else data.opening[bucket.sentence, : bucket.objects])
            openings.append(pad(first, (0, int(data.sizes.max()) - bucket.objects)))
            scales.append(messages.log_scale.sum(1))
        scene = torch.cat([bucket.scene for bucket in self.buckets])
        return focus_evidence(focus_log_weights(torch.cat(openings, dim=1), scene, data.sizes)) + sum(scales)

    def _by_row(
        self, modality: int, table: Float[Tensor, "restart fold anchor word"]
    ) -> Float[Tensor, "restart row word"]:
        rows = self.members[modality].split(self.folds[modality].sum(1).long().tolist())
        return torch.cat([members @ table[:, fold] for fold, members in enumerate(rows)], dim=1)

    def _unigram(self, usage: Float[Tensor, "... word"]) -> Float[Tensor, "... word"]:
        smoothed = usage + 1e-3 * self.tokens / self.tokens.mean() + 1e-9
        return smoothed / smoothed.sum(-1, keepdim=True)


def _ratios(counts: Float[Tensor, "... anchor word"]) -> Float[Tensor, "... anchor word"]:
    """Return p(anchor | word) / p(anchor | any word)."""
    return (counts.clamp(min=0) / _base(counts) + hp.ANCHOR_SMOOTHING) / (
        counts.sum(-2, keepdim=True) + hp.ANCHOR_SMOOTHING
    )


def _base(counts: Float[Tensor, "... anchor word"]) -> Float[Tensor, "... anchor 1"]:
    totals = counts.clamp(min=0).sum(-1, keepdim=True)
    totals = totals + hp.ANCHOR_FLOOR * totals.mean(-2, keepdim=True) + 1e-6
    return totals / totals.sum(-2, keepdim=True)


def _shares(members: Float[Tensor, "row anchor"]) -> Float[Tensor, " anchor"]:
    return (members.sum(0) + 1e-3) / (members.sum() + 1e-3 * members.shape[1])
