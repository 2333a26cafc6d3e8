"""What a request says, apart from its language and its wording."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Viewer = Literal["speaker", "listener", "camera"] | None  # whose left, or nearest to whom; None where it is not said


class Word(NamedTuple):
    said: str  # normalised, with any slip of the finger mended
    english: str | None = None  # where it is an everyday word, in the singular
    owner: bool = False  # as in "my mug" or "Priya's tin"
    adjective: bool = False  # known to be no noun, as in "the heaviest one"


class Detail(NamedTuple):
    kind: Literal["part", "text", "use"]
    words: tuple[Word, ...]


@dataclass(frozen=True)
class Looks:
    """The nouns and adjectives of a noun phrase, with its parts, printed text and use."""

    words: tuple[Word, ...]
    details: tuple[Detail, ...] = ()


@dataclass(frozen=True)
class Graded:
    """A vague place or size: "on the left", "big"."""

    scale: str
    viewer: Viewer = None
    said: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ranked:
    """A superlative or an ordinal, among the objects that fit so far. A negative place counts from the other end."""

    scale: str
    viewer: Viewer = None
    place: int = 1
    landmark: Mention | None = None  # what "nearest" or "furthest" is measured from


@dataclass(frozen=True)
class Compared:
    scale: str
    viewer: Viewer
    standard: Mention


@dataclass(frozen=True)
class Related:
    relation: str | None  # None for a wording that only the trained model knows
    landmarks: tuple[Mention, ...]
    viewer: Viewer = None
    said: tuple[str, ...] = ()
    closely: bool = False
    inverse: bool = False  # the landmark stands in the relation to the object: "with a cup on it"


@dataclass(frozen=True)
class Among:
    others: Mention


@dataclass(frozen=True)
class Not:
    excluded: Mention


@dataclass(frozen=True)
class Either:
    options: tuple[Mention, ...]


@dataclass(frozen=True)
class OneOf:
    """What the talk so far has left open."""

    rows: tuple[int, ...]


Condition = OneOf | Looks | Graded | Ranked | Compared | Related | Among | Not | Either


@dataclass(frozen=True)
class Mention:
    """A noun phrase. Its conditions narrow the scene's objects down, in order."""

    conditions: tuple[Condition, ...] = ()
    quantifier: Literal["the", "any", "all"] = "the"
    count: int | None = None
    plural: bool = False
    group: str | None = None  # "stack" or "cluster", where the objects are named as one
    is_implied: bool = False  # the request states a need, and names no object


@dataclass(frozen=True)
class Reading:
    """One way to take a request."""

    targets: tuple[Mention, ...]  # none, where it only forbids
    destination: Mention | None = None
    asides: tuple[Mention, ...] = ()  # spoken of, but not asked for
    stray_words: tuple[str, ...] = ()  # restrictions that cannot be verified


def mentions_in(condition: Condition) -> tuple[Mention, ...]:
    match condition:
        case Related(landmarks=mentions) | Either(options=mentions):
            return mentions
        case Ranked(landmark=Mention() as one) | Compared(standard=one) | Among(others=one) | Not(excluded=one):
            return (one,)
    return ()


def conditions_in(mention: Mention) -> list[Condition]:
    """Return a mention's conditions, and those of all the mentions inside it."""
    inner = (one for condition in mention.conditions for own in mentions_in(condition) for one in conditions_in(own))
    return [*mention.conditions, *inner]


def list_mentions(reading: Reading) -> list[Mention]:
    """Return every mention in `reading`, nested ones included."""
    roots = [*reading.targets, *filter(None, [reading.destination]), *reading.asides]
    return [*roots, *(inner for root in roots for condition in conditions_in(root) for inner in mentions_in(condition))]
