"""Phrases that name one thing: "my mug", "Priya's tin", "Old Bertha", "the spare box". "A dax" names a kind."""

from collections.abc import Sequence
from typing import NamedTuple

from groundcore.prior.factors import kinds_of
from groundcore.prior.glossary import HEAD_FIRST_LANGUAGES, load_glossary
from groundcore.reference.expression import Looks, Mention, Reading, Word, list_mentions
from groundcore.text.stopwords import listed
from groundcore.text.tokens import concept, in_dictionary, tokenize

MAX_NOUN_DISTANCE = 2  # tokens from a name to its noun


class Name(NamedTuple):
    marks: tuple[str, ...]  # the words that make it a name. The last is enough to call it by.
    noun: Word | None
    shown: str
    language: str
    owned: bool = False

    def covers(self, words: Sequence[Word]) -> list[Word]:
        """Return the words of a noun phrase that are this name. "Marek's cup" is "Marek's mug", but his tin is not."""
        *others, last = (concept(mark, self.language) for mark in self.marks)
        concepts = [concept(word.said, self.language) for word in words]
        if last not in concepts:
            return []
        marks = [word for word, own in zip(words, concepts, strict=True) if own in (*others, last)]
        nouns = [word for word in words if word not in marks and (kinds_of(word) or not word.english)]
        same = [word for word in nouns if self._is_noun(word)]
        if nouns and self.noun and not same:
            return []
        return [*marks, *same, *(word for word in words if word.english == "of" and len(words) == 3)]

    def is_same(self, other: Name) -> bool:
        return bool(self.covers([*map(Word, other.marks), *filter(None, [other.noun])]))

    def _is_noun(self, word: Word) -> bool:
        if self.noun is None:
            return False
        is_inflection = concept(word.said, self.language) == concept(self.noun.said, self.language)
        return is_inflection or bool(kinds_of(word) & kinds_of(self.noun))


def find_names(reading: Reading, text: str, language: str) -> list[Name]:
    """Return the names of single objects in `reading`, whose `text` supplies the capitals and the articles."""
    if not load_glossary(language).senses:
        return []
    names = (_extract_name(mention, text, language) for mention in list_mentions(reading))
    return list(dict.fromkeys(filter(None, names)))


def find_generic_words(reading: Reading) -> set[str]:
    """Return the words that are used as no name is: after "a", or in the plural."""
    return {word.said for mention in list_mentions(reading) if _is_generic(mention) for word in _get_words(mention)}


def _get_words(mention: Mention) -> list[Word]:
    return [word for condition in mention.conditions if isinstance(condition, Looks) for word in condition.words]


def _is_generic(mention: Mention) -> bool:
    return mention.quantifier == "any" or (mention.plural and any(map(kinds_of, _get_words(mention))))


def _extract_name(mention: Mention, text: str, language: str) -> Name | None:
    words = [word for word in _get_words(mention) if word.english != "of"]
    owners, others = [word for word in words if word.owner], [word for word in words if not word.owner]
    nouns = [word for word in others if kinds_of(word) and not word.adjective]
    tokens = [token.word for token in tokenize(text)]
    if owners and others and mention.quantifier != "any":
        owner, noun = owners[0], (nouns or others)[0 if language in HEAD_FIRST_LANGUAGES else -1]
        if owner.english == "my" or owner.said.endswith("'s"):
            return Name((owner.said,), noun, f"{owner.said} {noun.said}", language, owned=True)
        return Name((owner.said,), noun, _copy_phrase(tokens, {owner.said, noun.said}, language), language)
    unlisted = [word.said for word in words if not word.english and len(word.said) > 1 and word.said in tokens]
    if not unlisted or _is_generic(mention):
        return None
    articles = listed("others")["articles"].get(language, "").split()
    has_article = any(token in articles for token in tokens[: tokens.index(unlisted[0])])
    is_qualified = has_article and nouns and (words[-1] in nouns or language != "en")
    capitalised = _capitalised(text, language)
    if not (marks := [word for word in unlisted if word in capitalised] or (unlisted if is_qualified else [])):
        return None
    first, last = tokens.index(marks[0]), tokens.index(marks[-1])
    if marks[0] in capitalised:  # in "that tall canister at the back is Old Bertha", the noun is no part of the name
        nearby = tokens[max(0, first - MAX_NOUN_DISTANCE) : last + MAX_NOUN_DISTANCE + 1]
        nouns = [noun for noun in nouns if set(noun.said.split()) & set(nearby)]
    shown = _copy_phrase(tokens, {*marks, *(word.said for word in nouns[-1:])}, language)
    return Name(tuple(marks), nouns[-1] if nouns else None, shown, language)


def _copy_phrase(tokens: list[str], phrases: set[str], language: str) -> str:
    """Return the words of `phrases` in the order of `tokens`, with any "of" between them: "taza de marek"."""
    words = {word for phrase in phrases for word in phrase.split()}
    indices = [index for index, token in enumerate(tokens) if token in words]
    senses = load_glossary(language).senses
    inner = tokens[indices[0] : indices[-1] + 1] if indices else sorted(words)
    return " ".join(dict.fromkeys(token for token in inner if token in words or senses.get((token,)) == ["of"]))


def _capitalised(text: str, language: str) -> set[str]:
    """A sentence's first word counts only if the next does too, or if it is in no dictionary."""
    tokens = [] if text.isupper() else tokenize(text)
    upper = [text[token.start].isupper() for token in tokens]
    return {
        token.word
        for token, own, following in zip(tokens, upper, [*upper[1:], False], strict=False)
        if own
        and (following or text[: token.start].rstrip()[-1:] not in ".!?" or not in_dictionary(token.word, language))
    }
