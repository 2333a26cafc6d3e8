"""Smooth patches of surface, and what the seams between them look like."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from groundcore.vision.clouds import DEPTH_JUMP
from groundcore.vision.segmentation.arrays import Indices, dot
from groundcore.vision.segmentation.tabletop import Tabletop

MIN_CORE_PIXELS = 8
REACH = 6  # pixels: how far a patch grows from its core, and how wide a gap in the depth a seam may span
CONCAVE = math.radians(10)


class Patches(NamedTuple):
    """Each point's patch, from 0, and its anchor: the nearest point of that patch whose normal can be trusted."""

    labels: Indices
    anchors: Indices


class Seam(NamedTuple):
    """The border between two pieces, in pixels: all of it, the part where they touch, and the convex part of that."""

    length: float = 0
    touching: float = 0
    convex: float = 0

    def plus(self, other: Seam) -> Seam:
        return Seam(self.length + other.length, self.touching + other.touching, self.convex + other.convex)


def smooth_patches(top: Tabletop) -> Patches:
    """Cut the surface at every crease and jump, then give the pixels on the cuts to the nearest piece."""
    depth = top.sample(top.frame.depth)
    labels = top.sample(ndimage.label(top.paint(top.smooth))[0])
    labels[np.bincount(labels)[labels] < MIN_CORE_PIXELS] = 0
    anchors = np.arange(len(top))
    core, rest = np.flatnonzero(labels), np.flatnonzero(labels == 0)
    reach = REACH * np.median(depth) / top.frame.camera.fx
    distances, nearest = KDTree(top.points[core], balanced_tree=False).query(
        top.points[rest], distance_upper_bound=reach
    )
    reached = np.isfinite(distances)
    anchors[rest[reached]] = core[nearest[reached]]
    labels = labels[anchors]

    # What is left is too thin or too rough to have a core: handles, bars, cables.
    rough = top.sample(ndimage.label(top.paint(labels == 0), np.ones((3, 3)))[0])
    return Patches(np.unique(labels - rough, return_inverse=True)[1], anchors)


def measure_seams(top: Tabletop, patches: Patches) -> dict[tuple[int, int], Seam]:
    """Return the seam of each two patches that border on one another."""
    one, other = _neighbours(top)
    across = patches.labels[one] != patches.labels[other]
    one, other = one[across], other[across]

    depth = top.sample(top.frame.depth)
    gap = np.linalg.norm(top.pixels[one] - top.pixels[other], axis=1) - 1
    touching = np.abs(depth[one] - depth[other]) < depth[one] * (DEPTH_JUMP + gap / top.frame.camera.fx)

    # Over a convex edge, neither side rises above the other's tangent plane.
    start, end = patches.anchors[one], patches.anchors[other]
    chord = top.points[end] - top.points[start]
    rise = np.maximum(dot(top.normals[start], chord), -dot(top.normals[end], chord))
    convex = touching & (rise < math.sin(CONCAVE) * np.linalg.norm(chord, axis=1))

    ends = np.sort([patches.labels[one], patches.labels[other]], axis=0)
    _, first, pair = np.unique(ends[0] * len(top) + ends[1], return_index=True, return_inverse=True)
    tallies = np.stack([np.bincount(pair, kind) for kind in (None, touching, convex)], axis=1)
    return {(a, b): Seam(*tally) for (a, b), tally in zip(ends.T[first].tolist(), tallies.tolist(), strict=True)}


def _neighbours(top: Tabletop) -> tuple[Indices, Indices]:
    """Return the pairs of points that are side by side, or face each other over a few pixels without depth."""
    ones, others = [], []
    for lines, read in [(top.indices, top.frame.depth > 0), (top.indices.T, top.frame.depth.T > 0)]:
        run = lines[read]
        one, other = run[:-1], run[1:]
        both = (one >= 0) & (other >= 0)
        ones.append(one[both])
        others.append(other[both])
    one, other = np.concatenate(ones), np.concatenate(others)
    near = np.abs(top.pixels[one] - top.pixels[other]) @ [1, 1] <= REACH
    return one[near], other[near]
