"""What rises above the table, less the room around it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import ConvexHull
from torch import Tensor

from groundcore.vision.clouds import DEPTH_JUMP, backproject, window_normals
from groundcore.vision.segmentation.arrays import Flags, Floats, Indices, dot, thin_out
from groundcore.vision.segmentation.resolution import SmallView
from groundcore.vision.table import THICKNESS, Plane, find_flats, upright_axes

# Lengths are in metres.
MIN_CLEARANCE = 0.003  # above the table, however exact the depth
MAX_HEIGHT = 0.8
MAX_OVERHANG = 0.25
MAX_DISTANCE = 8.0
EDGE_MARGIN = 0.02  # how well the table's edge is known
MIN_WALL_WIDTH = 0.55
MIN_PIXELS = 20
CREASE = math.radians(20)  # between the normals on either side of a pixel


@dataclass(frozen=True)
class Tabletop:
    """The points above the table, a row each, in its upright frame: right, away, and height above it."""

    frame: SmallView
    surface: Flags  # the pixels of the table itself
    pixels: Indices  # row and column
    points: Floats
    normals: Floats
    noise: Floats  # the height that the sensor's error could explain

    def __len__(self) -> int:
        return len(self.pixels)

    def sample(self, picture: np.ndarray, members: Indices | slice = slice(None)) -> np.ndarray:
        """Return the picture's values at these points."""
        return picture[self.pixels[members, 0], self.pixels[members, 1]]

    def paint(self, values: np.ndarray, background: int = 0) -> np.ndarray:
        """Return a picture with one value at each point."""
        picture = np.full(self.frame.depth.shape, background, values.dtype)
        picture[self.pixels[:, 0], self.pixels[:, 1]] = values
        return picture

    @cached_property
    def indices(self) -> Indices:
        """A picture of each point's row in these arrays, and -1 elsewhere."""
        return self.paint(np.arange(len(self)), -1)

    @cached_property
    def smooth(self) -> Flags:
        """Which points lie on neither a crease, nor a jump in depth, nor an outline."""
        depth, padded = self.sample(self.frame.depth), np.pad(self.indices, 1, constant_values=-1)
        smooth = np.ones(len(self), bool)
        for before, after in [(padded[1:-1, :-2], padded[1:-1, 2:]), (padded[:-2, 1:-1], padded[2:, 1:-1])]:
            one, other = self.sample(before), self.sample(after)
            smooth &= (one >= 0) & (other >= 0) & (dot(self.normals[one], self.normals[other]) > math.cos(CREASE))
            smooth &= np.maximum(np.abs(depth[one] - depth), np.abs(depth[other] - depth)) < DEPTH_JUMP * depth
        return smooth


def find_tabletop(frame: SmallView, table: Plane) -> Tabletop | None:
    """Return None if too little of the table shows, or nothing is on it."""
    cloud = backproject(torch.from_numpy(frame.depth), frame.camera)
    axes = upright_axes(table)
    points, normals = ((vectors.permute(1, 2, 0) @ axes.T).numpy() for vectors in (cloud, window_normals(cloud)))
    height = points[..., 2]
    height += table.offset

    surface = main_regions((np.abs(height) < THICKNESS * frame.depth) & (normals[..., 2] > 0.7))
    if surface.sum() < MIN_PIXELS:
        return None
    height -= _warp(height, surface, frame.depth)
    # Four standard deviations of an error that grows with distance. The median ignores the feet of the objects.
    noise = 4 * 1.48 * np.median(np.abs(height[surface]) / frame.depth[surface]) * frame.depth

    above = (
        (frame.depth > 0)
        & (height > np.maximum(noise, MIN_CLEARANCE))
        & (height < MAX_HEIGHT)
        & (frame.depth < MAX_DISTANCE)
    )
    overhang = overhang_of(points, surface, above)
    upright_at_edge = above & (overhang > -2 * EDGE_MARGIN) & (np.abs(normals[..., 2]) < 0.4)
    above &= overhang < MAX_OVERHANG
    for wall in _walls(cloud, table, upright_at_edge, surface):
        above &= wall.height(cloud).numpy() > 2 * THICKNESS * frame.depth
    above = _without_specks(above)
    if above.any():
        above[above.copy()] = _in_piles_on_table(points[above], overhang[above])
    if above.sum() < MIN_PIXELS:
        return None
    return Tabletop(frame, surface, np.argwhere(above), points[above], normals[above], noise[above])


