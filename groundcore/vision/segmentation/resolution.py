"""Down to the resolution that the segmenter works at, and back up."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import DEPTH_JUMP
from groundcore.vision.view import View, resized

WORKING_FOCAL_LENGTH = 250  # pixels at least, so that one is 3 mm wide at arm's length: as fine as a Kinect resolves
MAX_WORKING_PIXELS = 160_000
ROUGH = 0.001  # noise above this would pass for creases
MAX_SMOOTHINGS = 3


class SmallView(NamedTuple):
    """A picture whose pixels each stand for `step` x `step` of the original's."""

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    camera: Camera
    step: int


def shrink(view: View) -> SmallView:
    """Keep one pixel of each block, and smooth the depth as much as its noise calls for. A photo gets no readings."""
    rgb, (height, width) = view.rgb, view.rgb.shape[:2]
    depth = np.zeros((height, width), np.float32) if view.depth is None else view.depth
    camera = view.camera or Camera(max(height, width), max(height, width), width / 2, height / 2)
    step = max(int(camera.fx / WORKING_FOCAL_LENGTH), math.ceil(math.sqrt(depth.size / MAX_WORKING_PIXELS)))
    step = min(step, *depth.shape)
    first = (step - 1) // 2
    kept = np.s_[first::step, first::step]
    small = _smooth(depth, kept)
    for _ in range(MAX_SMOOTHINGS):
        if _roughness(small) < ROUGH:
            break
        small = _smooth(small, np.s_[:, :])
    small_camera = Camera(camera.fx / step, camera.fy / step, (camera.cx - first) / step, (camera.cy - first) / step)
    return SmallView(rgb[kept], small, small_camera, step)


def enlarge_mask(mask: NDArray[np.int32], small: SmallView, view: View) -> NDArray[np.int32]:
    """Return the mask at the view's size, with outlines that follow its depth."""
    if (depth := view.depth) is None:
        return resized(mask, view.rgb.shape)
    rows, columns = (
        np.clip((np.arange(size) - (small.step - 1) // 2) / small.step, 0, small_size - 1)
        for size, small_size in zip(depth.shape, mask.shape, strict=True)
    )
    corners = [(r.astype(int), c.astype(int)) for r in (rows, np.ceil(rows)) for c in (columns, np.ceil(columns))]
    large = mask[corners[0][0]][:, corners[0][1]]
    on_outline = ndimage.maximum_filter(mask, 3) != ndimage.minimum_filter(mask, 3)
    y, x = np.nonzero(on_outline[corners[0][0]][:, corners[0][1]])
    labels = np.stack([mask[r[y], c[x]] for r, c in corners])
    gaps = np.stack([np.abs(small.depth[r[y], c[x]] - depth[y, x]) for r, c in corners])
    large[y, x] = labels[gaps.argmin(0), np.arange(len(y))]
    return large


def _smooth(depth: NDArray[np.float32], kept: tuple[slice, slice]) -> NDArray[np.float32]:
    """Average each kept pixel with its neighbours on the same surface, and fill pinholes from them."""
    windows = sliding_window_view(np.pad(depth, 1), (3, 3))[kept]
    # Opposite neighbours count together or not at all, or slopes would bend where they end.
    opposites = [(windows[..., r, c], windows[..., 2 - r, 2 - c]) for r, c in [(1, 0), (0, 1), (0, 0), (0, 2)]]
    centre = depth[kept]
    for one, other in opposites:
        centre = np.where((centre == 0) & (np.abs(one - other) < DEPTH_JUMP * one), (one + other) / 2, centre)
    total, count = centre.copy(), np.ones_like(centre)
    for one, other in opposites:
        in_line = np.abs(one + other - 2 * centre) < DEPTH_JUMP * centre
        total += in_line * (one + other)
        count += in_line * np.float32(2)
    return total / count


def _roughness(depth: NDArray[np.float32]) -> float:
    """Return the typical second difference along a row, as a share of the depth."""
    middle = depth[::4, 1:-1]
    bends = np.abs(np.diff(depth[::4], 2))[middle > 0] / middle[middle > 0]
    return float(np.median(bends)) if bends.size else 0
