"""The words that a model knows. Inflections share a number, and each number is shown as its commonest spelling."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from groundcore.text.tokens import concept


class Entry(NamedTuple):
    language: str
    concept: str
    word: str


class Vocabulary:
    def __init__(self, entries: Iterable[Sequence[str]]) -> None:
        self.entries = [Entry(*entry) for entry in entries]
        self._by_concept = {(entry.language, entry.concept): number for number, entry in enumerate(self.entries)}
        # Spellings are looked up first, so that they outlive a change in the lemmatiser and need none loaded.
        self._by_word = {(entry.language, entry.word): number for number, entry in enumerate(self.entries)}

    @classmethod
    def of(cls, said: Iterable[tuple[str, str]]) -> Vocabulary:
        """Collect (word, language) pairs, the commonest first."""
        entries: dict[tuple[str, str], Entry] = {}
        for (word, language), _ in sorted(Counter(said).items(), key=lambda pair: (-pair[1], pair[0])):
            entry = Entry(language, concept(word, language), word)
            entries.setdefault(entry[:2], entry)
        return cls(entries.values())

    def __len__(self) -> int:
        return len(self.entries)

    def number(self, word: str, language: str) -> int | None:
        """Look up a normalised word in any inflection."""
        if (language, word) in self._by_word:
            return self._by_word[language, word]
        return self._by_concept.get((language, concept(word, language)))

    def languages_with(self, word: str) -> list[str]:
        return [language for language in self.languages if self.number(word, language) is not None]

    def concept_number(self, entry: Entry) -> int:
        """Look up another vocabulary's entry, which may be shown in another inflection."""
        return self._by_concept[entry.language, entry.concept]

    def words(self, language: str) -> list[str]:
        return [entry.word for entry in self.entries if entry.language == language]

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(entry.language for entry in self.entries))

    def state(self) -> list[list[str]]:
        return [[entry.language, entry.concept, entry.word] for entry in self.entries]
