"""What the answer to a request is, and whether a robot may act on it."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from groundcore.reference.confidence import Evidence, collect_evidence, get_scene_group, get_threshold, predict_outcomes
from groundcore.reference.expression import Not, Reading
from groundcore.reference.interpretation import Interpretation
from groundcore.reference.layout import Objects
from groundcore.reference.posterior import ABSENT, compute_posterior
from groundcore.reference.scene import Scene

Status = Literal["found", "ambiguous", "none", "unsure"]

RISK = 0.05
CANDIDATE = 0.1  # as likely as the likeliest, to be listed
MIN_DESTINATION_SHARE = 0.7
INTENT_REASONS = {
    "command": "The command names no object to act on.",
    "question": "The question does not ask where or which an object is.",
    "statement": "This is a statement, not a request.",
    "prohibition": "The request only forbids.",
    "stop": "The request is to stop.",
    "other": "This is not a request.",
}


class Answer(NamedTuple):
    """Objects are given by their rows."""

    status: Status
    objects: list[int]
    confidence: float
    fits: Objects  # the probability that the request is true of each
    unknown_words: list[str]
    destination: int | None = None
    together: tuple[int, ...] = ()  # where it is unsure, the likeliest set of those that are all wanted
    reason: str | None = None


def answer(interpretation: Interpretation, scene: Scene, risk: float = RISK) -> Answer:
    judge, reading, parse = scene.judge, interpretation.reading, interpretation.parse
    no_fits = np.zeros(len(judge.percept))
    if not reading.targets:
        return Answer("none", [], parse.intent_probability, no_fits, [], reason=INTENT_REASONS[parse.query.intent])
    if not judge.percept.made_out:
        return Answer("unsure", [], 0.0, no_fits, [], reason="No object can be told apart in the image.")
    unknown = list(dict.fromkeys([*reading.stray_words, *judge.unknown_words(reading)]))
    if not len(judge.percept):
        return Answer("none", [], parse.intent_probability, no_fits, unknown, reason="There is no object in view.")

    evidence = collect_evidence(interpretation, scene)
    outcomes, (_, _, found, meant, fits) = predict_outcomes(evidence.features, judge.classifiers), evidence.posterior
    likeliest = max(outcomes, key=outcomes.__getitem__)
    if likeliest == "none" and set(unknown) <= judge.owners(reading):  # with no mug at all, there is none of mine
        return Answer("none", [], outcomes["none"], fits, unknown, reason="No object in view fits the request.")

    candidates = [index for index in evidence.order if meant[index] >= CANDIDATE * meant.max() > 0] or evidence.order[
        :1
    ]
    unsure = Answer("unsure", candidates, outcomes["found"], fits, unknown, _find_destination(evidence), found)
    if obstacle := _find_obstacle(interpretation, scene, evidence, unknown):
        fits = fits if np.ptp(fits) else np.full(len(fits), 1 / len(fits))
        return unsure._replace(confidence=min(float(fits.max() / fits.sum()), 0.5), fits=fits, reason=obstacle)
    if found and outcomes["found"] >= get_threshold(risk, get_scene_group(judge), judge.classifiers):
        return unsure._replace(
            status="found", objects=[index for index in evidence.order if index in found], together=()
        )
    if likeliest == "ambiguous" and candidates[1:]:
        reason = f"{len(candidates)} objects fit the request."
        return unsure._replace(status="ambiguous", confidence=outcomes["ambiguous"], together=(), reason=reason)
    return unsure._replace(reason=f"The best answer is not likely enough for a risk of {risk:g}.")


def _find_obstacle(interpretation: Interpretation, scene: Scene, evidence: Evidence, unknown: list[str]) -> str | None:
    """Return why a robot must not act however well the object fits, or None."""
    targets = evidence.posterior.reading.targets
    if unknown:
        return f"There is no way to judge “{' '.join(unknown)}”."
    if interpretation.parse.query.intent == "statement" and not interpretation.is_description:
        return "This describes an object, and does not ask for it."
    if scene.is_new(list(evidence.target_indices)):
        return "The object has been seen in too few frames."
    if not all(scene.judge.can_judge(targets[target], index) for index, target in evidence.target_indices.items()):
        return "Part of the description cannot be judged of this object."
    return None


def _find_destination(evidence: Evidence) -> int | None:
    """Return the object that the destination clearly means. In "the tin on the other tin", that is not the first."""
    reading, judge = evidence.posterior.reading, evidence.resolver.judge
    if reading.destination is None:
        return None
    mention = replace(reading.destination, conditions=(*reading.destination.conditions, *map(Not, reading.targets)))
    _, shares, found, _, _ = compute_posterior({Reading((mention,)): 1.0}, evidence.resolver, ABSENT)
    is_clear = len(found) == 1 and shares["found"] > MIN_DESTINATION_SHARE
    return found[0] if is_clear and judge.can_judge(mention, found[0]) else None
