"""Candidate masks from SAM, which is asked only about what nothing explains yet."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from scipy import ndimage

from groundcore.vision.segmentation.arrays import Flags, convex
from groundcore.vision.segmentation.sam import BOTTOM_RIGHT, GRID, TOP_LEFT, EncodedPicture, Outlines
from groundcore.vision.segmentation.setting import SceneGeometry

# Lengths are in the cells of SAM's masks.
MOST_BOXES, MOST_CLICKS, ROUND = 48, 80, 8
LEAST_RADIUS = 1.9  # of an unexplained patch that is worth a click
CLICK_RADIUS, LEAST_GAP = 4, 40
SURE = 0.7  # the quality from which a mask explains its cells
AGREEMENT = 0.8  # the overlap with SAM's mask from which a segment of the geometry's is not in doubt
LARGE = 0.12  # of the picture: such a mask may have swallowed things, so it explains only what it is surest of

Cell = tuple[int, int]


def propose(sight: EncodedPicture, setting: SceneGeometry) -> Outlines:
    """Box each segment, and click those in doubt; then click the middle of each patch that is left."""
    segments, unexplained = setting.segments, setting.within_reach & ~setting.searched
    boxes = {label: box for label, box in enumerate(ndimage.find_objects(segments)[:MOST_BOXES], 1) if box}
    corners = [[(x.start, y.start), (x.stop, y.stop)] for y, x in [*boxes.values(), *_gaps_and_islands(setting)]]
    rounds = [sight.outline(torch.tensor(corners).view(-1, 2, 2) / GRID, (TOP_LEFT, BOTTOM_RIGHT))]
    if not setting.measured.any():
        rounds.append(_close_up(sight))
    cells, clicks = list[Cell](), 0
    for label, logits, quality in zip(boxes, *(own.numpy() for own in rounds[0]), strict=False):
        segment, mask = segments == label, logits[quality.argmax()] > 0
        if (segment & mask).sum() > AGREEMENT * (segment | mask).sum():
            unexplained &= ~(segment | mask)
        else:
            cells.append(_innermost(segment)[0])
    while clicks < MOST_CLICKS and (cells := cells or list(islice(_spread_over(unexplained), ROUND))):
        rounds.append(outlines := sight.outline((torch.tensor(cells).flip(1)[:, None] + 0.5) / GRID))
        for cell, logits, quality in zip(cells, *(own.numpy() for own in outlines), strict=True):
            unexplained &= _distances_from(cell) > CLICK_RADIUS
            best = logits[quality.argmax()]
            if quality.max() > SURE and (best > 0).mean() > LARGE:
                unexplained &= (best < np.median(best[best > 0]) / 2) | (segments > 0)
            elif quality.max() > SURE:
                unexplained &= best <= 0
        cells, clicks = [], clicks + len(cells)
    return Outlines(*map(torch.cat, zip(*rounds, strict=True)))


def _gaps_and_islands(setting: SceneGeometry) -> list[tuple[slice, slice]]:
    """A dark or clear thing is a gap in the depth, and on a dark table any thing is an island."""
    boxes = []
    for region in (~setting.measured, setting.measured & ~setting.level.any()):
        patches, _ = ndimage.label(ndimage.binary_opening(region, iterations=2))
        sizes, near = (
            np.bincount(patches.ravel(), own)
            for own in (None, (setting.within_reach & (setting.segments == 0)).ravel())
        )
        for label, box in enumerate(ndimage.find_objects(patches), 1):
            is_inside = min(box[0].start, box[1].start) > 0 and max(box[0].stop, box[1].stop) < GRID
            boxes += [box] * bool(
                is_inside and LEAST_GAP < sizes[label] < LARGE * GRID**2 and near[label] > sizes[label] / 4
            )
    return boxes[:MOST_BOXES]


def _close_up(sight: EncodedPicture) -> Outlines:
    """Ask whether one thing fills the photo. A box round several gives them all, but not as one convex shape."""
    logits, quality = sight.outline(torch.tensor([[(0.03, 0.03), (0.97, 0.97)]]), (TOP_LEFT, BOTTOM_RIGHT))
    is_one = [mask.mean() > 0.4 and mask.sum() > 0.9 * convex(mask).sum() for mask in (logits[0] > 0).numpy()]
    return Outlines(logits, quality * torch.from_numpy(np.array(is_one)))


def _spread_over(region: Flags) -> Iterator[Cell]:
    while (found := _innermost(region))[1] > LEAST_RADIUS:
        yield found[0]
        region = region & (_distances_from(found[0]) > max(3 * found[1], 2 * CLICK_RADIUS))


def _innermost(region: Flags) -> tuple[Cell, float]:
    distances = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    return divmod(int(distances.argmax()), GRID), float(distances.max())


def _distances_from(cell: Cell) -> np.ndarray:
    return np.hypot(np.arange(GRID)[:, None] - cell[0], np.arange(GRID) - cell[1])
