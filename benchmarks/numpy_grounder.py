"""The peer of grounder_sweep.py: one chain of the same clause model, as a NumPy loop over scenes."""

import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayes.features import GROUNDED, OTHER, SPATIAL
from bayes.sentence.grammar import FILLERS, FRESH, LANDMARK_LEADS, MOVES, PADDING, SAME_REFERENT, STAY


class Model(NamedTuple):
    priors: list[tuple[int, float, float, float, ndarray]]  # by modality, as in `bayes.mixtures.Prior`
    word_prior: ndarray
    concentration: ndarray  # of the grammar's choices
    factors: ndarray
    emitting_slots: dict[int, ndarray]  # by the number of objects
    stray_rates: ndarray


@dataclass
class Scene:
    """A scene with its one sentence, and the chain's present state for both."""

    features: list[ndarray]  # by modality
    words: ndarray
    landmark_prior: ndarray
    clusters: list[ndarray]
    slots: ndarray  # the scene's own, as `bayes.sentences.Bucket.local` numbers them
    choices: ndarray  # those made, as flat indices
    first: int


class Parameters(NamedTuple):
    words: list[ndarray]  # by modality
    log_words: list[ndarray]
    gaussians: list[
        tuple[ndarray, ndarray, ndarray]
    ]  # by modality: log constants, means, and factors of the precisions
    transitions: ndarray
    stray: float


def seconds_a_sweep(model: Model, scenes: list[Scene], sweeps: int) -> tuple[float, float]:
    """Return the time that grows with the scenes, and the time that does not."""
    rng, growing, fixed = np.random.default_rng(0), 0.0, 0.0
    for _ in range(sweeps):
        began = time.perf_counter()
        counts = count(model, scenes)
        counted = time.perf_counter()
        parameters = draw_parameters(model, *counts, rng)
        drawn = time.perf_counter()
        for scene in scenes:
            draw_clusters(scene, parameters, rng)
            draw_reading(model, scene, parameters, rng)
        growing, fixed = growing + time.perf_counter() - drawn + counted - began, fixed + drawn - counted
    return growing / sweeps, fixed / sweeps


def count(model: Model, scenes: list[Scene]) -> tuple[list[ndarray], ndarray, list[list[tuple[int, ndarray, ndarray]]]]:
    """Return the counts of words and of choices, and each cluster's size, sum and sum of squares."""
    sizes = [*(prior[0] for prior in model.priors), len(FILLERS)]
    starts = np.cumsum([0, *sizes])
    words = np.zeros((starts[-1], model.word_prior.shape[1]))
    for scene in scenes:
        clusters = [*scene.clusters[:SPATIAL], _square(scene, scene.clusters[SPATIAL]), np.arange(len(FILLERS))]
        emitting_slots = np.concatenate([own + start for own, start in zip(clusters, starts, strict=False)])
        np.add.at(words, (emitting_slots[scene.slots], scene.words), 1)
    choices = np.bincount(np.concatenate([scene.choices for scene in scenes]), minlength=model.concentration.size)
    moments = []
    for modality in GROUNDED:
        rows = np.concatenate([scene.features[modality] for scene in scenes])
        cluster = np.concatenate([scene.clusters[modality] for scene in scenes])
        members = (rows[cluster == own] for own in range(sizes[modality]))
        moments.append([(len(own), own.sum(0), own.T @ own) for own in members])
    return np.split(words, starts[1:-1]), choices[: model.concentration.size], moments


def draw_parameters(
    model: Model,
    word_counts: list[ndarray],
    choices: ndarray,
    moments: list[list[tuple[int, ndarray, ndarray]]],
    rng: np.random.Generator,
) -> Parameters:
    words = [_dirichlet(own + prior, rng) for own, prior in zip(word_counts, model.word_prior, strict=True)]
    chosen = _dirichlet(choices.reshape(model.concentration.shape) + model.concentration, rng)
    gaussians = []
    for (_, concentration, strength, dof, scatter), own in zip(model.priors, moments, strict=True):
        size, total, squares = (np.array(part) for part in zip(*own, strict=True))
        dim, mean = len(scatter), total / (strength + size)[:, None]
        root = np.linalg.cholesky(np.linalg.inv(scatter + squares - total[:, :, None] * mean[:, None]))
        chi = np.sqrt(rng.chisquare(dof + size[:, None] - np.arange(dim)))
        factor = root @ (np.tril(rng.normal(size=root.shape), -1) + chi[:, :, None] * np.eye(dim))
        noise = np.linalg.solve(factor.swapaxes(1, 2), rng.normal(size=(*mean.shape, 1)))[..., 0]
        constant = np.log(_dirichlet(concentration + size, rng) + 1e-300) + np.log(factor.diagonal(0, 1, 2)).sum(1)
        gaussians.append((constant, mean + noise / np.sqrt(strength + size)[:, None], factor))
    transitions = np.append(chosen, [1, 0])[model.factors].prod(-1)
    # With one sentence a scene, the openings say nothing about the stray rate.
    return Parameters(
        words, [np.log(own + 1e-300) for own in words], gaussians, transitions, rng.choice(model.stray_rates)
    )


