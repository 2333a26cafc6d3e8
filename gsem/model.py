"""GSEM and its baselines, once trained: each judges every word of every object."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

from groundcore.gallery import Gallery
from groundcore.interfaces import AMPLE_EVIDENCE, Opinion, Role
from groundcore.suggesting import coverage_gains
from groundcore.text.vocabulary import Vocabulary
from groundcore.vision.features import Percept
from gsem import hyperparameters as hp
from gsem.heads import Heads
from gsem.rules import TaughtRule
from gsem.vae import Encoder


@dataclass(eq=False, repr=False, kw_only=True)
class WordModel(ABC):
    """Nothing changes a model once it is built, so threads may share one."""

    family: ClassVar[str]
    vocabulary: Vocabulary  # the words with heads, then those that only rules give
    gallery: Gallery
    heads: Heads
    evidence: Float[Tensor, " head"]
    reject_unfamiliar: bool
    rules: Sequence[TaughtRule] = ()

    @abstractmethod
    def encode(self, features: Float[Tensor, "object feature"]) -> Float[Tensor, "object input"]:
        """Return what the heads read."""

    def word_probabilities(self, percept: Percept) -> Float[Tensor, "object word"]:
        return self.word_opinions(percept).probability

    def word_opinions(self, percept: Percept) -> Opinion:
        """Judge each word of each object. An unfamiliar object gets no word, on no evidence."""
        if not len(percept):
            return Opinion(*torch.empty(2, 0, len(self.vocabulary)))
        features, ruled = self.gallery.features(percept), (0, len(self.vocabulary) - len(self.evidence))
        familiar = self.gallery.familiarity(percept) if self.reject_unfamiliar else torch.ones(len(percept))
        trained = pad(self.heads.logits(self.encode(features)).sigmoid() * familiar[:, None], ruled)
        probabilities = trained.clone()
        for rule in self.rules:
            rule.apply(probabilities, features, self.gallery)
        relevance = self.gallery.relevance(percept.embeddings) * (familiar > 0.5)
        evidence = pad(self.evidence * relevance[:, None], ruled, value=hp.RULE_EVIDENCE)
        return Opinion(probabilities, evidence.masked_fill((probabilities > 0.5) != (trained > 0.5), AMPLE_EVIDENCE))

    def describing(self, word: str, language: str) -> int | None:
        return self.vocabulary.number(word, language)

    def role(self, word: str, language: str) -> Role | None:
        return None if self.describing(word, language) is None else "description"

    def reads_backwards(self, language: str) -> bool:
        return False

    def relation_opinion(self, percept: Percept, words: Sequence[str], language: str) -> None:
        return None  # these models see one object at a time

    def suggest(self, percepts: Sequence[Percept]) -> list[Float[Tensor, " object"]]:
        """Score each object by how much a description of it would teach."""
        known = self.gallery.exemplars
        weights = torch.where(
            torch.arange(known.shape[1]) < self.gallery.standardiser.colours, hp.COLOUR_BESIDE_GEOMETRY, 1.0
        )
        candidates = torch.cat([known[:0], *map(self.gallery.features, percepts)])
        scores = coverage_gains(candidates * weights, known * weights)
        return list(scores.split([len(percept) for percept in percepts]))


@dataclass(eq=False, repr=False, kw_only=True)
class Gsem(WordModel):
    """Its heads read the latent mean."""

    family = "gsem"
    encoder: Encoder

    def encode(self, features: Float[Tensor, "object feature"]) -> Float[Tensor, "object latent"]:
        return self.encoder.means(features)

    def latent(self, percept: Percept) -> Float[Tensor, "object latent"]:
        return self.encode(self.gallery.features(percept))


class LinearWords(WordModel):
    """A baseline, whose heads read the features themselves."""

    family = "linear"

    def encode(self, features: Float[Tensor, "object feature"]) -> Float[Tensor, "object feature"]:
        return features
