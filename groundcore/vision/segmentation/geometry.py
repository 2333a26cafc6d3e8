"""Segmenting by depth, with a little colour."""

import numpy as np
from numpy.typing import NDArray

from groundcore.vision.segmentation.grouping import group_patches
from groundcore.vision.segmentation.holes import fill_holes
from groundcore.vision.segmentation.patches import smooth_patches
from groundcore.vision.segmentation.resolution import SmallView
from groundcore.vision.segmentation.tabletop import find_tabletop
from groundcore.vision.segmentation.two_tone import split_two_tone
from groundcore.vision.table import Plane
from groundcore.vision.view import MAX_OBJECTS


def segment_by_geometry(frame: SmallView, table: Plane | None) -> NDArray[np.int32]:
    """Return a mask of the frame's size, with a number for each thing that rises from the table."""
    tabletop = table and find_tabletop(frame, table)
    if not tabletop:
        return np.zeros(frame.depth.shape, np.int32)
    objects = [part for piece in group_patches(tabletop, smooth_patches(tabletop)) for part in split_two_tone(piece)]
    numbers = np.zeros(len(tabletop), np.int32)
    for number, piece in enumerate(sorted(objects, key=len, reverse=True)[:MAX_OBJECTS], 1):
        numbers[piece.members] = number
    return fill_holes(tabletop.paint(numbers), tabletop)
