"""Objects laid out on a grid, so that those which look alike to the model lie together."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor

from bayes.features import COLOR, GEOMETRY
from bayes.model import Bayes
from groundcore.interfaces import Grounder
from groundcore.vision.features import Percept
from gsem.model import Gsem
from wordground.report.thumbnails import Sight, Thumbnail, Thumbnails

MOST_OBJECTS = 150
CELLS_AN_OBJECT = 1.6  # the spare cells let gaps show between groups
WORDS = 4


class Place(NamedTuple):
    column: int
    row: int
    thumbnail: Thumbnail
    words: list[str]


class LatentMap(NamedTuple):
    space: str  # what was laid out, in words
    columns: int
    rows: int
    places: list[Place]


def latent_map(grounder: Grounder, sights: Sequence[Sight], thumbnails: Thumbnails) -> LatentMap:
    objects, vectors = [], []
    for sight in sights:
        space, coordinates = _coordinates(grounder, sight.percept)
        for row, probabilities in enumerate(grounder.word_probabilities(sight.percept).nan_to_num()):
            likeliest = probabilities.argsort(descending=True)[:WORDS].tolist()
            words = [grounder.vocabulary.entries[word].word for word in likeliest if probabilities[word] > 0.5]
            objects.append((sight, row, words))
        vectors.append(coordinates)
        if len(objects) >= MOST_OBJECTS:
            break
    points = _flattened(torch.cat(vectors)[:MOST_OBJECTS].nan_to_num().numpy())
    rows = math.ceil(math.sqrt(len(points) * CELLS_AN_OBJECT / 2.4))
    columns = math.ceil(len(points) * CELLS_AN_OBJECT / rows)
    cells = np.argwhere(np.ones((columns, rows)))
    _, chosen = linear_sum_assignment(cdist(points * (columns - 1, rows - 1), cells, "sqeuclidean"))
    places = [
        Place(x, y, thumbnails.of(sight, row), words)
        for (x, y), (sight, row, words) in zip(cells[chosen].tolist(), objects, strict=False)
    ]
    return LatentMap(space, columns, rows, places)


def _coordinates(grounder: Grounder, percept: Percept) -> tuple[str, Float[Tensor, "object dim"]]:
    if isinstance(grounder, Gsem):
        return "latent means", grounder.latent(percept).detach()
    if isinstance(grounder, Bayes):
        features = grounder.features(percept)
        senses = [torch.nn.functional.normalize(features[sense].nan_to_num()) for sense in (GEOMETRY, COLOR)]
        return "geometry and colour coordinates", torch.cat([senses[0], senses[1] / 2], dim=1)
    return "word probabilities", grounder.word_probabilities(percept)


def _flattened(vectors: Float[np.ndarray, "object dim"]) -> Float[np.ndarray, "object 2"]:
    """Return points in the unit square."""
    from sklearn.manifold import TSNE

    if len(vectors) < 4:
        return np.full((len(vectors), 2), 0.5)
    points = TSNE(perplexity=min(15, len(vectors) / 4), init="random", random_state=0).fit_transform(vectors)
    return (points - points.min(0)) / np.ptp(points, axis=0).clip(1e-9)
