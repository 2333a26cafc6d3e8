"""The span graph of a request: what the network predicts, and what the training sentences are labelled with."""

from dataclasses import dataclass, field

INTENTS = ("command", "question", "statement", "prohibition", "stop", "other")
ROLES = ("none", "pick", "give", "place", "show", "act", "goto", "ask", "avoid")
LINKS = ("none", "of", "like", "or")
VIEWERS = ("none", "me", "you", "camera")
DEGREES = ("", "+", ">")  # positive, superlative, comparative
ORDINALS = (1, 2, 3, 4, 5, 6, -1, -2)
MAX_COUNT = 10

GROUP_TAGS = ("stack", "cluster")
HEAD_TAGS = ("name", "thing", *GROUP_TAGS)  # the spans that other spans attach to
TEXT_TAGS = ("has", "use", "text", "owner", "cond", "verb")
SCALE_TAGS = (
    "left", "right", "front", "back", "top", "bottom", "middle", "outer", "near", "far", "alone",
    "big", "small", "tall", "short", "long", "wide", "narrow", "thick", "thin", "flat", "dark", "light",
    "lying", "upright", "empty", "tilted",
)  # fmt: skip
RELATION_TAGS = (
    "on", "under", "above", "below", "inside", "from", "beside", "far_from", "touching", "leaning", "between", "amid",
    "left_of", "right_of", "behind", "in_front_of", "to", "learned",
)  # fmt: skip
ORDINAL_TAGS = tuple(f"nth={ordinal}" for ordinal in ORDINALS)
TAGS = ("none", *HEAD_TAGS, *TEXT_TAGS, *SCALE_TAGS, *RELATION_TAGS, *ORDINAL_TAGS)


@dataclass(frozen=True)
class Span:
    """The characters `start:end` of the text, which say something of the entities `owners`."""

    start: int
    end: int
    tag: str
    owners: tuple[int, ...]
    landmarks: tuple[int, ...] = ()
    degree: str = ""
    viewer: str = "none"
    is_negated: bool = False
    is_destination: bool = False
    is_direct: bool = False  # "directly behind"


@dataclass(frozen=True)
class Entity:
    """An object, or a set of objects, that the text mentions."""

    role: str = "none"
    is_indefinite: bool = False
    is_plural: bool = False
    count: int = 0  # 0 if the text gives none
    link: str = "none"
    linked_id: int | None = None
    categories: tuple[str, ...] = ()  # English nouns for the objects that would serve a `use` span


@dataclass(frozen=True)
class SpanGraph:
    text: str
    intent: str
    spans: tuple[Span, ...] = ()
    entities: dict[int, Entity] = field(default_factory=dict)

    def get_spans(self, entity_id: int, *tags: str) -> list[Span]:
        """Return the spans that `entity_id` owns, in text order; with `tags`, only those that have one of them."""
        return [span for span in self.spans if entity_id in span.owners and (not tags or span.tag in tags)]

    def get_text(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def get_heads(self, entity_id: int) -> list[Span]:
        """Return the spans that arcs to `entity_id` point at: its nouns, or else its first span."""
        return self.get_spans(entity_id, *HEAD_TAGS) or self.get_spans(entity_id)[:1]
