"""Sentences to tokens, and tokens to concepts: the key that a word's inflections share."""

import threading
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

from groundcore.errors import WordgroundError

MAX_CHARACTERS = 2_000

# Scripts written without spaces give one token a character. Elsewhere marks belong to their word, as Hindi needs.
_UNSPACED = r"\p{Han}\p{Hiragana}"
UNSPACED_CHARACTER = rf"[{_UNSPACED}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_MARK = r"[[\p{M}\u200c\u200d\u00ad]--[\ufe0f\u20e3]]"  # less those that make an emoji of a digit
_RUN = rf"{_LETTER}(?:{_LETTER}|{_MARK})*"
WORD_PART = rf"[{_UNSPACED}]{_MARK}*|{_RUN}"  # a token, or the part of one between apostrophes
_TOKEN = regex.compile(rf"[{_UNSPACED}]{_MARK}*|{_RUN}(?:'{_RUN})*", regex.V1)
_APOSTROPHES = dict.fromkeys(map(ord, "’‘`´ʼ′＇"), "'")
_INVISIBLE = dict.fromkeys([0x200C, 0x200D, 0x00AD]) | _APOSTROPHES

SNOWBALL = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek", "en": "english",
    "es": "spanish", "et": "estonian", "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian", "ne": "nepali",
    "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian",
    "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish",
}  # fmt: skip
_CODES = {name: code for code, name in SNOWBALL.items()}
_LEMMATISING = threading.Lock()


class Token(NamedTuple):
    """A normalised word, and where it stands in the text as given."""

    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    check_length(text)
    return [Token(normalize(match[0]), *match.span()) for match in _TOKEN.finditer(unify_apostrophes(text))]


def unify_apostrophes(text: str) -> str:
    return text.translate(_APOSTROPHES)


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise WordgroundError(f"the text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Split it.")


def normalize(word: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).lower().translate(_INVISIBLE))


def language_code(name: str) -> str:
    """Return `es` for `es`, `ES`, `es-MX` or `Spanish`."""
    name = regex.split(r"[-_]", normalize(name).strip())[0]
    return _CODES.get(name, name)


def is_language_code(code: str) -> bool:
    return bool(regex.fullmatch(r"[a-z]{2,3}", code))


@lru_cache(maxsize=100_000)
def concept(word: str, language: str) -> str:
    """Return the stem of the word's lemma; a language with neither keeps the word as it is."""
    import snowballstemmer

    lemma = lemmatize_word(word, language)
    return snowballstemmer.stemmer(SNOWBALL[language]).stemWord(lemma) if language in SNOWBALL else lemma


@lru_cache(maxsize=100_000)
def lemmatize_word(word: str, language: str) -> str:
    import simplemma

    with _LEMMATISING:
        try:
            return simplemma.lemmatize(word, lang=language).lower()
        except ValueError:  # no dictionary for this language
            return word


@lru_cache(maxsize=100_000)
def in_dictionary(word: str, language: str) -> bool:
    import simplemma

    with _LEMMATISING:
        try:
            return simplemma.is_known(word, lang=language)
        except ValueError:  # no dictionary for this language
            return False
