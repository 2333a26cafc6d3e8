"""The parts of an object that depth alone misses."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from groundcore.vision.segmentation.arrays import Flags, Floats, Indices, thin_out
from groundcore.vision.segmentation.pieces import opponent_colours
from groundcore.vision.segmentation.resolution import SmallView
from groundcore.vision.segmentation.tabletop import MIN_PIXELS, Tabletop

SURROUNDED = 0.7  # the share of a hole's shore that one object must hold


def fill_holes(mask: NDArray[np.int32], top: Tabletop) -> NDArray[np.int32]:
    """Fill the glints and dark spots that have no depth, and the floors of bowls, which lie as low as the table."""
    frame = top.frame
    holes, owners = _enclosed(mask, frame.depth == 0)
    mask = mask + owners[holes]

    # The table seen through a handle or a ring is enclosed too, but has the table's colour.
    holes, owners = _enclosed(mask, mask == 0)
    owners[np.bincount(holes.ravel()) < MIN_PIXELS] = 0
    if owners.any():
        table = _chroma(frame, top.surface)
        for hole in np.flatnonzero(owners):
            inside = holes == hole
            colour = _chroma(frame, inside)
            if 2 * math.dist(colour, _chroma(frame, mask == owners[hole])) < math.dist(colour, table):
                mask[inside] = owners[hole]
    return mask


def _enclosed(mask: NDArray[np.int32], empty: Flags) -> tuple[Indices, NDArray[np.int32]]:
    """Label the empty regions, and give for each the larger object that surrounds it, or 0."""
    holes, count = ndimage.label(empty)
    areas = np.bincount(mask.ravel())
    shore = np.where(empty, 0, ndimage.maximum_filter(holes, 3))
    votes = np.zeros((count + 1, len(areas)), int)
    np.add.at(votes, (shore[shore > 0], mask[shore > 0]), 1)
    owners = votes.argmax(1).astype(np.int32)
    surrounded = votes.max(1) > SURROUNDED * votes.sum(1)
    return holes, owners * (surrounded & (np.bincount(holes.ravel()) < areas[owners]))


def _chroma(frame: SmallView, region: Flags) -> Floats:
    return np.median(opponent_colours(thin_out(frame.rgb[region], 300))[:, :2], axis=0)
