"""What depth says of a frame's setting, on SAM's grid: the table, the room beyond it, and where surfaces meet."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.special import expit

from groundcore.vision.clouds import backproject, window_normals
from groundcore.vision.rig import Rig
from groundcore.vision.segmentation.arrays import Flags, Floats, Indices, dot
from groundcore.vision.segmentation.pieces import opponent_colours
from groundcore.vision.segmentation.resolution import SmallView
from groundcore.vision.segmentation.sam import GRID
from groundcore.vision.segmentation.tabletop import main_regions, overhang_of
from groundcore.vision.table import THICKNESS, Plane, upright_axes
from groundcore.vision.view import resized

SPAN = 4  # cells between the two ends of a pair, which bridges the gap between outlines in colour and in depth
PAIRS = ((np.s_[..., :, :-SPAN], np.s_[..., :, SPAN:]), (np.s_[..., :-SPAN, :], np.s_[..., SPAN:, :]))
CONCAVE, CONCAVE_SOFTNESS = 0.25, 0.08  # the sine of the angle by which one end rises over the other's tangent plane
LEAST_TABLE = 0.02  # of the picture, for its outline to be believed
MARGIN = 0.1  # metres beyond the table's outline
REACH = 1.8  # times the usual depth of the work


class Earlier(NamedTuple):
    """What a stream's earlier frames have settled about this one's pixels."""

    objects: Flags
    background: Flags


@dataclass(frozen=True)
class SceneGeometry:
    """Points are right, away and up from the table."""

    colours: Floats
    segments: Indices  # the geometry's
    depth: Floats
    points: Floats
    normals: Floats
    table_depth: Floats  # at which each ray meets the table's plane
    level: Flags  # on that plane
    overhang: Floats  # beyond the table's outline; zero where that is unknown
    usual_depth: float
    cell: tuple[float, float]  # its height and width, at a depth of one
    known: Flags  # held by objects that need no finding
    searched: Flags  # background that has not changed since it was searched

    @classmethod
    def of(cls, frame: SmallView, table: Plane | None, segments: Indices, rig: Rig) -> SceneGeometry:
        axes, shape = upright_axes(table), (GRID, GRID)
        cloud, rays = (backproject(torch.from_numpy(own), frame.camera) for own in (frame.depth, frame.depth * 0 + 1))
        points, normals, rays = (
            resized(own.permute(1, 2, 0).numpy(), shape) @ axes.T.numpy()
            for own in (cloud, window_normals(cloud), rays)
        )
        depth, offset = resized(frame.depth, shape), table.offset if table else 0
        points[..., 2] += offset
        level = (depth > 0) & (np.abs(points[..., 2]) < THICKNESS * depth) & (normals[..., 2] > 0.7) & bool(table)
        surface = _nearest_table(level, (segments := resized(segments, shape)) > 0, depth)
        if surface.mean() > LEAST_TABLE:
            usual, table_depth = float(np.median(depth[surface])), offset / np.maximum(-rays[..., 2], 0.02)
            ground = np.where(depth[..., None] > 0, points, rays * table_depth[..., None])
            overhang = overhang_of(ground, surface, np.ones(shape, bool))
        else:
            usual = float(np.quantile(depth[depth > 0], 0.3)) if depth.any() else 1.0
            table_depth, overhang, level = np.full(shape, usual), np.zeros(shape), level & False
        cell = frame.depth.shape[0] / GRID / frame.camera.fy, frame.depth.shape[1] / GRID / frame.camera.fx
        if rig.is_bounded:  # the user knows better where the work is
            holds = rig.holds(resized(cloud.permute(1, 2, 0).numpy(), shape))
            overhang = np.where(depth > 0, np.where(holds, -1, 1), overhang)
            usual = float(np.quantile(depth[holds], 0.9)) if (holds & (depth > 0)).any() else usual
        colours = opponent_colours(resized(frame.rgb, shape).reshape(-1, 3)).reshape(*shape, 3)
        nowhere = np.zeros(shape, bool)
        return cls(
            colours, segments, depth, points, normals, table_depth, level, overhang, usual, cell, nowhere, nowhere
        )

    def without(self, earlier: Earlier, segments: Indices) -> SceneGeometry:
        known, searched, segments = (resized(own, self.depth.shape) for own in (*earlier, segments))
        return replace(self, known=ndimage.binary_dilation(known), searched=searched, segments=segments)

    @cached_property
    def measured(self) -> Flags:
        return self.depth > 0

    @cached_property
    def distance(self) -> Floats:
        """Where there is no reading, a thing is taken to lie on the table."""
        return np.where(self.measured, self.depth, self.table_depth)

    @cached_property
    def within_reach(self) -> Flags:
        near = (self.distance < REACH * self.usual_depth) & (self.overhang < MARGIN)
        return (near | (self.segments > 0)) & ~self.known

    @cached_property
    def seams(self) -> tuple[Floats, Floats]:
        """Return how surely one solid holds each pair of cells, and how surely a crease or a jump parts it."""
        joined, parted = [], []
        for one, other in PAIRS:
            one3, other3 = (*one, slice(None)), (*other, slice(None))
            chord = self.points[other3] - self.points[one3]
            rise = np.maximum(dot(self.normals[one3], chord), -dot(self.normals[other3], chord))
            convex = expit((CONCAVE - rise / np.sqrt(dot(chord, chord) + 1e-12)) / CONCAVE_SOFTNESS)
            known = self.measured[one] & self.measured[other]
            joined.append((convex * known * ~self.level[one] * ~self.level[other]).ravel())
            parted.append(((1 - convex) * known).ravel())
        return np.concatenate(joined).astype(np.float32), np.concatenate(parted).astype(np.float32)


def _nearest_table(level: Flags, raised: Flags, depth: Floats) -> Flags:
    """The other tables of a room have the same height. Stretches that only things divide are one table."""
    surface = main_regions(level)
    tables, _ = ndimage.label(ndimage.binary_dilation(surface | raised, iterations=2))
    nearness = np.bincount(tables.ravel(), (surface / np.maximum(depth, 0.1) ** 2).ravel())
    return surface & (nearness > 0.2 * nearness.max())[tables]
