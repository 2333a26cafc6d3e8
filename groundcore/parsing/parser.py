"""The trained request parser."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from cachetools import LRUCache
from safetensors import safe_open
from safetensors.torch import load_file

from groundcore.parsing.building import build_query
from groundcore.parsing.categories import WEIGHTS_KEY, NeedEncoder, add_categories
from groundcore.parsing.decoding import Decoding, decode_texts
from groundcore.parsing.encoder import WEIGHTS_PATH, load_encoder, load_tokenizer
from groundcore.parsing.network import ParserNetwork
from groundcore.parsing.query import Query
from groundcore.parsing.tokenization import EncodedText, encode_text, fold_text, split_words
from groundcore.text.tokens import check_length, in_dictionary, normalize

CACHE_SIZE = 50_000
_LOCK = threading.RLock()


class LabVocabulary(NamedTuple):
    """What a trained model and teaching know of one language."""

    get_role: Callable[[str], str | None] = lambda _: None  # a member of HINTS, for a normalised word
    words: Sequence[str] = ()
    is_head_final: bool = False  # the landmark precedes the object that is meant
    names: frozenset[str] = frozenset()  # of single objects. The network would take "Bertha" for a person.


class Parse(NamedTuple):
    queries: tuple[tuple[Query, float], ...]  # the best first; the probabilities sum to one
    intent_probability: float = 1.0
    structure_probability: float = 1.0
    is_truncated: bool = False

    @property
    def query(self) -> Query:
        return self.queries[0][0]


class RequestParser:
    """Runs on the CPU, where one sentence takes less time than a transfer would save, and caches its parses."""

    def __init__(self) -> None:
        with safe_open(WEIGHTS_PATH, "pt") as file:
            metadata = {key: json.loads(value) for key, value in file.metadata().items()}
        self.categories: list[str] = metadata["categories"]
        self.known_words = {language: frozenset(words) for language, words in metadata["known_words"].items()}
        self.tokenizer, self.network = load_tokenizer(), ParserNetwork(load_encoder())
        weights = load_file(WEIGHTS_PATH)
        self.need_encoder, self.category_weights = NeedEncoder(self.tokenizer), weights.pop(WEIGHTS_KEY).float()
        self.network.load_state_dict(weights, strict=False)  # the frozen weights are not in the file
        self.network.eval().requires_grad_(False).merge_adapters()
        self._parses: LRUCache[object, Parse] = LRUCache(CACHE_SIZE)

    def parse_texts(self, texts: Sequence[str], language: str, vocabulary: LabVocabulary) -> list[Parse]:
        inputs = [self._apply_vocabulary(text, language, vocabulary) for text in texts]
        with _LOCK:
            parses = {key: self._parses.get(key) for key in inputs}
            missing = [key for key, parse in parses.items() if parse is None]
            encoded = [encode_text(self.tokenizer, text, dict(hints)) for text, hints in missing]
            for key, text, decoding in zip(missing, encoded, decode_texts(self.network, encoded), strict=True):
                parses[key] = self._parses[key] = self._build_parse(text, decoding)
        return [parse for key in inputs if (parse := parses[key])]

    def _apply_vocabulary(
        self, text: str, language: str, vocabulary: LabVocabulary
    ) -> tuple[str, tuple[tuple[str, str], ...]]:
        """Return the text to parse, and the role of each word that only the lab's own model knows.

        If those are the majority, the language is the lab's own: all roles apply, and head-final text is reversed.
        Before a model has learned such a language, its words are all taken as descriptions.
        """
        check_length(text)
        folded, known = fold_text(text), self.known_words.get(language, frozenset())
        words = [folded[start:end] for start, end in split_words(folded)]
        roles = {word: role for word in words if (role := vocabulary.get_role(normalize(word)))}
        if not roles and 2 * len(invented := [word for word in words if self._is_invented(word, language)]) > len(
            words
        ):
            roles = dict.fromkeys(invented, "description")
        hints = {word: role for word, role in roles.items() if word not in known or word in vocabulary.names}
        if 2 * sum(word in hints for word in words) > len(words):
            return " ".join(reversed(words)) if vocabulary.is_head_final else text, tuple(roles.items())
        return text, tuple(hints.items())

    def _is_invented(self, word: str, language: str) -> bool:
        is_known = any(word in words for words in self.known_words.values())
        return word.isascii() and not is_known and not in_dictionary(word, language)

    def _build_parse(self, text: EncodedText, decoding: Decoding) -> Parse:
        queries: dict[Query, float] = {}
        for graph, probability in decoding.graphs:
            query = build_query(add_categories(graph, self.need_encoder, self.category_weights, self.categories))
            queries[query] = queries.get(query, 0) + probability
        ranked = tuple(sorted(queries.items(), key=lambda item: -item[1]))
        return Parse(ranked, decoding.intent_probability, decoding.structure_probability, text.is_truncated)


def get_parser() -> RequestParser:
    with _LOCK:
        return _load_parser()


@cache
def _load_parser() -> RequestParser:
    return RequestParser()
