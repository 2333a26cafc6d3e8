"""What a lab has said beyond a model's words: examples given since training, names of things, and its own usage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.prior.glossary import get_main_sense
from groundcore.prior.likeness import Appearance, Likeness
from groundcore.records import Record
from groundcore.reference.expression import Word
from groundcore.reference.names import Name
from groundcore.text.tokens import concept

SAME_VIEW = 3.0  # the log odds of being one thing, from which two views are as good as one
MOST_RIVALS = 24

Conventions = Mapping[str, Mapping[str, Mapping[str, float]]]  # language, relation as parsed -> what it means here


class Example(NamedTuple):
    """One object, and a word that is true or false of it and of its kind, or else of that thing alone."""

    word: Word
    language: str
    true: bool
    of_kind: bool
    appearance: Appearance

    def is_about(self, word: Word, language: str) -> bool:
        if word.english and self.word.english and get_main_sense(word) == get_main_sense(self.word):
            return True
        return concept(word.said, language) == concept(self.word.said, self.language)


class NamedThing(NamedTuple):
    name: Name
    views: Appearance
    rivals: Appearance  # other things that look most like it

    def has_view(self, view: Appearance, likeness: Likeness) -> bool:
        return bool(_best(likeness.same_thing(view, self.views)) >= SAME_VIEW)

    def seen_again(self, views: Appearance, rivals: Appearance, likeness: Likeness) -> NamedThing:
        """Add views of it and of other things. They outrank what was known, and take the place of their duplicates."""
        new = Appearance.joined([views, rivals])
        kept_views, kept_rivals = (
            old.rows((_best(likeness.same_thing(old, new)) < SAME_VIEW).nonzero()[:, 0])
            for old in (self.views, self.rivals)
        )
        views, rivals = Appearance.joined([kept_views, views]), Appearance.joined([kept_rivals, rivals])
        confusable = _best(likeness.same_thing(rivals, views)).topk(min(MOST_RIVALS, rivals.objects)).indices
        return NamedThing(self.name, views, rivals.rows(confusable))


@dataclass(frozen=True)
class Taught:
    examples: Sequence[Example] = ()  # a later one outranks an earlier one
    things: Sequence[NamedThing] = ()
    conventions: Conventions = field(default_factory=dict)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Taught:
        examples, things = map(_example_from, state["examples"]), map(_thing_from, state["things"])
        return cls(list(examples), list(things), state["conventions"])

    def state(self) -> dict[str, Any]:
        examples, things = map(_example_state, self.examples), map(_thing_state, self.things)
        return {"examples": list(examples), "things": list(things), "conventions": self.conventions}

    def words(self, language: str) -> list[str]:
        """Return the words and the names, as they are shown."""
        words = [one.word.said for one in self.examples if one.language == language]
        return list(dict.fromkeys([*words, *(one.name.shown for one in self.things if one.name.language == language)]))

    def is_thing(self, thing: NamedThing, objects: Appearance, likeness: Likeness) -> Float[Tensor, " object"]:
        """An object is this thing, one of its rivals, a thing of another name, or something never seen."""
        others = [
            one.views
            for one in self.things
            if one.views.objects and _best(likeness.same_thing(one.views, thing.views)).max() < SAME_VIEW
        ]
        own = likeness.same_thing(objects, thing.views).logsumexp(1)
        rival = torch.stack([_best(likeness.same_thing(objects, known)) for known in (thing.rivals, *others)]).amax(0)
        return torch.stack([own, rival, torch.zeros_like(own)], dim=1).softmax(1)[:, 0]

    def with_thing(self, name: Name, views: Appearance, rivals: Appearance, likeness: Likeness) -> Taught:
        known = next((one for one in self.things if one.name.is_same(name)), None)
        thing = (known or NamedThing(name, views.rows([]), rivals.rows([]))).seen_again(views, rivals, likeness)
        return replace(self, things=[*(one for one in self.things if one is not known), thing])


def corrected(probability: Tensor, examples: Sequence[Example], objects: Appearance, likeness: Likeness) -> Tensor:
    """Raise or lower a word's probability for objects like the examples."""
    for example in examples:
        if example.of_kind:
            alike = likeness.same_kind(objects, example.appearance)
        else:
            alike = likeness.same_thing(objects, example.appearance)[:, 0].sigmoid()
        probability = probability.lerp(torch.tensor(float(example.true)), alike)
    return probability


def _best(log_odds: Float[Tensor, "object other"]) -> Float[Tensor, " object"]:
    return torch.nn.functional.pad(log_odds, (0, 1), value=-1e4).amax(1)


WORD = Record(Word, "said", "english", "owner", "adjective")
NAME = Record(Name, "marks", "shown", "language", "owned")
APPEARANCE = Record(Appearance, "embeddings", "colours", "log_lengths", forms="geometries")
EXAMPLE = Record(Example, "language", "true", "of_kind")


def _example_state(example: Example) -> dict[str, Any]:
    parts = {"word": WORD.state(example.word), "appearance": APPEARANCE.state(example.appearance)}
    return EXAMPLE.state(example) | parts


def _example_from(state: Mapping[str, Any]) -> Example:
    word, appearance = WORD.from_state(state["word"]), APPEARANCE.from_state(state["appearance"])
    return EXAMPLE.from_state(state, word=word, appearance=appearance)


def _thing_state(thing: NamedThing) -> dict[str, Any]:
    name = NAME.state(thing.name) | {"noun": thing.name.noun and WORD.state(thing.name.noun)}
    return {"name": name, "views": APPEARANCE.state(thing.views), "rivals": APPEARANCE.state(thing.rivals)}


def _thing_from(state: Mapping[str, Any]) -> NamedThing:
    noun = state["name"]["noun"]
    name = NAME.from_state(state["name"], noun=noun and WORD.from_state(noun))
    return NamedThing(name, APPEARANCE.from_state(state["views"]), APPEARANCE.from_state(state["rivals"]))
