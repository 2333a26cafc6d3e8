"""What a model's answers look like."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundcore.errors import WordgroundError
from groundcore.interfaces import WordReading
from groundcore.parsing.query import Action, Intent
from groundcore.reference.dialogue import Turn
from groundcore.reference.status import Status
from groundcore.vision.features import Percept
from groundcore.vision.surfaces import Surfaces

Point = tuple[float, float, float]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Naming:
    """The words for one object, with the probability that each is true of it; None for a word never learned."""

    object: int
    words: dict[str, float | None]
    centroid: Point | None = field(repr=False)
    box: Box = field(repr=False)


class Context(NamedTuple):
    """What a match was about, for its pixels and for going on from it."""

    percept: Percept
    language: str
    risk: float
    turn: Turn


@dataclass(frozen=True)
class Match:
    """Which object a request means. Act on it only when `status` is "found".

    Attributes:
        status: found; ambiguous (several fit); none (nothing fits); or unsure (it cannot tell).
        object: the first of `objects`, or None. The place, the size, `mask` and `points` are this object's.
        probabilities: for each object, how likely the request is to be true of it. They need not sum to one.
        centroid: the mean of the visible surface in metres (x right, y down, z forward); None without depth.
        box: x0, y0, x1, y1 in pixels, the ends exclusive.
        unknown_words: those that could not be accounted for.
        objects: their values in the mask. All that is wanted if found, and else the candidates, likeliest first.
        confidence: the probability that this answer is right; if unsure, that `object` is.
        question: what to ask back, if ambiguous or unsure.
        destination: the bowl of "put the cup in the bowl", where that is clearly seen.
        size: the length, width and height of the upright box, in metres; None without depth.
        yaw: the turn of its length from the camera's right, anticlockwise from above, in radians.
        position: the centroid in the robot's frame, where the camera's pose is given.
        asked: the objects of which "yes" to the question is true.
        intent, action: those of the request's `Query` and of its first step, if it has one.
        reason: for any status but found, why.
    """

    text: str
    status: Status
    object: int | None
    probabilities: dict[int, float]
    centroid: Point | None
    box: Box | None
    unknown_words: list[str]
    objects: list[int] = field(default_factory=list)
    confidence: float = 0.0
    question: str | None = None
    destination: int | None = None
    size: Point | None = None
    yaw: float | None = None
    position: Point | None = None
    asked: list[int] = field(default_factory=list)
    intent: Intent = "command"
    action: Action | None = None
    reason: str | None = None
    context: InitVar[Context | None] = None

    def __post_init__(self, context: Context | None) -> None:
        vars(self)["context"] = context  # no field, so that a match stays plain data

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """The object's pixels, at the size of the picture."""
        return self._of_object(Surfaces.mask)

    @property
    def points(self) -> NDArray[np.float32] | None:
        """The object's points in the camera's frame, as rows of x, y and z in metres; None without depth."""
        return self._of_object(Surfaces.points)

    def settled_object(self) -> int:
        if self.status != "found" or len(self.objects) > 1:
            raise WordgroundError("only a match that has found one object can be taught. Reply to its question first.")
        return self.objects[0]

    def _of_object(self, read: Callable[[Surfaces, int], Any]) -> Any:
        surfaces = (context := vars(self)["context"]) and context.percept.surfaces
        return read(surfaces, list(self.probabilities).index(self.object)) if surfaces and self.object else None


@dataclass(frozen=True)
class Grounding:
    """What each word of a sentence refers to."""

    text: str
    words: list[WordReading]

    def __repr__(self) -> str:
        shown = (f"{one.word}/{one.modality}{list(one.objects)}" if one.objects else one.word for one in self.words)
        return f"Grounding({' '.join(shown)})"


@dataclass(frozen=True)
class Suggestion:
    """An object worth describing. `picture` is its place among the pictures given."""

    picture: int
    object: int
    score: float
