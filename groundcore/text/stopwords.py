"""Which words of a sentence describe an object.

Stock stop lists drop words that must be learned (small, round, top, can), so the lists here are our own, and hold
only grammar and talk about the picture itself. A language without a list keeps every word but its negations.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from groundcore.text.tokens import normalize, tokenize


class WordList(NamedTuple):
    stop: frozenset[str] = frozenset()
    negation: frozenset[str] = frozenset()
    relations: tuple[tuple[str, ...], ...] = ()  # longest first
    head_first: bool = True  # the thing meant is named before its landmark


class Phrases(NamedTuple):
    """A sentence's content words, in the runs that its spatial relations part; the thing meant comes first."""

    runs: list[list[str]]
    negated: bool

    @property
    def words(self) -> list[str]:
        return [word for run in self.runs for word in run]


@cache
def listed(name: str) -> dict[str, Any]:
    """Return the content of one of the word lists, which is empty for a language that has none."""
    for file in (files("groundcore.text") / "wordlists").iterdir():
        if file.name == f"{name}.toml":
            return tomllib.loads(normalize(file.read_text("utf-8")))
    return {}


@cache
def word_list(language: str) -> WordList:
    if not (lists := listed(language).get("descriptions")):
        return WordList(negation=frozenset(listed("others")["negation"].get(language, "").split()))
    relations = sorted((tuple(phrase.split()) for phrase in lists["relation"].split(",")), key=len)
    stop, negation = frozenset(lists["stop"].split()), frozenset(lists["negation"].split())
    return WordList(stop, negation, tuple(reversed(relations)), listed(language)["head_first"])


def phrases(text: str, language: str) -> Phrases:
    known = word_list(language)
    words = tuple(token.word for token in tokenize(text))
    present = [relation for relation in known.relations if relation[0] in words]
    runs: list[list[str]] = [[]]
    position = 0
    while position < len(words):
        relation = next((one for one in present if words[position : position + len(one)] == one), ())
        if relation:
            runs.append([])
        elif words[position] not in known.stop and words[position] not in known.negation:
            runs[-1].append(words[position])
        position += len(relation) or 1
    in_order = runs if known.head_first else runs[::-1]
    return Phrases(in_order, negated=not known.negation.isdisjoint(words))
