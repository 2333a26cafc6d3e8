"""Figures against an answer key. They are of what was learned, so the prior has no part in them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torchmetrics import MeanMetric

from groundcore.corpus.key import KeyedSentence, KeyedWord
from groundcore.interfaces import Grounder, Question, SentenceGrounder, WordReading
from groundcore.prior.combination import Judge
from groundcore.reference.interpretation import build_vocabulary, interpret_descriptions
from groundcore.reference.scene import Scene
from groundcore.reference.status import answer
from groundcore.text.tokens import normalize

BY_WORD = {"color": "by_color", "geometry": "by_object"}


class KeyedScores:
    def __init__(self) -> None:
        self.marks: dict[tuple[str, ...], list[float]] = defaultdict(list)  # by the figure's place in metrics.json

    def update(self, grounder: Grounder, sentences: Sequence[KeyedSentence], questions: Sequence[Question]) -> None:
        texts = [(question.text, question.language) for question in questions]
        interpretations = interpret_descriptions(texts, partial(build_vocabulary, grounder))
        for sentence, question, parsed in zip(sentences, questions, interpretations, strict=True):
            rows = answer(parsed, Scene(Judge(question.percept, question.language, None, grounder))).objects
            self.marks["target",].append(bool(rows) and int(question.percept.ids[rows[0]]) == sentence.target)
            self.marks["target_chance",].append(1 / len(question.percept))
        self._mark_naming(grounder, sentences, questions)
        if isinstance(grounder, SentenceGrounder):
            for sentence, readings in zip(sentences, grounder.ground(questions), strict=True):
                self._mark_grounding(sentence, readings)

    def compute(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for (*groups, name), marks in self.marks.items():
            place = figures.setdefault(groups[0], {}) if groups else figures
            place[name] = float(MeanMetric(sync_on_compute=False)(torch.tensor(marks, dtype=torch.float)))
        return figures

    def _mark_grounding(self, sentence: KeyedSentence, readings: Sequence[WordReading]) -> None:
        """A keyed span is right when some word in it has the key's modality and objects, and none has others."""
        keyed = [span for span in sentence.words if span.modality != "other"]
        for span in keyed:
            inside = {(one.modality, one.objects) for one in readings if _overlap(one, span) and one.objects}
            right = inside == {(span.modality, span.objects)}
            self.marks["grounding",].append(right)
            self.marks[span.modality,].append(right)
            if span.modality in BY_WORD:
                self.marks[BY_WORD[span.modality], _spelling(sentence, span)].append(right)
        for one in readings:
            if not any(_overlap(one, span) for span in keyed):
                self.marks["function_words_grounded",].append(one.modality != "other")

    def _mark_naming(
        self, grounder: Grounder, sentences: Sequence[KeyedSentence], questions: Sequence[Question]
    ) -> None:
        """With no sentence to go by, is the likeliest of the key's object words one that the key gives the object?"""
        names: dict[tuple[str, int], set[int | None]] = defaultdict(set)
        percepts = {}
        for sentence, question in zip(sentences, questions, strict=True):
            percepts[sentence.item] = question.percept
            for span in sentence.words:
                if span.modality == "geometry":
                    number = grounder.vocabulary.number(_spelling(sentence, span), question.language)
                    names[sentence.item, span.objects[0]].add(number)
        candidates = sorted({number for own in names.values() for number in own if number is not None})
        tables = {
            item: grounder.word_probabilities(percept)[:, candidates].nan_to_num() for item, percept in percepts.items()
        }
        for (item, number), own in names.items():
            rows = tables[item][percepts[item].ids == number]
            self.marks["naming",].append(bool(rows.any()) and candidates[int(rows[0].argmax())] in own)
            self.marks["naming_chance",].append(len(own) / max(len(own), len(candidates)))


def _overlap(reading: WordReading, span: KeyedWord) -> bool:
    return reading.start < span.end and reading.end > span.start


def _spelling(sentence: KeyedSentence, span: KeyedWord) -> str:
    return normalize(sentence.text[span.start : span.end])
