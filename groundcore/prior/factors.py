"""A noun phrase as the prior judges it: its colours and qualities one by one, its head noun, and then the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from groundcore.prior.colour_names import COLOUR_NAMES
from groundcore.prior.everyday import everyday
from groundcore.prior.glossary import get_main_sense, is_adjective_name
from groundcore.reference.expression import Looks, Word

MAX_SENSES = 2
DETAIL_LINKS = {"part": "with", "text": "that says", "use": "used to"}


class Factor(NamedTuple):
    """The arguments are those of the method of `ZeroShot` that `regression` names."""

    words: tuple[Word, ...]
    regression: str
    arguments: tuple[str, ...]


def factors_of(words: Sequence[Word], head_last: bool = True) -> list[Factor]:
    """Return factors whose probabilities multiply to the phrase's."""
    adjectives = [word for word in words if is_adjective(word) and not _is_used_as_noun(word, words, head_last)]
    rest = _trimmed([word for word in words if word not in adjectives])
    factors = [
        Factor((word,), "colour", (word.english,))
        if word.english in COLOUR_NAMES
        else Factor((word,), "quality", (word.english or "",))
        for word in adjectives
    ]
    if not rest:
        return factors
    before_of = rest[: next((place for place, word in enumerate(rest) if word.english == "of"), len(rest))]
    heads = [word for word in before_of if kinds_of(word)]
    if not heads:
        return [*factors, Factor(tuple(word for word in rest if word.english != "of"), "noun", (phrase_of(rest),))]

    # Everyday names narrow the head down, as far as some kind has them all: "juice carton", "tin of biscuits".
    named = [heads[-1] if head_last else heads[0]]
    kinds = kinds_of(named[0])
    for word in rest:
        if word not in named and kinds & kinds_of(word):
            named, kinds = [*named, word], kinds & kinds_of(word)
    head = phrase_of(_trimmed([word for word in rest if word in named or word.english == "of"]))
    factors.append(Factor(tuple(named), "kind", (head, *(word.english or "" for word in named))))
    if others := tuple(word for word in rest if word not in named and word.english != "of"):
        factors.append(Factor(others, "modifier", (phrase_of(rest), head)))
    return factors


def kinds_of(word: Word) -> frozenset[int]:
    return everyday().kinds_with(word.english or "")


def phrase_of(words: Sequence[Word]) -> str:
    return " ".join(map(get_main_sense, words))


def compose_phrase(looks: Looks, as_written: bool = False) -> str:
    """Return the text that SigLIP scores: in English word order as far as it is translated, or else `as_written`."""
    words = [word._replace(english=None) for word in looks.words] if as_written else looks.words
    if any(word.english and word.english != word.said for word in words):
        words = sorted(words, key=lambda word: not is_adjective(word))
    phrase = phrase_of(words) if any(map(is_noun, looks.words)) else f"{phrase_of(words)} object".strip()
    return " ".join([phrase, *(f"{DETAIL_LINKS[kind]} {phrase_of(own)}" for kind, own in looks.details)])


def list_detail_factors(looks: Looks) -> list[Factor]:
    """Return a factor for each part, printed text and use, which asks what it adds to the rest of the phrase."""
    rest = compose_phrase(Looks(looks.words))
    return [Factor((), "part", (compose_phrase(Looks(looks.words, (detail,))), rest)) for detail in looks.details]


def list_sense_variants(looks: Looks) -> list[Looks]:
    """Return `looks` with each main sense of its first ambiguous translation: "lata" is a can or a tin."""
    for index, word in enumerate(looks.words):
        if (senses := (word.english or "").split(" or "))[1:]:
            before, after = looks.words[:index], looks.words[index + 1 :]
            return [
                Looks((*before, word._replace(english=sense), *after), looks.details) for sense in senses[:MAX_SENSES]
            ]
    return [looks]


def is_finish(word: Word) -> bool:
    return "shiny" in everyday().rivals.get(word.english or "", ("", ()))[1]


def is_noun(word: Word) -> bool:
    is_modifier = is_adjective(word) or word.adjective or word.owner or word.english in (*everyday().looks, "of")
    return not is_modifier or (bool(kinds_of(word)) and word.english not in COLOUR_NAMES and not word.adjective)


def is_adjective(word: Word) -> bool:
    return is_adjective_name(word.english)


def _is_used_as_noun(word: Word, words: Sequence[Word], head_last: bool) -> bool:
    """Tell "a glass" and "a glass of water" from "a glass bowl"."""
    nouns = [other for other in words if other is not word and not is_adjective(other)]
    is_head = word is words[-1 if head_last else 0] and not nouns
    return (
        bool(kinds_of(word))
        and word.english not in COLOUR_NAMES
        and (is_head or (bool(nouns) and nouns[0].english == "of"))
    )


def _trimmed(words: list[Word]) -> list[Word]:
    """Drop an "of" that has lost its noun: "bowl of wood" has become "bowl of"."""
    kept = [place for place, word in enumerate(words) if word.english != "of"]
    return words[kept[0] : kept[-1] + 1] if kept else []
