"""Map the words of a description to the English names that the taxonomy and the colour model use."""

import csv
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from groundcore.prior.colour_names import COLOUR_NAMES
from groundcore.prior.everyday import everyday
from groundcore.reference.expression import Word
from groundcore.text.stopwords import listed, word_list
from groundcore.text.tokens import UNSPACED_CHARACTER, in_dictionary, lemmatize_word, tokenize

Phrase = tuple[str, ...]

HEAD_FIRST_LANGUAGES = frozenset({"es", "fr", "it", "pt", "ca", "ro"})  # the noun precedes its modifiers
ENGLISH_POSSESSIVES = ("my", "your", "our", "his", "her", "their", "its", "mine")
MIN_TYPO_LENGTH = 5  # in a shorter word, only a transposition or an omission is corrected
MAX_PHRASE_LENGTH = 8

# Marks that people omit or confuse: Latin accents, Hindi's nukta, and its two signs of a nasal vowel.
_OPTIONAL_MARKS = dict.fromkeys([*range(0x300, 0x370), 0x93C]) | {0x901: 0x902}
_PLURAL_ENDINGS = (
    ("s", ""), ("es", ""), ("ies", "y"), ("ves", "fe"), ("ces", "z"),
    ("ें", ""), ("ों", ""), ("ों", "ा"), ("े", "ा"), ("ियां", "ी"), ("ियों", "ी"),
)  # fmt: skip


class Glossary(NamedTuple):
    senses: Mapping[Phrase, Sequence[str]]  # keyed without optional marks
    translations: Mapping[str, str]  # from English to the usual word