def main_regions(level: Flags) -> Flags:
    """Drop the scraps of other furniture, and of walls, that happen to lie at the table's height."""
    regions, _ = ndimage.label(ndimage.minimum_filter(level, 3))
    sizes = np.bincount(regions.ravel())
    sizes[0] = 0
    return (sizes > 0.02 * sizes.max())[regions]


def _without_specks(above: Flags) -> Flags:
    regions, _ = ndimage.label(above, np.ones((3, 3)))
    return above & (np.bincount(regions.ravel()) >= MIN_PIXELS / 4)[regions]


def _warp(height: Floats, surface: Flags, depth: Floats) -> Floats:
    """Depth cameras bend a plane by millimetres towards the picture's corners. Fit that with a bi-quadratic."""
    down, across = (np.vander(np.linspace(-1, 1, size), 3) for size in height.shape)
    rows, columns = thin_out(np.argwhere(surface), 2000).T
    terms = (down[rows, :, None] * across[columns, None, :]).reshape(len(rows), -1)
    # The ridge keeps the fit flat where no table is seen.
    weights = np.linalg.solve(terms.T @ terms + 0.1 * np.eye(9), terms.T @ height[rows, columns])
    return np.clip(down @ weights.reshape(3, 3) @ across.T, -THICKNESS * depth, THICKNESS * depth)


def overhang_of(points: Floats, surface: Flags, wanted: Flags) -> Floats:
    """Return how far each wanted point lies beyond the table's convex outline; negative over the table."""
    rim = surface & ~ndimage.minimum_filter(surface, 3, mode="constant")
    hull = ConvexHull(points[rim][:, :2], qhull_options="QJ")
    # Where the outline runs along the picture's border, the table goes on.
    ends = np.argwhere(rim)[hull.simplices] / surface.shape
    along_border = ((ends < 0.05).all(1) | (ends > 0.95).all(1)).any(1)
    sides = hull.equations[~along_border].astype(np.float32)
    overhang = np.zeros(surface.shape, np.float32)
    overhang[wanted] = (sides[:, :2] @ points[wanted][:, :2].T + sides[:, 2:]).max(0, initial=-1)
    return overhang


def _walls(cloud: Tensor, table: Plane, candidates: Flags, surface: Flags) -> list[Plane]:
    """A wall is upright and wider than an object, and the table does not go on behind it."""
    return [
        flat.plane
        for flat in find_flats(cloud, torch.from_numpy(candidates))
        if (flat.plane.normal @ table.normal).abs() < 0.2
        and flat.sides()[1] > MIN_WALL_WIDTH
        and np.mean(flat.plane.height(cloud).numpy()[surface] < -2 * EDGE_MARGIN) < 0.01
    ]


def _in_piles_on_table(points: Floats, overhang: Floats) -> Flags:
    """A pile may hide the table's edge or jut out over it. What stands wholly beside the table is furniture."""
    cells = tuple(((points[:, :2] - points[:, :2].min(0)) / EDGE_MARGIN).astype(int).T)
    occupied = np.zeros([axis.max() + 1 for axis in cells], bool)
    occupied[cells] = True
    piles = ndimage.label(occupied, np.ones((3, 3)))[0][cells]
    over_table = overhang < -EDGE_MARGIN
    return over_table | (np.bincount(piles, over_table) > 0.2 * np.bincount(piles))[piles]
