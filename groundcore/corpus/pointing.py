"""The object that a user has pointed out, by its id or by a pixel of it."""

import numpy as np

from groundcore.corpus.examples import Pixel
from groundcore.errors import WordgroundError
from groundcore.vision.features import Percept

NEAR_MISS = 0.015  # of the picture's diagonal: a mask's edge is not exact, and nor is a click


def row_pointed(percept: Percept, object: int | None, at: Pixel | None) -> int | None:
    """Return the object's row, or None if nothing points. A lone object is meant whatever its id."""
    ids = percept.ids.tolist()
    if at is not None:
        return _row_at(percept, *at)
    if object is None or len(ids) == 1:
        return None if object is None else 0
    if object not in ids:
        raise WordgroundError(f"there is no object {object}. The ids are {', '.join(map(str, ids))}.")
    return ids.index(object)


def _row_at(percept: Percept, x: float, y: float) -> int:
    assert percept.surfaces
    height, width = percept.surfaces.shape.tolist()
    if not (0 <= x < width and 0 <= y < height):
        raise WordgroundError(f"the pixel {x:g}, {y:g} is outside the picture, which is {width} x {height}.")
    pixels = (np.argwhere(percept.surfaces.mask(row)) for row in range(len(percept)))
    distances = [np.hypot(*(own - (int(y), int(x))).T).min() for own in pixels]
    if min(distances, default=np.inf) > NEAR_MISS * np.hypot(height, width):
        raise WordgroundError(
            f"no object is seen at the pixel {x:g}, {y:g}. x counts from the left, and y from the top."
        )
    return int(np.argmin(distances))
