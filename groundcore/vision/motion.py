"""How the camera has moved between two frames, and which pixels show something else than before."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import DEPTH_JUMP, backproject, window_normals
from groundcore.vision.view import View

SIDE = 160  # cells across
SAMPLE = 2500
REACHES = (0.12, 0.08, 0.06, 0.04, 0.03, 0.02, 0.02, 0.01, 0.01, 0.01)  # metres, within which points are paired
SHADE_WEIGHT = 0.1  # metres for a difference from black to white; a bare table's depth cannot show a slide along it
LEAST_OVERLAP = 0.5
RECOLOURED = 0.14  # of the range of a channel, beyond what a neighbouring cell or the exposure explains

Array = NDArray[np.float64]


class Glance(NamedTuple):
    """A small copy of a frame. A photo is taken as a flat wall, a metre away."""

    step: int
    camera: Camera
    colours: Array
    points: Array
    normals: Array
    measured: NDArray[np.bool_]

    @classmethod
    def of(cls, view: View) -> Glance:
        height, width = view.rgb.shape[:2]
        step, camera = max(1, round(width / SIDE)), view.camera or Camera(width, width, width / 2, height / 2)
        small = Camera(camera.fx / step, camera.fy / step, camera.cx / step, camera.cy / step)
        colours = ndimage.gaussian_filter(view.rgb[::step, ::step] / 255, (0.7, 0.7, 0))
        depth = np.ones(colours.shape[:2], np.float32) if view.depth is None else view.depth[::step, ::step]
        nearest = ndimage.distance_transform_edt(depth == 0, return_distances=False, return_indices=True)
        cloud = backproject(torch.from_numpy(depth[*nearest]), small)
        points, normals = (own.permute(1, 2, 0).double().numpy() for own in (cloud, window_normals(cloud)))
        return cls(step, small, colours, points, normals, depth > 0)

    def cells_of(self, points: Array) -> tuple[tuple[np.ndarray, np.ndarray], NDArray[np.bool_]]:
        """Return the cell that shows each point's direction, and whether there is one."""
        depth, (height, width) = points[..., 2].clip(min=1e-3), self.measured.shape
        rows = np.rint(points[..., 1] / depth * self.camera.fy + self.camera.cy).astype(int)
        columns = np.rint(points[..., 0] / depth * self.camera.fx + self.camera.cx).astype(int)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return (rows.clip(0, height - 1), columns.clip(0, width - 1)), inside


class Comparison(NamedTuple):
    """For each cell of the later frame."""

    cells: tuple[np.ndarray, np.ndarray]  # of the earlier one
    inside: NDArray[np.bool_]  # it was in view
    same: NDArray[np.bool_]  # it shows the same surface
    changed: NDArray[np.bool_]  # something has come, gone or turned there


def moved(motion: Array, points: Array) -> Array:
    return points @ motion[:3, :3].T + motion[:3, 3]


def align(later: Glance, earlier: Glance, guess: Array) -> Array | None:
    """Return the rigid motion that takes the later frame's points to the earlier one's, or None if none fits.

    Each Gauss-Newton step lessens the points' distances to the earlier surface, and their differences in shade.
    """
    if later.camera != earlier.camera or later.measured.shape != earlier.measured.shape:
        return None
    chosen = np.flatnonzero(later.measured)
    chosen = chosen[:: max(1, len(chosen) // SAMPLE) | 1]
    own, motion, overlap = later.points.reshape(-1, 3)[chosen], guess, 0.0
    shades = [ndimage.gaussian_filter(one.colours.mean(2) - one.colours.mean(), 1.5) for one in (later, earlier)]
    down, across = np.gradient(np.pad(shades[1], 1, "edge"))
    for reach in REACHES:
        points = moved(motion, own)
        cells, inside = earlier.cells_of(points)
        offsets, normals, (x, y, z) = points - earlier.points[cells], earlier.normals[cells], points.T
        paired = inside & earlier.measured[cells] & (np.abs(offsets[:, 2]) < 3 * reach * np.maximum(z, 1))
        right, below = (
            slope[1:-1, 1:-1][cells] * focal / z
            for slope, focal in ((across, earlier.camera.fx), (down, earlier.camera.fy))
        )
        slopes = SHADE_WEIGHT * np.stack([right, below, -(right * x + below * y) / z], axis=1)
        errors = np.r_[(offsets * normals).sum(1), SHADE_WEIGHT * (shades[1][cells] - shades[0].ravel()[chosen])]
        directions = np.r_[normals, slopes]
        jacobian = np.c_[np.cross(np.r_[points, points], directions), directions]
        weights = np.tile(paired / np.maximum(z, 0.5) ** 2, 2) / (1 + (3 * errors / reach) ** 2)
        step = np.linalg.solve((jacobian.T * weights) @ jacobian + 1e-3 * np.eye(6), -(jacobian.T * weights) @ errors)
        update = np.eye(4)
        update[:3, :3], update[:3, 3] = Rotation.from_rotvec(step[:3]).as_matrix(), step[3:]
        motion = update @ motion
        overlap = float((paired & (np.abs(errors[: len(z)]) < reach * np.maximum(z, 1))).mean())
    return motion if overlap > LEAST_OVERLAP else None


def compare(later: Glance, earlier: Glance, motion: Array) -> Comparison:
    """What was out of view has not changed, and neither has what lies within a cell of an edge."""
    points = moved(motion, later.points)
    cells, inside = earlier.cells_of(points)
    depth, slack = points[..., 2], DEPTH_JUMP * points[..., 2]
    nearest, furthest = (
        own(earlier.points[..., 2], 3)[cells] for own in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    shifted = later.measured & earlier.measured[cells] & ((depth < nearest - slack) | (depth > furthest + slack))
    colours = later.colours * np.median(earlier.colours[cells].sum(2) + 0.01) / np.median(later.colours.sum(2) + 0.01)
    darkest, lightest = (
        own(earlier.colours, (3, 3, 1))[cells] for own in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    changed = inside & (shifted | (np.maximum(darkest - colours, colours - lightest).max(2) > RECOLOURED))
    return Comparison(cells, inside, inside & ~shifted, ndimage.binary_opening(changed, np.ones((2, 2))))
