"""What requests hold, and what the server's own answers look like. The rest is the command line's JSON."""

import base64
import io
from typing import Annotated, Any, Literal, Self

import numpy as np
from contourpy import contour_generator
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from groundcore.parsing.query import Query
from groundcore.reference.status import RISK
from wordground.matching import place_of
from wordground.server.frames import Frame
from wordground.server.guard import MAX_JSON
from wordground.server.mending import Action
from wordground.server.session import Session

OUTLINE_SIDE = 640  # pixels, at most, at which outlines are traced

Pixel = Annotated[tuple[FiniteFloat, FiniteFloat] | None, Field(description="a pixel, as x and y")]
Replies = Annotated[list[str], Field(max_length=20, description="the answers to its questions so far, in order")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=MAX_JSON)  # which also refuses what is not Unicode


class Spoken(Body):
    language: str | None = None


class Describe(Spoken):
    words: Annotated[list[str] | None, Field(max_length=200)] = None


class Find(Spoken):
    text: str | None = None
    query: Annotated[Query | None, Field(description="a parsed request, in place of text")] = None
    replies: Replies = []
    risk: float = RISK
    mask: Annotated[bool, Field(description="also give the object's pixels, as a PNG in base64")] = False
    points: Annotated[bool, Field(description="also give its points")] = False

    @model_validator(mode="after")
    def validate_request(self) -> Self:
        if (self.text is None) == (self.query is None):
            raise ValueError("give either text or query")
        return self


class Reply(Find):
    replies: Annotated[Replies, Field(min_length=1)]


class Refer(Spoken):
    object: int | None = None


class Teach(Spoken):
    text: str
    object: int | None = None
    at: Pixel = None
    replies: Replies = []


class Mend(Body):
    action: Action
    at: Pixel = None
    object: int | None = None


class Train(Body):
    model: Literal["gsem", "bayes"] = "gsem"


def frame_line(session: Session, frame: Frame) -> dict[str, Any]:
    percept, mask = session.percept(frame), session.mask(frame)
    objects = [
        dict(
            zip(
                ("object", "centroid", "box", "outline"),
                (number, *place_of(percept, row), _outline(mask, number)),
                strict=True,
            )
        )
        for row, number in enumerate(percept.ids.tolist())
    ]
    lessons = [{"change": one.id, "text": one.said.text, "object": object} for one, object in session.lessons_on(frame)]
    size = {"width": mask.shape[1], "height": mask.shape[0]}
    return {**listed(frame), **size, "made_out": percept.made_out, "objects": objects, "lessons": lessons}


def listed(frame: Frame) -> dict[str, Any]:
    return {
        "frame": frame.id,
        "image": frame.name.encode(errors="replace").decode(),
        "stream": frame.stream,
        "revision": frame.revision,
    }


def encoded(image: Image.Image, format: str) -> bytes:
    image.save(buffer := io.BytesIO(), format, quality=88, compress_level=1)
    return buffer.getvalue()


def as_base64(mask: np.ndarray | None) -> str | None:
    return None if mask is None else base64.b64encode(encoded(Image.fromarray(mask), "PNG")).decode()


def _outline(mask: np.ndarray, number: int) -> list[list[list[float]]]:
    """Return closed rings of x and y."""
    step = -(-max(mask.shape) // OUTLINE_SIDE)
    rings: Any = contour_generator(z=np.pad(mask[::step, ::step] == number, 1).astype(np.float32)).lines(0.5)
    return [((ring[:: 3 if len(ring) > 40 else 1] - 0.5) * step).round(1).tolist() for ring in rings]
