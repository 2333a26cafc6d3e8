"""All that the sampler sees: each modality's coordinates, and the sentences as numbers."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes.features import SPATIAL
from bayes.sentence.slots import Slots
from groundcore.text.tokens import Token, tokenize
from groundcore.text.vocabulary import Vocabulary


class Sentence(NamedTuple):
    text: str
    language: str
    tokens: Sequence[Token]  # in reading order

    @classmethod
    def of(cls, text: str, language: str, backwards: Collection[str] = ()) -> Sentence:
        return cls(text, language, tokenize(text)[:: -1 if language in backwards else 1])


class Observations(NamedTuple):
    features: Sequence[Float[Tensor, "_row _dim"]]  # by modality; NaN where nothing was measured
    sizes: Int[Tensor, " scene"]
    scene: Int[Tensor, " sentence"]
    lengths: Sequence[int]
    word: Int[Tensor, " token"]
    words: int
    opening: Float[Tensor, "sentence object"] | None = None  # the likelihood of each as the first referent
    parse: Int[Tensor, "token 3"] | None = None  # the modality, referent and landmark to start from

    @property
    def slots(self) -> Slots:
        return Slots(len(self.features[0]), len(self.features[SPATIAL]))

    def scenes_by_word(self) -> Float[Tensor, " word"]:
        """Count the scenes that each word is said of."""
        uses = self.scene.repeat_interleave(torch.tensor(self.lengths)) * self.words + self.word
        return (uses.unique() % self.words).bincount(minlength=self.words).float()

    def scene_of_row(self, modality: int) -> Int[Tensor, " row"]:
        return torch.repeat_interleave(self.sizes * (self.sizes - 1) if modality == SPATIAL else self.sizes)

    def only(self, kept: Tensor) -> Observations:
        """Keep the sentences of this mask, and the scenes that they are about."""
        scenes, scene = self.scene[kept].unique(return_inverse=True)
        lengths = torch.tensor(self.lengths)
        features = [
            rows[torch.isin(self.scene_of_row(modality), scenes)] for modality, rows in enumerate(self.features)
        ]
        tokens = kept.repeat_interleave(lengths)
        opening = None if self.opening is None else self.opening[kept]
        parse = None if self.parse is None else self.parse[tokens]
        sizes, lengths = self.sizes[scenes], lengths[kept]
        return Observations(features, sizes, scene, lengths.tolist(), self.word[tokens], self.words, opening, parse)


def vocabulary_of(sentences: Sequence[Sentence]) -> Vocabulary:
    return Vocabulary.of((token.word, sentence.language) for sentence in sentences for token in sentence.tokens)


def observe(
    features: Sequence[Tensor], sizes: Tensor, sentences: Sequence[Sentence], scene: Tensor, vocabulary: Vocabulary
) -> Observations:
    word = [vocabulary.number(token.word, sentence.language) for sentence in sentences for token in sentence.tokens]
    lengths = [len(sentence.tokens) for sentence in sentences]
    return Observations(features, sizes, scene, lengths, torch.tensor(word), len(vocabulary))
