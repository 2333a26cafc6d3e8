"""Watch a camera until a phrase picks out one object, and return the point to reach for."""

from collections.abc import Iterable

import numpy as np

import wordground


def point_to_reach(
    checkpoint: str, phrase: str, frames: Iterable[tuple[np.ndarray, np.ndarray]], matrix: np.ndarray
) -> tuple[float, float, float] | None:
    """`frames` yields BGR pictures with their depth in millimetres. The point is in metres, in the camera's frame."""
    model = wordground.load(checkpoint)
    watcher = model.watch()  # which adds up the evidence, so that one lucky frame finds nothing
    for bgr, millimetres in frames:
        match = model.find(watcher.see(wordground.View(bgr, millimetres, matrix, bgr=True)), phrase)
        if match.status == "found":
            return match.centroid
    return None
