"""The public, language-independent form of a request. `Query.model_json_schema()` returns its JSON schema."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from groundcore.text.tokens import MAX_CHARACTERS

Intent = Literal["command", "question", "statement", "prohibition", "stop", "other"]
Action = Literal["pick", "give", "place", "show", "other"]
Viewpoint = Literal["speaker", "listener", "camera"]
Scale = Literal[
    "left", "right", "front", "back", "top", "bottom", "middle", "outer", "near", "far", "alone",
    "big", "small", "tall", "short", "long", "wide", "narrow", "thick", "thin", "flat", "dark", "light",
    "lying", "upright", "empty", "tilted",
]  # fmt: skip
RelationName = Literal[
    "on", "under", "above", "below", "inside", "from", "beside", "far_from", "touching", "leaning", "between", "amid",
    "left_of", "right_of", "behind", "in_front_of", "to", "learned",
]  # fmt: skip
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


class _Node(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Attribute(_Node):
    """One part of a description."""

    kind: Literal["name", "modifier", "part", "use", "text", "owner", "antecedent"]
    """`name` includes the head noun and `modifier` does not; `text` is printed on the object; `antecedent` is the name
    whose noun "one" stands for."""
    text: Text


class Property(_Node):
    """A vague position, size or pose: "on the left", "big"."""

    scale: Scale
    viewpoint: Viewpoint | None = None
    text: Text = ""


class Ranking(_Node):
    """A superlative or an ordinal, among the objects that satisfy the rest of the mention."""

    scale: Scale
    ordinal: int = 1
    """1 is the most extreme; -1 is the least."""
    landmark: Mention | None = None
    """What `near` or `far` is measured from."""
    viewpoint: Viewpoint | None = None

    @model_validator(mode="after")
    def validate_fields(self) -> Self:
        if not self.ordinal:
            raise ValueError("ordinal must not be 0; the first is 1")
        if self.landmark and self.scale not in ("near", "far"):
            raise ValueError(f"only the scales near and far take a landmark, not {self.scale}")
        return self


class Comparison(_Node):
    scale: Scale
    standard: Mention
    viewpoint: Viewpoint | None = None


class Destination(_Node):
    relation: RelationName
    """`to` names no particular relation; `learned` is a lab's own, which `text` names."""
    landmarks: tuple[Mention, ...] = ()
    viewpoint: Viewpoint | None = None
    is_direct: bool = False
    """As in "directly behind"."""
    text: Text = ""


class Relation(Destination):
    landmarks: tuple[Mention, ...] = Field(min_length=1)
    is_inverse: bool = False
    """The landmark stands in the relation to the object: "the book with a cup on it"."""


class Mention(_Node):
    """An object or a set of objects. All of its constraints must hold."""

    description: Text = ""
    """The words about its own appearance or use, without its landmarks. Empty for "the thing"."""
    attributes: tuple[Attribute, ...] = ()
    """The parts of `description`. If there are none, all of it is one name."""
    categories: tuple[Text, ...] = ()
    """English nouns that the request implies: scissors and knife, for "I have to cut this"."""
    quantifier: Literal["the", "any", "all"] = "the"
    count: Annotated[int, Field(ge=1)] | None = None
    is_plural: bool = False
    group: Literal["stack", "cluster"] | None = None
    properties: tuple[Property, ...] = ()
    relations: tuple[Relation, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    rankings: tuple[Ranking, ...] = ()
    among: Mention | None = None
    exclusions: tuple[Mention, ...] = ()
    alternatives: tuple[Mention, ...] = ()
    """Other objects that would do instead."""
    conditions: tuple[Text, ...] = ()
    """Restrictions that no image can verify: "unless it is wet"."""


class Step(_Node):
    action: Action
    verb: Text | None = None
    """The request's own verb, for the action `other`."""
    target: Mention | None = None
    destination: Destination | None = None
    is_navigation: bool = False
    """The robot moves its own body, and `target` is only a point of reference."""


class Query(_Node):
    """What a request means."""

    intent: Intent = "command"
    steps: tuple[Step, ...] = ()
    other_mentions: tuple[Mention, ...] = ()
    """Objects that are spoken of or forbidden, and not requested."""
