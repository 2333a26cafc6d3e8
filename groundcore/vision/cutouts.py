"""The objects in a view, each cut out with its pixels and points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject, without_strays
from groundcore.vision.table import Plane, find_table, quarter_turns
from groundcore.vision.view import View

BLACK = 8  # leaves room for JPEG's ripples
USUAL_WHITE = 0.85
MIN_POINTS = 10
LARGEST_CLOUD = 400  # pixels a side; larger crops are thinned
LARGEST_SURROUNDINGS = 672
SURROUNDINGS = 0.12  # of an object's longer side, all round it


@dataclass
class Cutout:
    """One object's bounding box of a view."""

    id: int
    box: tuple[int, int, int, int]  # x0, y0, x1, y1; the ends are exclusive
    rgb: UInt8[np.ndarray, "height width 3"]
    inside: Bool[np.ndarray, "height width"]
    points: Float[Tensor, "3 rows columns"]  # zero outside the object and where there is no reading
    table: Plane | None
    camera: Camera | None
    surroundings: UInt8[np.ndarray, "side side 3"]  # a square of the picture about the object
    white: float  # how bright white is in this picture, from 0 to 1

    def in_square(self) -> tuple[Image.Image, Image.Image]:
        """Return the surroundings, and which of their pixels are the object's, the right way up."""
        x0, y0, x1, y1 = _square_about(self.box)
        left, top = x0 - self.box[0], y0 - self.box[1]
        inside = Image.fromarray(self.inside).convert("L").crop((left, top, left + x1 - x0, top + y1 - y0))
        angle = 90 * quarter_turns(self.table)
        return Image.fromarray(self.surroundings).rotate(angle), inside.rotate(angle)

    @cached_property
    def measured(self) -> Bool[Tensor, "rows columns"]:
        return self.points[2] > 0

    @cached_property
    def has_depth(self) -> bool:
        return int(self.measured.sum()) >= MIN_POINTS

    @cached_property
    def cloud(self) -> Float[Tensor, "3 point"]:
        return self.of_points(self.points)

    @cached_property
    def body(self) -> Float[Tensor, "3 point"]:
        """Return the points that say where the object is.

        Glass and black plastic give no depth, so their silhouette is put where its nearest ray meets the table.
        """
        if self.has_depth:
            return without_strays(self.cloud)
        if self.camera is None or self.table is None:
            return torch.full((3, 1), torch.nan)
        camera, (rows, columns) = self.camera, torch.from_numpy(np.argwhere(self.inside) + self.box[1::-1]).float().T
        rays = torch.stack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, torch.ones_like(rows)])
        descent = -(self.table.normal @ rays).min()
        return rays * (self.table.offset / descent if descent > 0 else torch.nan)

    def of_points(self, planes: Float[Tensor, "3 rows columns"]) -> Float[Tensor, "3 point"]:
        return planes.flatten(1).index_select(1, self._pixels)

    @cached_property
    def _pixels(self) -> Tensor:
        return self.measured.flatten().nonzero()[:, 0]


def cutouts_of(view: View, mask: NDArray[np.int32]) -> list[Cutout]:
    points, table = None, None
    if view.depth is not None and view.camera is not None:
        points = backproject(torch.from_numpy(view.depth), view.camera)
        table = find_table(points, torch.from_numpy(mask == 0), view.rig.up)
    cutouts, white = [], _white(view, mask)
    for label in np.unique(mask[mask > 0]).tolist():
        inside = mask == label
        rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
        x0, y0, x1, y1 = int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
        inside = inside[y0:y1, x0:x1].copy()
        step = math.ceil(max(inside.shape) / LARGEST_CLOUD)
        own = (
            torch.zeros(3, 1, 1)
            if points is None
            else points[:, y0:y1:step, x0:x1:step] * torch.from_numpy(inside[::step, ::step])
        )
        box, rgb = (x0, y0, x1, y1), view.rgb[y0:y1, x0:x1].copy()
        cutouts.append(Cutout(label, box, rgb, inside, own, table, view.camera, _surroundings(view, box), white))
    return cutouts


def _white(view: View, mask: NDArray[np.int32]) -> float:
    """Take the palest fifth of the picture as white. A cut-out says nothing of the light."""
    pixels = view.rgb[::4, ::4]
    if view.opaque is not None or not (pixels[mask[::4, ::4] == 0] > BLACK).any():
        return USUAL_WHITE
    paleness = pixels.min(-1)
    return float(pixels[paleness >= np.quantile(paleness, 0.8)].mean()) / 255


def _square_about(box: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    x0, y0, x1, y1 = box
    side = round(max(x1 - x0, y1 - y0) * (1 + 2 * SURROUNDINGS))
    left, top = (x0 + x1 - side) // 2, (y0 + y1 - side) // 2
    return left, top, left + side, top + side


def _surroundings(view: View, box: tuple[int, int, int, int]) -> NDArray[np.uint8]:
    """Beyond the picture, its edge goes on."""
    x0, y0, x1, y1 = _square_about(box)
    step = max(1, (x1 - x0) // LARGEST_SURROUNDINGS)
    return view.rgb.take(range(y0, y1, step), 0, mode="clip").take(range(x0, x1, step), 1, mode="clip")
