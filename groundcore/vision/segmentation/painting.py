"""From the chosen candidates to one mask at the picture's own size."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from groundcore.vision.segmentation.arrays import Flags, Floats
from groundcore.vision.segmentation.candidates import Candidates
from groundcore.vision.segmentation.sam import GRID
from groundcore.vision.segmentation.setting import SceneGeometry
from groundcore.vision.view import resized

LEAST_KEPT = 0.3  # of a mask, once smaller ones are painted over it
CAP, FOOT = 5, 2.5  # how many times larger the whole is, at least
NECK = 0.45  # of a cap's outline: a small thing on a large one borders on more
SAME_HUE = 0.15
NECK_HEIGHT, NECK_RADIUS = 0.05, 0.035  # metres


def paint(candidates: Candidates, chosen: Sequence[int], segments: NDArray[np.int32]) -> NDArray[np.int32]:
    """Number the chosen from 1, in their order. Where two overlap, the smaller is in front."""
    mask, areas = np.zeros_like(segments), np.zeros(len(chosen) + 1)
    for number, row in sorted(enumerate(chosen, 1), key=lambda pair: -candidates.areas[pair[1]]):
        if candidates.geometric[row]:
            window, inside = np.s_[:, :], segments == candidates.labels[row - len(candidates.logits)]
        else:
            window, inside = enlarged(candidates.logits[row], mask.shape)
        mask[window][inside], areas[number] = number, inside.sum()
    return mask * (np.bincount(mask.ravel(), minlength=len(areas)) >= LEAST_KEPT * areas)[mask]


def with_parts_joined(mask: NDArray[np.int32], setting: SceneGeometry) -> NDArray[np.int32]:
    """Join a cap to its bottle and a foot to its bowl, which both SAM and the geometry tend to part."""
    cells, numbers = resized(mask, (GRID, GRID)), np.arange(mask.max() + 1, dtype=np.int32)
    areas = np.bincount(cells.ravel(), minlength=len(numbers))
    for number in np.unique(cells[setting.measured & (cells > 0)]):
        part = cells == number
        ring = ndimage.binary_dilation(part, iterations=3) & ~part
        for body in np.unique(cells[ring & setting.measured & (cells > 0)]):
            whole, times = cells == body, areas[body] / areas[number]
            is_cap = times > CAP and (cells[ring] == body).mean() < NECK and _is_on_top(part, ring & whole, setting)
            if is_cap or (times > FOOT and _is_foot(part, whole, setting)):
                numbers[number] = body
    return numbers[numbers][mask]


def _is_on_top(part: Flags, beside: Flags, setting: SceneGeometry) -> bool:
    own = setting.points[part & setting.measured]
    offsets = setting.points[beside] - np.median(own, axis=0)
    beneath = (offsets[:, 2] < 0) & (np.hypot(*offsets[:, :2].T) < NECK_RADIUS)
    return bool(np.quantile(own[:, 2], 0.3) > NECK_HEIGHT and beneath.sum() > 3)


def _is_foot(part: Flags, whole: Flags, setting: SceneGeometry) -> bool:
    """It has the hue of the whole, and lies well within its footprint and under its rim."""
    own, body = (setting.points[one & setting.measured] for one in (part, whole))
    low, high = np.quantile(body, [0.03, 0.97], axis=0)
    is_under = ((own[:, :2] > low[:2]) & (own[:, :2] < high[:2])).all(1) & (own[:, 2] < np.quantile(body[:, 2], 0.7))
    hues = [np.median(setting.colours[one][:, :2], axis=0) for one in (part, whole)]
    return bool(is_under.mean() > 0.8 and math.dist(*hues) < SAME_HUE and setting.level.any())


def enlarged(logits: Floats, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
    """Return the window of a picture that holds one of SAM's masks, and the mask within it."""
    (cells,) = ndimage.find_objects((logits > 0).astype(int))
    (top, bottom), (left, right) = (
        (max(0, own.start - 1) * size // GRID, -(-min(GRID, own.stop + 1) * size // GRID))
        for own, size in zip(cells, shape, strict=True)
    )
    box = left * GRID / shape[1], top * GRID / shape[0], right * GRID / shape[1], bottom * GRID / shape[0]
    large = Image.fromarray(logits).resize((right - left, bottom - top), Image.Resampling.BILINEAR, box)
    return np.s_[top:bottom, left:right], np.asarray(large) > 0