def draw_clusters(scene: Scene, parameters: Parameters, rng: np.random.Generator) -> None:
    objects = len(scene.landmark_prior)
    for modality, (constant, mean, factor) in enumerate(parameters.gaussians):
        slots = modality * objects + (_distinct(objects) if modality == SPATIAL else np.arange(objects))
        said = parameters.log_words[modality][:, scene.words] @ (scene.slots[:, None] == slots)
        log_weights = (
            constant[:, None] - (((scene.features[modality] - mean[:, None]) @ factor) ** 2).sum(-1) / 2 + said
        )
        scene.clusters[modality] = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(0)


def draw_reading(model: Model, scene: Scene, parameters: Parameters, rng: np.random.Generator) -> None:
    """Pass messages backwards, and draw the path forwards."""
    objects, prior, transitions = len(scene.landmark_prior), scene.landmark_prior, parameters.transitions
    emitting_slot, states = model.emitting_slots[objects], len(transitions) - 1
    by_slot = [words[own] for words, own in zip(parameters.words, scene.clusters, strict=False)]
    table = np.vstack([*by_slot[:SPATIAL], _square(scene, by_slot[SPATIAL]), parameters.words[OTHER]])
    padding = len(table) - len(FILLERS) + PADDING
    table[padding] = 0
    stay, fresh, same, led = (transitions[:states, move] for move in (STAY, FRESH, SAME_REFERENT, LANDMARK_LEADS))

    by_pair = (emitting_slot == padding).astype(float)
    messages = [(by_pair, (by_pair * prior).sum(2))]
    for emission in table.T[scene.words[::-1]][:, emitting_slot]:
        by_pair, by_referent = messages[-1]
        restart = same @ by_referent + fresh @ by_referent.sum(1, keepdims=True) / objects
        by_pair = (stay @ by_pair.reshape(states, -1)).reshape(emitting_slot.shape)
        by_pair = emission * (by_pair + restart[:, :, None] + (led @ by_referent)[:, None])
        by_pair /= by_pair.sum()
        messages.append((by_pair, (by_pair * prior).sum(2)))

    def pick(weights: ndarray) -> int:
        cumulative = weights.cumsum()
        return int(cumulative.searchsorted(cumulative[-1] * rng.random(), "right"))

    focus = rng.integers(objects) if rng.random() < parameters.stray else scene.first
    opening = (1 - parameters.stray) * (np.arange(objects) == focus) + parameters.stray / objects
    scene.first = referent = landmark = pick(opening * (transitions[states, FRESH] @ messages[-1][1]))
    state, onward, slots, choices = states, np.empty((MOVES, states)), [], []
    for step, (by_pair, by_referent) in enumerate(reversed(messages)):
        onward[STAY], onward[SAME_REFERENT] = by_pair[:, referent, landmark], by_referent[:, referent]
        onward[FRESH] = by_referent.sum(1) / objects if step else by_referent[:, referent]
        onward[LANDMARK_LEADS] = by_referent[:, landmark]
        move, target = divmod(pick(transitions[state] * onward), states)
        choices.append(model.factors[state, move, target])
        state = target
        if move == FRESH and step:
            referent = pick(by_referent[state])
        elif move == LANDMARK_LEADS:
            referent = landmark
        if move != STAY:
            landmark = pick(by_pair[state, referent] * prior[referent])
        slots.append(emitting_slot[state, referent, landmark])
    scene.slots, scene.choices = np.array(slots[:-1]), np.concatenate(choices)


def _dirichlet(concentration: ndarray, rng: np.random.Generator) -> ndarray:
    gammas = rng.standard_gamma(concentration)
    return gammas / gammas.sum(-1, keepdims=True)


@cache
def _distinct(objects: int) -> ndarray:
    return np.flatnonzero(1 - np.eye(objects))


def _square(scene: Scene, by_pair: ndarray) -> ndarray:
    """Add zeros for each object's pair with itself."""
    objects = len(scene.landmark_prior)
    square = np.zeros((objects**2, *by_pair.shape[1:]), by_pair.dtype)
    square[_distinct(objects)] = by_pair
    return square
