"""The array types and small helpers that the segmenter's steps share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def dot(one: Floats, other: Floats) -> Floats:
    return np.einsum("...i,...i", one, other)


def thin_out(rows: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` rows, spread by the golden ratio: a fixed stride could keep to one column of pixels."""
    if len(rows) <= count:
        return rows
    return rows[(np.arange(count) * 0.6180339887 % 1 * len(rows)).astype(int)]


def convex(mask: Flags) -> Flags:
    sides = ConvexHull(np.argwhere(mask), qhull_options="QJ").equations
    return (np.tensordot(sides[:, :2], np.indices(mask.shape), 1) + sides[:, 2:, None] < 0.5).all(0)
