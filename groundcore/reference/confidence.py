"""The confidence model: how likely each kind of answer is to be right, and how much confidence a `risk` requires."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit

from groundcore.prior.classifier import Classifiers
from groundcore.prior.combination import Judge
from groundcore.reference.expression import (
    Compared,
    Graded,
    Looks,
    Mention,
    Not,
    Ranked,
    Related,
    conditions_in,
    mentions_in,
)
from groundcore.reference.interpretation import Interpretation
from groundcore.reference.posterior import ABSENT, Posterior, compute_posterior
from groundcore.reference.resolve import Resolver
from groundcore.reference.scene import Scene

# The classifier's outputs: the best candidates are the answer; several fit; nothing fits; it is some other object.
OUTCOMES = ("found", "ambiguous", "none", "other")
STREAM_ABSENT = 0.5  # replaces ABSENT in a stream, where a robot often asks for what has yet to come into view
# A scene that is wide, or has objects at many heights, is a room, where masks and relations are less reliable.
ROOM_WIDTH_M, ROOM_HEIGHT_SPREAD_M = 1.5, 0.1
WIDTH_RANGE_M = (0.5, 3.0)
PROBABILITY_LIMIT = 2e-3  # about the resolution of the Monte Carlo shares


class Evidence(NamedTuple):
    resolver: Resolver
    posterior: Posterior
    order: list[int]  # all objects, the likeliest first
    target_indices: dict[int, int]  # for each object of the best answer, which of the reading's targets it is
    features: np.ndarray


def collect_evidence(interpretation: Interpretation, scene: Scene) -> Evidence:
    """Resolve a request that has a target, in a scene that has an object, and compute the classifier's features."""
    judge, percept = scene.judge, scene.judge.percept
    conditions = [condition for target in interpretation.reading.targets for condition in conditions_in(target)]
    viewer = next(filter(None, (getattr(condition, "viewer", None) for condition in conditions)), None)
    resolver, ceiling = (
        Resolver(judge, scene.relations, scene.worlds, viewer),
        judge.compute_learned_ceiling(conditions),
    )
    absence = ABSENT if percept.sightings is None else STREAM_ABSENT
    posterior = compute_posterior(interpretation.readings, resolver, absence * ceiling)
    targets, order = posterior.reading.targets, np.lexsort((-posterior.fits, -posterior.meant)).tolist()
    fitting = np.argmax([resolver.denote(target).fits.mean(0) for target in targets], axis=0)
    target_indices = {index: int(fitting[index]) for index in posterior.found or order[:1]}

    selected, appearances = list(target_indices), [_score_appearance(target, judge) / ceiling for target in targets]
    own_appearance = min(appearances[target][index] for index, target in target_indices.items())
    rival_appearance = np.delete(np.max(appearances, axis=0), selected).max(initial=0)
    landmarks = [
        landmark
        for condition in conditions
        if isinstance(condition, Related | Ranked)
        for landmark in mentions_in(condition)
    ]
    settings = [landmark for landmark in landmarks if judge.score_setting(landmark) is not None]
    landmarks = [landmark for landmark in landmarks if landmark not in settings]
    fits = (posterior.fits / ceiling).clip(max=1)
    is_any = all(target.quantifier == "any" for target in targets)
    probabilities = [
        *posterior.shares.values(),
        fits[selected].min(),
        np.delete(fits, selected).max(initial=0) * (not is_any),
        own_appearance,
        rival_appearance,
        own_appearance / (own_appearance + rival_appearance + PROBABILITY_LIMIT),
        min((_score_appearance(landmark, judge).max() for landmark in landmarks), default=1),
        min(resolver.weakest_relation(targets[target], index) for index, target in target_indices.items()),
        posterior.shares["found"] / max(1 - posterior.shares["none"], PROBABILITY_LIMIT),
    ]
    parse = interpretation.parse
    counts = [
        sum(isinstance(condition, kind) for condition in conditions)
        for kind in (Related, Ranked | Compared, Graded, Not)
    ]
    is_unnamed = not all(any(isinstance(condition, Looks) for condition in conditions_in(target)) for target in targets)
    is_photo = percept.mask_source == "photo"
    width, height_spread = _measure_scene(judge)
    features = [
        *logit(np.clip(probabilities, PROBABILITY_LIMIT, 1 - PROBABILITY_LIMIT)),
        -np.log(1.01 - (1.0 if interpretation.is_description else parse.intent_probability)),
        parse.structure_probability,
        interpretation.readings[posterior.reading],
        posterior.reading != interpretation.reading,
        *np.minimum(counts, 2),
        np.log(np.clip(len(percept), 2, 16)),
        np.log(len(selected)),
        bool(settings),
        any(setting.conditions[1:] for setting in settings),
        any(target.group for target in targets),
        is_any,
        is_unnamed,
        any(target.plural for target in targets),
        len(targets) > 1,
        any(target.is_implied for target in targets),
        np.log(width),
        np.log(width) * (percept.mask_source != "given"),
        np.tanh(height_spread / (2 * ROOM_HEIGHT_SPREAD_M)),
        percept.mask_source != "given",
        is_photo,
        is_photo and (is_unnamed or any(counts[:3])),
    ]
    return Evidence(resolver, posterior, order, target_indices, np.array(features, np.float32))


def _score_appearance(mention: Mention, judge: Judge) -> np.ndarray:
    """Return the probability that the description of `mention` is true of each object, whatever else it says."""
    atoms = [
        atom
        for condition in mention.conditions
        if isinstance(condition, Looks)
        for atom in judge.atoms(condition).values()
    ]
    return np.prod([np.ones(len(judge.percept)), *atoms], axis=0)


def predict_outcomes(features: np.ndarray, classifiers: Classifiers) -> dict[str, float]:
    probabilities = classifiers.confidence.compute_logits(torch.from_numpy(features)).softmax(0)
    return dict(zip(OUTCOMES, probabilities.tolist(), strict=True))


def _measure_scene(judge: Judge) -> tuple[float, float]:
    """Return the horizontal extent of the objects and the standard deviation of their heights, in metres."""
    if not judge.layout.has_depth:
        return WIDTH_RANGE_M[0], 0.0
    return float(np.clip(np.ptp(judge.layout.centres, axis=0).max(), *WIDTH_RANGE_M)), float(
        judge.layout.lowest_seen.std()
    )


def get_scene_group(judge: Judge) -> str:
    """Return the group of scenes that has its own threshold, so that easy scenes do not hide errors on hard ones."""
    if (source := judge.percept.mask_source) == "photo":
        return source
    width, height_spread = _measure_scene(judge)
    return f"{source} {'room' if width > ROOM_WIDTH_M or height_spread > ROOM_HEIGHT_SPREAD_M else 'tabletop'}"


def get_threshold(risk: float, group: str, classifiers: Classifiers) -> float:
    """Return the least confidence of a `found` answer, from the conformal table's largest level within `risk`.

    Below the smallest level, the calibration data can certify nothing, and each answer must be within `risk` itself.
    """
    levels, thresholds = classifiers.thresholds[group]
    allowed = thresholds[levels <= risk * (1 + 1e-6)]
    return float(allowed.min()) if len(allowed) else max(1 - risk, float(thresholds.max()))
