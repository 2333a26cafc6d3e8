"""From a turn of a dialogue to the `Match` that a user gets."""

import math
from dataclasses import replace

from groundcore.reference.dialogue import Dialogue, Turn
from groundcore.vision.features import Percept
from wordground.answers import Box, Context, Match, Point

DIGITS = 4


def match_of(turn: Turn, dialogue: Dialogue) -> Match:
    scene, result, question = dialogue.scene, turn.answer, turn.question
    percept, ids = scene.judge.percept, scene.judge.percept.ids.tolist()
    # Significant digits, so that even unlikely objects keep their order.
    probabilities = {number: float(f"{p:.{DIGITS}g}") for number, p in zip(ids, result.fits.tolist(), strict=True)}
    query = turn.interpretation.parse.query
    match = Match(
        turn.request,
        result.status,
        object=None,
        probabilities=probabilities,
        centroid=None,
        box=None,
        unknown_words=result.unknown_words,
        confidence=round(result.confidence, DIGITS),
        question=question.text if question else None,
        asked=[ids[row] for row in question.about] if question else [],
        intent=query.intent,
        action=query.steps[0].action if query.steps else None,
        reason=result.reason,
        context=(context := Context(percept, scene.judge.language, dialogue.risk, turn)),
    )
    if not result.objects:
        return match
    best = result.objects[0]
    (centroid, box), (sizes, yaws) = place_of(percept, best), scene.relations.layout.boxes
    measured = scene.relations.layout.has_depth and (percept.measured is None or percept.measured[best])
    position = percept.rig.for_robot(centroid).round(DIGITS).tolist() if centroid and percept.rig.pose else []
    return replace(
        match,
        object=ids[best],
        objects=[ids[row] for row in result.objects],
        centroid=centroid,
        position=tuple(position) or None,
        box=box,
        destination=None if result.destination is None or result.status != "found" else ids[result.destination],
        size=tuple(sizes[best].round(DIGITS).tolist()) if measured else None,
        yaw=round(float(yaws[best]), DIGITS) if measured else None,
        context=context,
    )


def place_of(percept: Percept, row: int) -> tuple[Point | None, Box]:
    x, y, z = (round(value, DIGITS) for value in percept.centroids[row].tolist())
    x0, y0, x1, y1 = percept.boxes[row].tolist()
    return None if math.isnan(z) else (x, y, z), (x0, y0, x1, y1)
