"""What a data source holds, before any picture is opened."""

from dataclasses import dataclass, field
from typing import NamedTuple

from groundcore.corpus.key import KeyedSentence
from groundcore.vision.pictures import Picture

Pixel = tuple[float, float]  # x and y


class Description(NamedTuple):
    item: str
    text: str
    language: str
    row: int = 0  # in its file, counted from 1 as a spreadsheet does
    object: int | None = None  # the id of the object meant, in the item's first picture
    at: Pixel | None = None  # or a pixel of it


class Correction(NamedTuple):
    """The user's verdict on a word, which outranks the descriptions."""

    item: str
    word: str
    true: bool
    row: int = 0
    object: int | None = None
    at: Pixel | None = None


class Problem(NamedTuple):
    """Something that was skipped, and why."""

    file: str
    problem: str


@dataclass
class Corpus:
    source: str  # the file that holds the descriptions
    pictures: dict[str, list[Picture]]  # by item
    descriptions: list[Description]
    corrections: list[Correction] = field(default_factory=list)
    key: list[KeyedSentence] = field(default_factory=list)  # for scoring only
    problems: list[Problem] = field(default_factory=list)
