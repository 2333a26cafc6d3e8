"""Whether training helped: the trained model beside `base`, on the descriptions that were held out.

Each description is tried on its own picture and on a few of other items, and is right if it fits one of its own
picture's objects best. Where its row points, that must be the object.
"""

import random
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from datamodules.base import GroundingData
from groundcore.corpus.examples import Description
from groundcore.interfaces import Grounder
from groundcore.learning.alignment import Aligner
from groundcore.prior.combination import Judge
from groundcore.prior.taught import Taught
from groundcore.reference.interpretation import build_vocabulary, interpret_descriptions

MOST_DESCRIPTIONS = 160
OTHER_ITEMS = 7
CLEARLY = 1.64  # standard errors

Test = tuple[Grounder, Taught, Sequence[str]]  # a model, and the items that it has not seen
ChoiceQuestion = tuple[Description, list[str]]  # and the items to choose among, its own first


def compared(tests: Sequence[Test], data: GroundingData) -> dict[str, float]:
    """With no prior there is no `base`, and the rival is chance."""
    rng, marks = random.Random(0), list[np.ndarray]()
    for grounder, taught, items in tests:
        held_out = set(items)
        said = [one for one in data.descriptions if one.item in held_out]
        questions = [
            (one, [one.item, *rng.sample(others := sorted(held_out - {one.item}), min(OTHER_ITEMS, len(others)))])
            for one in rng.sample(said, min(len(said), MOST_DESCRIPTIONS // len(tests)))
        ]
        chance = [_is_meant(question, data).mean() for question in questions]
        base = _marks(questions, data, None, Taught()) if data.prior else chance
        marks.append(np.stack([_marks(questions, data, grounder, taught), base, chance]))
    trained, rival, by_chance = np.concatenate(marks, axis=1)
    figures = {"choice": trained.mean(), "choice_base": rival.mean(), "choice_chance": by_chance.mean()}
    figures["choice_error"] = (trained - rival).std() / np.sqrt(len(trained))
    return {name: float(value) for name, value in figures.items() if data.prior or name != "choice_base"}


def verdict(figures: Mapping[str, Any], has_prior: bool) -> str:
    rival = "base" if has_prior else "chance"
    if "choice" not in figures:
        return f"No item was held out, so it is not known whether this model is better than {rival}."
    own, other, margin = figures["choice"], figures[f"choice_{rival}"], CLEARLY * figures["choice_error"]
    scores = f"{own:.2f} against {other:.2f} on held-out descriptions"
    if own - other > margin:
        return f"This model is better than {rival}: {scores}."
    if other > 0.99 and own >= other:
        return f"This model is as good as {rival}, which leaves nothing to gain here: {scores}."
    advice = "Describe more scenes, or point at the object of each sentence."
    if own > other:
        return f"This model is not clearly better than {rival}: {scores}, which may be luck. {advice}"
    return f"This model is no better than {rival}: {scores}. {advice}"


def _marks(
    questions: Sequence[ChoiceQuestion], data: GroundingData, grounder: Grounder | None, taught: Taught
) -> list[float]:
    aligner = cache(
        lambda item, language: Aligner(Judge(data.seen[item][0][1], language, data.siglip, grounder, taught))
    )
    marks, texts = [], [(description.text, description.language) for description, _ in questions]
    interpretations = interpret_descriptions(texts, partial(build_vocabulary, grounder))
    for question, interpretation in zip(questions, interpretations, strict=True):
        (_, _, language, *_), items = question
        targets = interpretation.reading.targets
        aligners = [aligner(item, language) for item in items]
        fits = np.concatenate(
            [one.comparable_fits(targets[0]) if targets else np.ones(one.objects) for one in aligners]
        )
        marks.append(_is_meant(question, data)[np.isclose(fits, fits.max(), atol=0)].mean())
    return marks


def _is_meant(question: ChoiceQuestion, data: GroundingData) -> np.ndarray:
    description, items = question
    ids = [data.seen[item][0][1].ids.numpy() for item in items]
    own = ids[0] == description.object if description.object is not None else np.ones(len(ids[0]), bool)
    return np.concatenate([own, *(np.zeros(len(other), bool) for other in ids[1:])])
