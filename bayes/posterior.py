"""What training leaves: the clusters of each modality, and the words that were said of each. Chains are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes import hyperparameters as hp
from bayes import mixtures
from bayes.features import COLOR, GROUNDED, OTHER, SIZE, SPATIAL
from bayes.regions import Regions
from bayes.sentence.grammar import FILLERS


@dataclass(frozen=True)
class Posterior:
    priors: Sequence[mixtures.Prior]
    moments: Sequence[Float[Tensor, "chain _cluster _term"]]  # by modality
    counts: Float[Tensor, "chain modality cluster word"]
    regions: Regions

    @cached_property
    def usage(self) -> Float[Tensor, "modality word"]:
        return self.counts.mean(0).sum(1)

    @cached_property
    def modality(self) -> Int[Tensor, " word"]:
        """Return each word's usual modality."""
        return self.usage.argmax(0)

    @cached_property
    def objects_a_scene(self) -> Float[Tensor, ""]:
        """Each object is the referent of a pair with every other in its scene."""
        return 1 + (self.niw[SPATIAL].size.sum() / self.niw[COLOR].size.sum().clamp(min=1)).float()

    @cached_property
    def unigrams(self) -> Float[Tensor, "modality word"]:
        return self.usage / self.usage.sum(1, keepdim=True).clamp(min=1e-6)

    @cached_property
    def niw(self) -> list[mixtures.NiwPosterior]:
        return [mixtures.posterior(sums, prior) for sums, prior in zip(self.moments, self.priors, strict=True)]

    def membership(self, modality: int, rows: Float[Tensor, "row dim"]) -> Float[Tensor, "chain cluster row"]:
        """Return p(cluster | features). For a row that was not measured, that is the clusters' weights."""
        niw, prior = self.niw[modality], self.priors[modality]
        density = mixtures.predictive_log_density(rows.nan_to_num(), niw, prior) * rows.isfinite().all(1)
        return (density + (niw.size + prior.concentration).log()[..., None]).softmax(1).float()

    def words(self, features: Sequence[Tensor], by_clause: bool) -> Float[Tensor, "slot word"]:
        """Return p(word | slot) for new objects and pairs, and for the fillers."""
        by_modality = [self._average(modality, features[modality], self._word_probs[modality]) for modality in GROUNDED]
        if by_clause:  # where each of a relation's words counts, an odd pair must not outweigh both nouns
            plausible = (self.truths(SPATIAL, features[SPATIAL]) + hp.LOOSE_RELATION) * self.unigrams[SPATIAL]
            by_modality[SPATIAL] = (by_modality[SPATIAL] + plausible) / 2
        return torch.cat([*by_modality, self.fillers])

    def truths(self, modality: int, rows: Float[Tensor, "row dim"]) -> Float[Tensor, "row word"]:
        """Return the probability that each word, taken in this modality, is true of each row."""
        if modality == SPATIAL:
            return self.regions.truths(rows, self.counts.shape[-1])
        truths = self._average(modality, rows, self._word_truths[modality])
        return truths.lerp(truths**hp.VAGUENESS, truths.amax(1, keepdim=True) * (modality == SIZE))

    def named_centres(self, modality: int) -> Float[Tensor, "cluster dim"]:
        """Return the means of the first chain's clusters that people have spoken of, or of all if of none."""
        named = self.counts[0, modality, : self.priors[modality].clusters].sum(-1) >= 1
        return self.niw[modality].mean[0, named | ~named.any()].float()

    def is_relation(self, words: Sequence[int]) -> bool:
        """Say whether these spatial words are ever true together, as "on" and "left" are not."""
        return bool((self.truths(SPATIAL, self.regions.said_of)[:, list(words)].amin(1) > 0.5).any())

    @cached_property
    def fillers(self) -> Float[Tensor, "filler word"]:
        counts = self.counts[:, OTHER, : len(FILLERS) + 1].mean(0)
        return (counts + self.unigrams[OTHER]) / (counts.sum(1, keepdim=True) + 1)

    @cached_property
    def _word_probs(self) -> list[Float[Tensor, "chain _cluster word"]]:
        """Return p(word | cluster). One that is hardly spoken of holds most back, so no stray word names it."""
        spoken = []
        for modality in GROUNDED:
            counts = self.counts[:, modality, : self.priors[modality].clusters]
            sizes = self.niw[modality].size.float()
            totals = counts.sum(-1)
            due = sizes * totals.sum(1, keepdim=True) / sizes.sum(1, keepdim=True).clamp(min=1)
            spoken.append(
                (counts + hp.WORD_SMOOTHING * self.unigrams[modality]) / (totals + hp.SILENCE * due + 1)[..., None]
            )
        return spoken

    @cached_property
    def _word_truths(self) -> list[Float[Tensor, "chain _cluster word"]]:
        """Return each word's truth of each cluster. Synonyms share p(word | cluster), so each is its own measure."""
        true = []
        for modality, spoken in enumerate(self._word_probs[:SPATIAL]):
            counts = self.counts[:, modality, : spoken.shape[1]]
            at_home = (counts * spoken).sum(1, keepdim=True) / counts.sum(1, keepdim=True)
            truth = (hp.TRUTH_SLOPE * (spoken / at_home / hp.HALF_TRUE).log()).sigmoid().nan_to_num(0.0)
            true.append(truth.maximum(hp.CANNOT_TELL * (1 - counts.sum(-1, keepdim=True))))
        return true

    def _average(
        self, modality: int, rows: Tensor, values: Float[Tensor, "chain cluster word"]
    ) -> Float[Tensor, "row word"]:
        return self.membership(modality, rows).flatten(0, 1).T @ values.flatten(0, 1) / len(values)