@cache
def load_glossary(language: str) -> Glossary:
    text = (files("groundcore.prior") / "glossary.tsv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines(), delimiter="\t"))
    if language == "en":
        names = [*everyday().kinds_named, *everyday().rivals, *everyday().looks, *COLOUR_NAMES]
        english = {_get_key(name): [name] for name in [*(row["en"] for row in rows), *names]}
        return Glossary(english | {(word,): ["my"] for word in ENGLISH_POSSESSIVES} | {("gray",): ["grey"]}, {})
    senses: dict[Phrase, list[str]] = defaultdict(list)
    ranked = sorted(
        (rank, index, word, row["en"])
        for index, row in enumerate(rows)
        for rank, word in enumerate(row.get(language, "").split(","))
        if word
    )
    for _, _, word, english_name in ranked:
        senses[_get_key(word)] += english_name.split(" or ")
    return Glossary(dict(senses), {name: word for rank, _, word, name in ranked if rank == 0})


def split_description(
    text: str, language: str, lab_words: Sequence[str] = (), has_noun: bool = True
) -> tuple[Word, ...]:
    """Return the content words and set phrases of `text`, with their English senses.

    `lab_words` are never treated as typos or stop words. With `has_noun`, the head is read as a noun ("the orange").
    """
    language = _choose_language(text, language, lab_words)
    tokens = [_correct_spelling(token.word, language, lab_words) for token in tokenize(text)]
    skipped = {*word_list(language).stop, *listed("others")["articles"].get(language, "").split()} - {*lab_words}
    matches = [(said, senses) for said, senses in _match_phrases(tokens, language) if senses or said not in skipped]
    if language != "en" and language not in HEAD_FIRST_LANGUAGES:
        matches = [(said, senses) for said, senses in matches if senses != ["of"]]
    nouns = [index for index, (_, senses) in enumerate(matches) if _may_be_noun(senses)]
    linkers = [index for index, (_, senses) in enumerate(matches) if senses == ["of"]]
    nouns = [index for index in nouns if not linkers or index < linkers[0]] or nouns
    head = (nouns[0] if language in HEAD_FIRST_LANGUAGES else nouns[-1]) if nouns and has_noun else None
    return tuple(
        Word(
            said, _join_senses(senses, index == head), senses == ["my"] or said.endswith("'s"), not (has_noun or senses)
        )
        for index, (said, senses) in enumerate(matches)
    )


def get_main_sense(word: Word) -> str:
    """Return the word's first English sense, or else the word as it is written."""
    written = regex.sub(rf"(?<={UNSPACED_CHARACTER}) | (?={UNSPACED_CHARACTER})", "", word.said)
    return word.english.partition(" or ")[0] if word.english else written


def is_adjective_name(name: str | None) -> bool:
    return name in COLOUR_NAMES or name in everyday().rivals


def _choose_language(text: str, language: str, lab_words: Sequence[str]) -> str:
    """`language` defaults to English whatever the text is in, so use the glossary that covers most of other text."""
    tokens = [token.word for token in tokenize(text)]
    if language != "en" or all(token in lab_words or in_dictionary(token, "en") for token in tokens):
        return language
    coverage = {
        code: sum(len(said) for said, senses in _match_phrases(tokens, code, use_lemmas=False) if senses)
        for code in ("en", "es", "de", "fr", "pt", "it", "hi", "zh", "ja")
    }
    return (
        max(coverage, key=coverage.__getitem__)
        if max(coverage.values()) > coverage["en"] + 3 * text.isascii()
        else "en"
    )


def _match_phrases(tokens: list[str], language: str, use_lemmas: bool = True) -> list[tuple[str, list[str]]]:
    """Cut `tokens` into the longest glossary entries. Unmatched characters of an unspaced script form one word."""
    matches: list[tuple[str, list[str]]] = []
    start = 0
    while start < len(tokens):
        ends = range(min(len(tokens), start + MAX_PHRASE_LENGTH), start, -1)
        options = ((end, _get_senses(tokens[start:end], language, use_lemmas)) for end in ends)
        end, senses = next((option for option in options if option[1]), (start + 1, []))
        matches.append((" ".join(tokens[start:end]), senses))
        start = end
    if any(_is_unspaced(said) and not senses for said, senses in matches):
        return list(_merge_unmatched(matches))
    return matches


def _merge_unmatched(matches: list[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    """Beside an unknown character, a known single character is probably part of a longer word, as 白 is of 白板."""
    pending: list[str] = []
    for said, senses in matches:
        if _is_unspaced(said) and (not senses or (len(said) == 1 and senses != ["of"])):
            pending.append(said)
            continue
        yield from [(" ".join(pending), [])] * bool(pending)
        yield said, senses
        pending = []
    yield from [(" ".join(pending), [])] * bool(pending)


def _get_senses(tokens: list[str], language: str, use_lemmas: bool) -> list[str]:
    """Look up a phrase as written, in the singular, and as lemmas. English nouns are mixed into any language."""
    *start, last = map(_strip_marks, tokens)
    singulars = (last.removesuffix(plural) + ending for plural, ending in _PLURAL_ENDINGS if last.endswith(plural))
    keys = [(*start, last), *((*start, singular) for singular in singulars if len(singular) > 2)]
    for code in dict.fromkeys([language, "en"]):
        senses = load_glossary(code).senses
        if key := next((key for key in keys if key in senses), None):
            return list(senses[key])
        if use_lemmas and code != "en":
            if not senses:  # with no glossary, an English match may be a false friend
                return []
            if (key := tuple(_strip_marks(lemmatize_word(token, code)) for token in tokens)) in senses:
                return list(senses[key])
    return []


def _may_be_noun(senses: list[str]) -> bool:
    if senses in (["of"], ["my"]):
        return False
    return not senses or any(not is_adjective_name(name) or everyday().kinds_with(name) for name in senses)


def _join_senses(senses: list[str], is_head: bool) -> str | None:
    adjectives = [name for name in senses if is_adjective_name(name)]
    nouns = [
        name for name in senses if name not in COLOUR_NAMES and (name not in adjectives or everyday().kinds_with(name))
    ]
    if is_head and "orange" in senses:
        return "orange fruit"
    if adjectives and not (is_head and nouns):
        return adjectives[0]
    return " or ".join(dict.fromkeys(nouns)) or None


def _correct_spelling(word: str, language: str, lab_words: Sequence[str]) -> str:
    """Return the one known word that a non-word is a single edit from, or else the word itself."""
    plain = _strip_marks(word)
    if len(word) < 3 or "'" in word or word in lab_words or language not in ("en", *HEAD_FIRST_LANGUAGES, "de"):
        return word
    if _get_senses([word], language, use_lemmas=False) or in_dictionary(word, language):
        return word
    neighbours = process.extract(plain, [*_list_words(language), *lab_words], scorer=OSA.distance, score_cutoff=1)
    candidates = {
        other
        for other, _, _ in neighbours
        if sorted(other) == sorted(plain)
        or (other[0] == plain[0] and max(len(plain) + 0.5, len(other)) >= MIN_TYPO_LENGTH)
    }
    return min(candidates) if len({other.rstrip("aeos") for other in candidates}) == 1 else word


@cache
def _list_words(language: str) -> list[str]:
    return sorted({word for phrase in load_glossary(language).senses for word in phrase})


def _is_unspaced(text: str) -> bool:
    return bool(regex.match(UNSPACED_CHARACTER, text))


def _get_key(text: str) -> Phrase:
    return tuple(_strip_marks(token.word) for token in tokenize(text))


def _strip_marks(word: str) -> str:
    return unicodedata.normalize("NFD", word).translate(_OPTIONAL_MARKS)
