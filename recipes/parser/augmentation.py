"""Label-preserving rewrites of training sentences: recombination, disfluency, typos, and invented words."""

import random
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from groundcore.parsing.graph import HEAD_TAGS, RELATION_TAGS, SCALE_TAGS, Span, SpanGraph

UNSPACED_LANGUAGES = ("zh", "ja")
FILLERS = {
    "en": "um, uh, er, erm, like, you know, hmm, ah", "es": "eh, este, pues, o sea", "de": "äh, ähm, also",
    "fr": "euh, ben, enfin", "pt": "é, hum, tipo", "it": "ehm, cioè", "hi": "अ, मतलब, उम्म", "zh": "那个, 呃, 嗯",
    "ja": "えっと, あの",
}  # fmt: skip
REPAIR_MARKERS = {
    "en": "no, sorry, i mean, no wait, no sorry, or rather, oops, wait, actually no, sorry i meant, no no, make that",
    "es": "no, perdón, digo, mejor", "de": "nein, äh nein, ich meine", "fr": "non, pardon, je veux dire",
    "pt": "não, quer dizer, aliás", "it": "no, anzi, scusa", "hi": "नहीं नहीं, सॉरी", "zh": "不对, 不不, 我是说",
    "ja": "いや, あ違う",
}  # fmt: skip
_WORD = re.compile(r"[^\W\d_]+")


class Example(NamedTuple):
    graph: SpanGraph
    language: str
    hints: dict[str, str] | None = None


class Segment(NamedTuple):
    text: str
    span: Span | None = None


class Augmenter:
    def __init__(self, examples: Iterable[Example], rng: random.Random) -> None:
        self.rng = rng
        self.wordings: dict[tuple[object, ...], list[str]] = defaultdict(list)
        self.remarks: dict[str, list[SpanGraph]] = defaultdict(list)
        for graph, language, _ in examples:
            for span in graph.spans:
                self.wordings[_get_context_key(graph, span, language)].append(graph.get_text(span))
            if graph.intent == "statement" and all(entity.role == "none" for entity in graph.entities.values()):
                self.remarks[language].append(graph)

    def augment_example(self, example: Example) -> Example:
        graph, language, _ = example
        rng, hints = self.rng, dict[str, str]()
        segments = _split_segments(graph)
        if rng.random() < 0.6:
            segments = [self._swap_wording(segment, graph, language) for segment in segments]
        if language in REPAIR_MARKERS and rng.random() < 0.04:
            segments = self._insert_repair(segments, graph, language)
        if language in FILLERS and rng.random() < 0.08:
            segments = self._insert_disfluencies(segments, language)
        if language not in UNSPACED_LANGUAGES and language != "hi":
            segments = self._respell_words(segments, hints)
        if rng.random() < 0.25:
            segments = [Segment(re.sub(r"[,.!?;:¿¡。，、？！।]", "", text), span) for text, span in segments]
        graph = _join_segments(graph, segments)
        if graph.intent == "command" and self.remarks[language] and not hints and rng.random() < 0.05:
            graph = _concatenate_graphs(rng.choice(self.remarks[language]), graph)
        elif rng.random() < 0.3:
            graph = replace(
                graph, text=graph.text.rstrip(".!。।") if graph.text[-1] in ".!。।?？" else graph.text + "."
            )
        return Example(graph, language, hints)

    def _swap_wording(self, segment: Segment, graph: SpanGraph, language: str) -> Segment:
        span = segment.span
        if (
            span
            and span.tag != "use"
            and span.viewer == "none"
            and self.rng.random() < 0.2 + 0.5 * (span.tag == "name")
        ):
            return Segment(
                self.rng.choice(self.wordings.get(_get_context_key(graph, span, language), [segment.text])), span
            )
        return segment

    def _insert_repair(self, segments: list[Segment], graph: SpanGraph, language: str) -> list[Segment]:
        """Precede a noun by another noun and a correction marker, and repeat the word before it."""
        indices = [index for index, (_, span) in enumerate(segments) if span and span.tag == "name"]
        if not indices:
            return segments
        index = self.rng.choice(indices)
        text, span = segments[index]
        assert span
        retracted = self.rng.choice(self.wordings.get(_get_context_key(graph, span, language), [text]))
        marker, separator = self.rng.choice(REPAIR_MARKERS[language].split(", ")), self.rng.choice([" ", ", ", "... "])
        repeated = [] if language in UNSPACED_LANGUAGES else segments[index - 1].text.split()[-1:]
        repair = f"{retracted}{separator}{marker}{separator}{''.join(f'{word} ' for word in repeated)}"
        return [*segments[:index], Segment(repair), *segments[index:]]

    def _insert_disfluencies(self, segments: list[Segment], language: str) -> list[Segment]:
        def rewrite_word(match: re.Match[str]) -> str:
            insertion = self.rng.choice([match[0].strip(), *FILLERS[language].split(", ")[: self.rng.randint(1, 8)]])
            return f"{match[0]}{insertion} " if self.rng.random() < 0.25 else match[0]

        return [Segment(text if span else re.sub(r"\S+ ", rewrite_word, text), span) for text, span in segments]

    def _respell_words(self, segments: list[Segment], hints: dict[str, str]) -> list[Segment]:
        draw = self.rng.random()
        if draw < 0.07:
            rate = self.rng.choice([0.2, 0.5, 1.0])
            return [self._invent_words(segment, rate, hints) for segment in segments]
        rewrite: Callable[[str], str]
        if draw < 0.12:
            return [
                Segment(self._sample_words(text, 0.6, lambda _: self._invent_word()), span)
                if span and span.tag == "name"
                else Segment(text, span)
                for text, span in segments
            ]
        if draw < 0.24:
            rewrite = lambda text: self._sample_words(text, 0.15, self._misspell_word)  # noqa: E731
        elif draw < 0.32:
            rewrite = _strip_marks
        else:
            return segments
        return [Segment(rewrite(text), span) for text, span in segments]

    def _invent_words(self, segment: Segment, rate: float, hints: dict[str, str]) -> Segment:
        """Replace words by invented ones that are hinted, as a lab's own words are. At rate 1 it is a new language."""
        text, span = segment
        is_relation = span is not None and span.tag in RELATION_TAGS and not span.is_destination
        hint = "relation" if is_relation else "description" if span and span.tag == "name" else "grammar"
        if (span and hint == "grammar") or (not span and rate < 1) or self.rng.random() > rate:
            return segment

        def invent_hinted_word(_: str) -> str:
            hints[word := self._invent_word()] = hint
            return word

        if span and is_relation:
            words = [invent_hinted_word("") for _ in range(self.rng.choice([1, 1, 1, 2]))]
            suffix = self.rng.choice(["", "", " of", " to"]) * (rate < 1)
            return Segment(" ".join(words) + suffix, replace(span, tag="learned", viewer="none", is_direct=False))
        return Segment(self._sample_words(text, 1 if rate == 1 else 0.7, invent_hinted_word), span)

    def _sample_words(self, text: str, rate: float, rewrite: Callable[[str], str]) -> str:
        return _WORD.sub(lambda match: rewrite(match[0]) if self.rng.random() < rate else match[0], text)

    def _invent_word(self) -> str:
        onsets = [*"bdfghjklmnprstvwz", "bl", "gr", "sn", "fl", "qu", "sh", "tr"]
        syllables = (
            self.rng.choice(onsets) + self.rng.choice("aeiou") for _ in range(self.rng.choice([1, 1, 2, 2, 3]))
        )
        return "".join(syllables) + self.rng.choice(["", "", *"bgkmnptxz", "sh", "ck", "rp"])

    def _misspell_word(self, word: str) -> str:
        if len(word) < 3:
            return word
        index, letter = self.rng.randrange(1, len(word) - 1), self.rng.choice(string.ascii_lowercase)
        first, second = word[index], word[index + 1]
        edits = [second + first, second, first * 2 + second, first, *[letter + second] * (len(word) > 4)]
        return word[:index] + self.rng.choice(edits) + word[index + 2 :]


