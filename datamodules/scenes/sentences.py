"""English sentences about a scene, with the answer key for their words."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from datamodules.scenes.relations import RELATIONS, Fact, facts
from datamodules.scenes.scene import Thing
from groundcore.errors import WordgroundError

# A slot is a relation, or an article and a role.
STATEMENTS = (
    "{the referent} is {relation} {the landmark}",
    "{the referent} is {relation} {a landmark}",
    "{a referent} is {relation} {the landmark}",
    "{a referent} is {relation} {a landmark}",
    "{the referent} sits {relation} {the landmark}",
    "{a referent} rests {relation} {the landmark}",
    "{the referent} is placed {relation} {the landmark}",
    "there is {a referent} {relation} {the landmark}",
    "there is {a referent} {relation} {a landmark}",
    "I can see {a referent} {relation} {the landmark}",
)
# These never open a sentence, so that the first object named is always the one that the sentence is about.
LANDMARK_FIRST = (
    "{relation} {the landmark} is {a referent}",
    "{relation} {the landmark} there is {a referent}",
)
COMMANDS_AND_FRAGMENTS = (
    "pick up {the referent} {relation} {the landmark}",
    "find {the referent} that is {relation} {the landmark}",
    "show me {the referent} {relation} {the landmark}",
    "look at {the referent} which is {relation} {the landmark}",
    "please bring me {the referent} {relation} {the landmark}",
    "{the referent} {relation} {the landmark}",
    "{a referent} {relation} {a landmark}",
)
CONJUNCTIONS = (" and ", ", and ", ", while ")
TWO_CLAUSE_CHANCE = 0.45

# In the order spoken: an object's attribute, its modality in the key, and the chance that it is said.
ATTRIBUTES = (("size", "size", 0.55), ("color", "color", 0.9), ("material", "other", 0.35), ("kind", "geometry", 1))
# Few scenes offer a pile, so it is usually mentioned where there is one.
RELATION_WEIGHTS = dict.fromkeys(RELATIONS, 1.0) | {"on": 2.5, "under": 2.5, "inside": 4.0, "beside": 2.5}
REWORDINGS = 20


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    modality: str
    objects: list[int]


@dataclass(frozen=True)
class Sentence:
    """`target` is the first object named. `resolvable` says that the sentence fits its scene in one way only."""

    text: str
    target: int
    resolvable: bool
    words: list[Span]

    def key(self, item: str) -> dict[str, Any]:
        return {"item": item, **asdict(self)}


class Clause(NamedTuple):
    """A relation, and what is said of its two objects, as attribute to word."""

    referent: dict[str, str]
    relation: str
    landmark: dict[str, str]


class _Piece(NamedTuple):
    text: str
    modality: str = "other"
    objects: tuple[int, ...] = ()


def describe(things: Sequence[Thing], rng: np.random.Generator) -> Sentence:
    """State one or two clear relations. Where objects look alike, try for a wording that tells them apart."""
    # Only a scene laid out elsewhere, such as CLEVR's, can have every pair on a diagonal.
    sayable = list(facts(things, clearly=True)) or list(facts(things))
    if not sayable:
        raise WordgroundError("a sentence needs two objects in different places.")
    for _ in range(REWORDINGS):
        sentence = _word(_choose_facts(sayable, rng), things, rng)
        if sentence.resolvable:
            break
    return sentence


def readings(clause: Clause, things: Sequence[Thing]) -> list[tuple[Thing, Thing]]:
    """Every referent and landmark that the clause is true of."""

    def fits(thing: Thing, said: dict[str, str]) -> bool:
        return all(getattr(thing, attribute) == word for attribute, word in said.items())

    return [
        (referent, landmark)
        for referent, landmark in permutations(things, 2)
        if fits(referent, clause.referent)
        and fits(landmark, clause.landmark)
        and RELATIONS[clause.relation](referent, landmark, False)
    ]


def _choose_facts(sayable: list[Fact], rng: np.random.Generator) -> list[Fact]:
    first = _choose_fact(sayable, rng)
    named = {first.referent, first.landmark}
    about_another = [fact for fact in sayable if fact.referent not in named]
    if not about_another or rng.random() > TWO_CLAUSE_CHANCE:
        return [first]
    second = _choose_fact([fact for fact in about_another if fact.landmark not in named] or about_another, rng)
    return [first, second] if rng.random() < 0.5 else [second, first]


def _choose_fact(choices: list[Fact], rng: np.random.Generator) -> Fact:
    relations = [fact.relation for fact in choices]
    weights = np.array([RELATION_WEIGHTS[relation] / relations.count(relation) for relation in relations])
    return choices[rng.choice(len(choices), p=weights / weights.sum())]


def _word(stated: list[Fact], things: Sequence[Thing], rng: np.random.Generator) -> Sentence:
    templates: tuple[str, ...] = STATEMENTS if len(stated) > 1 else STATEMENTS + COMMANDS_AND_FRAGMENTS
    pieces: list[_Piece] = []
    resolvable = True
    for fact in stated:
        clause = Clause(_mention(fact.referent, rng), fact.relation, _mention(fact.landmark, rng))
        resolvable &= len(readings(clause, things)) == 1
        if pieces:
            pieces.append(_Piece(str(rng.choice(CONJUNCTIONS))))
            templates = STATEMENTS + LANDMARK_FIRST
        pieces += _fill(str(rng.choice(templates)), fact, clause, _named(pieces))

    text, words = "", []
    for piece in pieces:
        if piece.modality != "other":
            words.append(Span(len(text), len(text) + len(piece.text), piece.modality, list(piece.objects)))
        text += piece.text
    return Sentence(f"{text[0].upper()}{text[1:]}.", _named(pieces)[0], resolvable, words)


def _mention(thing: Thing, rng: np.random.Generator) -> dict[str, str]:
    return {attribute: getattr(thing, attribute) for attribute, _, chance in ATTRIBUTES if rng.random() < chance}


def _named(pieces: list[_Piece]) -> list[int]:
    return [piece.objects[0] for piece in pieces if piece.modality == "geometry"]


def _fill(template: str, fact: Fact, clause: Clause, already_named: list[int]) -> list[_Piece]:
    pieces = []
    for words, slot in re.findall(r"([^{]*)\{(.*?)\}", template):
        pieces.append(_Piece(words))
        if slot == "relation":
            pieces.append(_Piece(fact.relation, "spatial", (fact.referent.id, fact.landmark.id)))
        else:
            article, role = slot.split()
            id = getattr(fact, role).id
            pieces += _noun_phrase("the" if id in already_named else article, getattr(clause, role), id)
    return pieces


def _noun_phrase(article: str, said: dict[str, str], id: int) -> list[_Piece]:
    words = [_Piece(said[attribute], modality, (id,)) for attribute, modality, _ in ATTRIBUTES if attribute in said]
    if article == "a" and words[0].text[0] in "aeiou":
        article = "an"
    return [_Piece(article), *(piece for word in words for piece in (_Piece(" "), word))]
