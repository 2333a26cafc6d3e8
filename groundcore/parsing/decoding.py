"""From the network's logits to the most probable span graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch

from groundcore.parsing.graph import HEAD_TAGS, INTENTS, RELATION_TAGS, ROLES, SCALE_TAGS, TAGS, Entity, Span, SpanGraph
from groundcore.parsing.network import (
    ARCS,
    ENTITY_LABELS,
    MASKED_LOGIT,
    SPAN_LABELS,
    WORD_LABELS,
    Logits,
    ParserNetwork,
)
from groundcore.parsing.tokenization import HINTS, EncodedText, InputBatch, collate_texts

BATCH_SIZE = 32
MAX_ALTERNATIVES = 5
MIN_RELATIVE_PROBABILITY = 0.04  # of an alternative graph, against the best
ATTACHMENT_TEMPERATURE = 1.5  # flattens the choice of a modifier's owner, so that the scene can overrule the network

REQUESTED_ROLES = ("pick", "give", "place", "show", "act")
SPATIAL_TAGS = frozenset({*SCALE_TAGS, *RELATION_TAGS})
ALLOWED_TAGS = {
    "none": set(TAGS) - {"learned"},
    "description": {"name", "has", "use", "owner"},
    "relation": {"learned"},
    "grammar": {"none"},
}
_TAG_PENALTIES = np.array([[MASKED_LOGIT * (tag not in ALLOWED_TAGS[hint]) for tag in TAGS] for hint in HINTS])


class Decoding(NamedTuple):
    graphs: list[tuple[SpanGraph, float]]  # the best first; the probabilities sum to one
    intent_probability: float
    structure_probability: float  # that of the least certain decision


@torch.no_grad()
def decode_texts(network: ParserNetwork, texts: Sequence[EncodedText]) -> list[Decoding]:
    """Run `network` on batches of texts of similar length, and return their decodings in the order of `texts`."""
    decodings, device = {}, network.hint_embeddings.device
    order = sorted(range(len(texts)), key=lambda index: len(texts[index].piece_ids))
    for indices in batched(order, BATCH_SIZE, strict=False):
        batch = collate_texts([texts[index] for index in indices])
        logits = network(InputBatch(*(tensor.to(device) for tensor in batch)))
        for position, index in enumerate(indices):
            text_logits = logits.select_text(position, len(texts[index].words))
            decodings[index] = decode_logits(texts[index], text_logits)
    return [decodings[index] for index in range(len(texts))]


def decode_logits(text: EncodedText, logits: Logits) -> Decoding:
    """Return the greedy graph, and those that differ from it in one of its least certain decisions."""
    tags = logits.labels["tag"] + logits.intent.new_tensor(_TAG_PENALTIES[text.hints])
    probabilities = {name: values.softmax(-1).numpy() for name, values in (logits.labels | {"tag": tags}).items()}
    probabilities |= dict(zip(ARCS, logits.arcs.softmax(-1).numpy(), strict=True))
    intents = logits.intent.softmax(0)
    intent = INTENTS[int(intents.argmax())]
    greedy = _GraphDecoder(text, probabilities)
    graphs = [(greedy.decode_graph(intent), 1.0)]
    for weight, deviation in sorted(greedy.alternatives, key=lambda pair: -pair[0])[:MAX_ALTERNATIVES]:
        graphs.append((_GraphDecoder(text, probabilities, deviation).decode_graph(intent), weight))
    total = sum(weight for _, weight in graphs)
    return Decoding([(graph, weight / total) for graph, weight in graphs], float(intents.max()), greedy.min_probability)


class _GraphDecoder:
    """Takes the most probable option of each decision, except for `deviation`: a decision's number and its option."""

    def __init__(
        self,
        text: EncodedText,
        probabilities: Mapping[str, np.ndarray],
        deviation: tuple[int, Any] = (-1, None),
    ) -> None:
        self.text, self.probabilities, self.deviation = text, probabilities, deviation
        self.decision_count, self.min_probability = 0, 1.0
        self.alternatives: list[tuple[float, tuple[int, Any]]] = []
        self.head_words: dict[int, list[int]] = {}  # an entity's id is the index of its first head word

    def decode_graph(self, intent: str) -> SpanGraph:
        word_ranges = self._split_spans()
        spans = [self._label_span(words) for words in word_ranges]
        # Heads come first, since a modifier may precede its owner.
        for index in sorted(range(len(spans)), key=lambda index: spans[index].tag not in HEAD_TAGS):
            spans[index] = replace(spans[index], owners=self._choose_owners(spans[index], word_ranges[index]))
        roles = self._choose_roles(intent)
        for index, (span, words) in enumerate(zip(spans, word_ranges, strict=True)):
            owners = _expand_list(span.owners, roles)
            spans[index] = replace(span, owners=owners, landmarks=self._choose_landmarks(span, words, owners))
        for key in (key for key, role in roles.items() if role == "place"):  # what is placed has a destination
            scores = {
                index: self._score_labels("is_destination", word_ranges[index])[True]
                for index, span in enumerate(spans)
                if key in span.owners and span.tag in RELATION_TAGS
            }
            if scores and not any(span.is_destination and key in span.owners for span in spans):
                spans[_get_best(scores)] = replace(spans[_get_best(scores)], is_destination=True)
        entities = {key: self._label_entity(key, role) for key, role in roles.items()}
        return SpanGraph(self.text.text, intent, tuple(spans), entities)

    def _choose[T](self, scores: Mapping[T, float], temperature: float = 1.0) -> T:
        best, number = _get_best(scores), self.decision_count
        self.decision_count += 1
        self.min_probability = min(self.min_probability, scores[best] / sum(scores.values()))
        for option, score in scores.items():
            if option != best and (weight := (score / scores[best]) ** (1 / temperature)) > MIN_RELATIVE_PROBABILITY:
                self.alternatives.append((weight, (number, option)))
        return self.deviation[1] if number == self.deviation[0] else best

    def _score_labels(self, name: str, words: list[int]) -> dict[Any, float]:
        return dict(zip(WORD_LABELS[name], (self.probabilities[name][words].mean(0) + 1e-9).tolist(), strict=True))

    def _score_entities(self, arc: str, words: list[int], includes_self: bool = False) -> dict[int, float]:
        """Return the probability that `arc` from `words` ends in each entity, and perhaps in `words` themselves."""
        probabilities = self.probabilities[arc][words].mean(0) + 1e-9
        candidates = {words[0]: words} | self.head_words if includes_self else self.head_words
        return {entity_id: float(probabilities[targets].sum()) for entity_id, targets in candidates.items()}

    def _split_spans(self) -> list[list[int]]:
        """Return the word indices of each span. The words of one spatial phrase may disagree on its tag."""
        spans: list[list[int]] = []
        previous = "none"
        for index, probabilities in enumerate(self.probabilities["tag"]):
            tag = "none" if probabilities[0] > 0.5 else TAGS[1 + probabilities[1:].argmax()]
            self.min_probability = min(self.min_probability, float(max(probabilities[0], 1 - probabilities[0])))
            group = "spatial" if tag in SPATIAL_TAGS else tag
            if group == previous != "none" and not self._choose(self._score_labels("is_start", [index])):
                spans[-1].append(index)
            elif group != "none":
                spans.append([index])
            previous = group
        return spans

    def _label_span(self, words: list[int]) -> Span:
        scores = {name: self._score_labels(name, words) for name in SPAN_LABELS}
        # A relation needs a landmark, so the landmark arc is evidence too: "on the left" against "on the left of".
        has_landmark = 1 - float(self.probabilities["first_landmark"][np.ix_(words, words)].sum(1).mean())
        tags = {tag: score for tag, score in scores.pop("tag").items() if tag != "none"}
        tag = self._choose(
            {tag: score * (has_landmark + 1e-3) ** (tag in RELATION_TAGS) for tag, score in tags.items()}
        )
        fields = {name: _get_best(options) for name, options in scores.items()}
        fields["degree"] = self._choose(scores["degree"]) if tag in SCALE_TAGS else ""
        return Span(self.text.words[words[0]][0], self.text.words[words[-1]][1], tag, owners=(), **fields)

    def _choose_owners(self, span: Span, words: list[int]) -> tuple[int, ...]:
        """An arc to the span itself starts a new entity."""
        first, last = (self._score_entities(arc, words, includes_self=True) for arc in ("first_owner", "last_owner"))
        if span.tag in HEAD_TAGS:
            # Only words of one span point forwards at a head, so such an arc shows that the span was split wrongly.
            for entity_id, head_words in self.head_words.items():
                forward = float(self.probabilities["first_owner"][head_words[-1], words].sum())
                for scores in (first, last) if head_words[-1] + 1 == words[0] else ():
                    scores[entity_id] += forward * scores[words[0]]
                    scores[words[0]] *= 1 - forward + 1e-6
        owners = self._choose_endpoints(first, last, 1.0 if span.tag in HEAD_TAGS else ATTACHMENT_TEMPERATURE)
        for owner in owners:
            if span.tag in HEAD_TAGS or owner == words[0]:
                self.head_words.setdefault(owner, []).extend(words)
        return owners

    def _choose_landmarks(self, span: Span, words: list[int], owners: tuple[int, ...]) -> tuple[int, ...]:
        if span.tag in ("near", "far") and span.degree == "+":
            scores = self._score_entities("first_landmark", words, includes_self=True)
            if _get_best(scores) in (words[0], *owners):
                return ()
        elif span.tag not in RELATION_TAGS and span.degree != ">":
            return ()
        first, last = (
            {key: score for key, score in self._score_entities(arc, words).items() if key not in owners}
            for arc in ("first_landmark", "last_landmark")
        )
        return self._choose_endpoints(first, last) if first else ()

    def _choose_endpoints(
        self, first: dict[int, float], last: dict[int, float], temperature: float = 1.0
    ) -> tuple[int, ...]:
        """Return the two ends of a list if the arcs clearly differ, and otherwise their one entity."""
        if sum(abs(first[key] - last[key]) for key in first) > 1:
            return tuple(dict.fromkeys([_get_best(first), _get_best(last)]))
        return (self._choose({key: first[key] + last[key] for key in first}, temperature),)

    def _choose_roles(self, intent: str) -> dict[int, str]:
        """Decide first whether each entity is requested. A command that mentions objects is about at least one."""
        scores = {key: self._score_labels("role", words) for key, words in sorted(self.head_words.items())}
        requested = {key: sum(options[role] for role in REQUESTED_ROLES) for key, options in scores.items()}
        roles = {}
        for key, options in scores.items():
            groups = {role: options[role] for role in ROLES if role not in REQUESTED_ROLES}
            if (
                intent == "command"
                and key == _get_best(requested)
                and not any(one["goto"] > 0.5 for one in scores.values())
            ):
                groups["none"] = 0.0
            roles[key] = self._choose(groups | {max(REQUESTED_ROLES, key=options.__getitem__): requested[key]})
        return roles

    def _label_entity(self, entity_id: int, role: str) -> Entity:
        words = self.head_words[entity_id]
        fields = {name: _get_best(self._score_labels(name, words)) for name in ENTITY_LABELS}
        fields["role"] = role
        linked = {key: score for key, score in self._score_entities("linked", words).items() if key != entity_id}
        fields["link"] = self._choose(self._score_labels("link", words)) if linked else "none"
        if fields["link"] != "none":
            fields["linked_id"] = self._choose(linked)
        return Entity(**fields)


def _expand_list(ends: tuple[int, ...], roles: Mapping[int, str]) -> tuple[int, ...]:
    """Return `ends` with the entities between them that have the same role."""
    inner = (key for key, role in roles.items() if ends[0] < key < ends[-1] and role == roles[ends[0]] != "none")
    return (ends[0], *inner, *ends[1:])


def _get_best[T](scores: Mapping[T, float]) -> T:
    return max(scores, key=scores.__getitem__)