def _get_context_key(graph: SpanGraph, span: Span, language: str) -> tuple[object, ...]:
    """Return a key that is equal for spans that can replace one another."""
    heads = graph.get_spans(span.owners[0], *HEAD_TAGS)
    key = (language, span.tag, span.degree, span.viewer, span.is_direct, span.is_destination, len(span.landmarks))
    if span in heads:
        return (*key, graph.entities[span.owners[0]].is_plural, heads.index(span), tuple(head.tag for head in heads))
    return (*key, span.tag in SCALE_TAGS and bool(heads) and span.start < heads[-1].start)


def _split_segments(graph: SpanGraph) -> list[Segment]:
    segments, position = [], 0
    for span in graph.spans:
        segments += [Segment(graph.text[position : span.start]), Segment(graph.get_text(span), span)]
        position = span.end
    return [*segments, Segment(graph.text[position:])]


def _join_segments(graph: SpanGraph, segments: list[Segment]) -> SpanGraph:
    text, spans = "", []
    for segment_text, span in segments:
        spans += [replace(span, start=len(text), end=len(text) + len(segment_text))] if span else []
        text += segment_text
    return replace(graph, text=text or graph.text, spans=tuple(spans))


def _concatenate_graphs(remark: SpanGraph, command: SpanGraph) -> SpanGraph:
    """Put `remark` before `command`. The remark's entity ids are negated, to keep them distinct."""
    spans = [
        replace(span, owners=tuple(-key for key in span.owners), landmarks=tuple(-key for key in span.landmarks))
        for span in remark.spans
    ]
    entities = {-key: replace(entity, link="none", linked_id=None) for key, entity in remark.entities.items()}
    text = remark.text + (" " if remark.text[-1] in ".!?。।" else ". ")
    spans += [replace(span, start=span.start + len(text), end=span.end + len(text)) for span in command.spans]
    return SpanGraph(text + command.text, command.intent, tuple(spans), entities | command.entities)


def _strip_marks(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]|(?<=n)'(?=t)", "", unicodedata.normalize("NFD", text)))
