"""What every trained model can answer: how true a word is of each object or pair, and on how much evidence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.gallery import Gallery
from groundcore.text.vocabulary import Vocabulary
from groundcore.vision.features import Percept

AMPLE_EVIDENCE = 1000.0  # as for a word that the user has corrected

Role = Literal["description", "relation", "grammar"]


class Question(NamedTuple):
    percept: Percept
    text: str
    language: str


class Opinion(NamedTuple):
    """ "False" is a low probability. "No opinion" is no evidence, whatever the probability."""

    probability: Float[Tensor, "*objects"]  # by object, or by referent and landmark
    evidence: Float[Tensor, "*objects"]  # in uses of the word, each divided among the objects that it might have meant


class WordReading(NamedTuple):
    """What one word of a sentence refers to."""

    word: str
    start: int  # in the text as given
    end: int
    modality: str  # color, geometry, size, spatial or other
    objects: tuple[int, ...]  # one id; or the referent's and the landmark's; or none
    probability: float


class Grounder(Protocol):
    @property
    def family(self) -> str:
        """The name that a checkpoint knows its class by."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def gallery(self) -> Gallery | None: ...

    def word_probabilities(self, percept: Percept) -> Float[Tensor, "object word"]:
        """Return how likely each word of the vocabulary is to be true of each object; NaN if it describes none."""

    def role(self, word: str, language: str) -> Role | None:
        """Return how the model has heard a word used, if it has."""

    def reads_backwards(self, language: str) -> bool:
        """Say whether the language was found to name the landmark before the object meant."""

    def describing(self, word: str, language: str) -> int | None:
        """Return the number of the word, or of a sure synonym, if the model can judge it of an object."""

    def word_opinions(self, percept: Percept) -> Opinion:
        """Judge each word of the vocabulary of each object, with the evidence."""

    def relation_opinion(self, percept: Percept, words: Sequence[str], language: str) -> Opinion | None:
        """Judge the words of one relation, of each referent and landmark."""

    def suggest(self, percepts: Sequence[Percept]) -> list[Float[Tensor, " object"]]:
        """Score each object by how much a description of it would teach."""


@runtime_checkable
class SentenceGrounder(Grounder, Protocol):
    def ground(self, questions: Sequence[Question]) -> list[list[WordReading]]: ...

    def on(self, device: torch.device) -> SentenceGrounder:
        """Return the same model, with its networks on this device."""
