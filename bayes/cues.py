"""The paper's five cases: what is known of a word beside its spelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from bayes import hyperparameters as hp
from bayes.data import Sentence
from bayes.features import SPATIAL
from groundcore.text.embeddings import Embedder, Use
from groundcore.text.tags import UNKNOWN, Tagger
from groundcore.text.tokens import Token

CueName = Literal["none", "position", "pos", "fasttext", "bert"]
MODALITY_NAMES = ("color", "object", "size", "position", "the")


@dataclass(frozen=True)
class Tagging:
    """Cases 1 to 3: a discrete state for each word."""

    positions: int = 1
    tagger: Tagger | None = None

    @property
    def tags(self) -> int:
        return self.positions if self.tagger is None else len(self.tagger.words)

    def __call__(self, word: Int[Tensor, " token"], lengths: Sequence[int]) -> Int[Tensor, " token"]:
        if self.tagger is not None:
            return self.tagger(word, lengths)
        return torch.cat([torch.arange(length) for length in lengths]).clamp(max=self.positions - 1)


@dataclass(frozen=True)
class Semantics:
    """Cases 4 and 5: each word of the vocabulary has a prototype, and speaks for the words that lie near it."""

    embedder: Embedder
    prototypes: Float[Tensor, "word dim"]
    rho: float
    tau: float

    @classmethod
    def fit(
        cls, embedder: Embedder, sentences: Sequence[Sentence], word: Int[Tensor, " token"], rho: float, tau: float
    ) -> tuple[Semantics, Float[Tensor, "token word"] | None]:
        """Return the prototypes (Eq. 10a), and the blend of the training tokens unless rho is zero."""
        uses, words = uses_of(sentences), int(word.max()) + 1
        if embedder.kind == "context":
            vectors = embedder(uses)
            prototypes = normalize(vectors.new_zeros(words, vectors.shape[1]).index_add_(0, word, vectors))
        else:
            spellings: list[dict[str, list[Use]]] = [{} for _ in range(words)]
            for use, number in zip(uses, word.tolist(), strict=True):
                spellings[number].setdefault(use[1].word, []).append(use)
            prototypes = embedder([max(own.values(), key=len)[0] for own in spellings])
            vectors = prototypes[word]
        fitted = cls(embedder, prototypes, rho, tau)
        return fitted, fitted.blend(word, vectors @ prototypes.T) if rho else None

    def cosines(self, uses: Sequence[Use], word: Int[Tensor, " token"]) -> Float[Tensor, "token word"]:
        """Compare tokens with the prototypes. The encoder is loaded only for a new word, or to read a context."""
        vectors = self.prototypes[word]
        fresh = ((word == UNKNOWN) | (self.embedder.kind == "context")).nonzero()[:, 0]
        if len(fresh):
            vectors[fresh] = self.embedder([uses[row] for row in fresh.tolist()])
        return vectors @ self.prototypes.T

    def blend(self, word: Int[Tensor, " token"], cosines: Float[Tensor, "token word"]) -> Float[Tensor, "token word"]:
        """Return the weights on the vocabulary whose product with a distribution over words is Eq. 10."""
        return (1 - self.rho) * exactly(word, cosines.shape[1]) + self.rho * (cosines / self.tau).softmax(1)


def on_their_own(words: Sequence[str]) -> list[Use]:
    return [(word, Token(word, 0, len(word))) for word in words]


def modality_log_prior(embedder: Embedder, words: Sequence[str]) -> Float[Tensor, "modality word"]:
    """Return the log probability of each word's modality, going only by how near it lies to the modality's name."""
    vectors = embedder(on_their_own(words))
    cosines = embedder(on_their_own(MODALITY_NAMES)) @ vectors.T
    shares = ((cosines - cosines.mean(1, keepdim=True)) / hp.NAME_TEMPERATURE).softmax(0)
    shares[SPATIAL:] = shares[SPATIAL:].mean(0)  # an encoder cannot tell a preposition from an article
    return ((1 - hp.NAME_DOUBT) * shares + hp.NAME_DOUBT / len(MODALITY_NAMES)).log()


def uses_of(sentences: Sequence[Sentence]) -> list[Use]:
    return [(sentence.text, token) for sentence in sentences for token in sentence.tokens]


def exactly(word: Int[Tensor, " token"], words: int) -> Float[Tensor, "token word"]:
    """One-hot rows, with zeros for an unknown word."""
    return one_hot(word - UNKNOWN, words + 1)[:, 1:].float()
