"""The one camera that takes every scene, where to put it, and what it gives."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.scenes.meshes import Floats, Indices
from datamodules.scenes.scene import Thing, Viewpoint
from groundcore.vision.camera import Camera

WIDTH, HEIGHT = 320, 240
CAMERA = Camera(fx=420, fy=420, cx=(WIDTH - 1) / 2, cy=(HEIGHT - 1) / 2)
MARGIN_PIXELS = 8


class Rendering(NamedTuple):
    """A picture, as `View` takes it. Depth is in metres, and 0 where a noisy sensor has no reading."""

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    mask: NDArray[np.uint8]
    camera: Camera = CAMERA


def frame(things: Iterable[Thing], degrees_down: float) -> Viewpoint:
    """The nearest viewpoint that looks down at this angle and sees everything whole."""
    sin, cos = np.sin(np.radians(degrees_down)), np.cos(np.radians(degrees_down))
    axes = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
    points = axes @ np.concatenate([thing.mesh.vertices for thing in things]).T
    slopes = np.array([(CAMERA.cx - MARGIN_PIXELS) / CAMERA.fx, (CAMERA.cy - MARGIN_PIXELS) / CAMERA.fy])
    # Slide each side of the field of view in until it touches a vertex; opposite sides meet at the camera.
    spread = np.outer(slopes, points[2])
    high, low = (points[:2] - spread).max(axis=1), (points[:2] + spread).min(axis=1)
    position = np.append((high + low) / 2, ((low - high) / (2 * slopes)).min())
    return Viewpoint(position @ axes, axes)


def lines_of_sight(viewpoint: Viewpoint, pixels: Indices) -> NDArray[np.float32]:
    """The direction of each pixel (numbered row by row), scaled so that a distance along it is a depth."""
    rows, columns = np.divmod(pixels, WIDTH)
    x, y = (columns - CAMERA.cx) / CAMERA.fx, (rows - CAMERA.cy) / CAMERA.fy
    return np.stack([right * x + down * y + forward for right, down, forward in viewpoint.axes.T], 1, dtype=np.float32)


def pixels_near(clouds: Iterable[Floats], viewpoint: Viewpoint, stride: int = 1) -> Indices:
    """Every `stride`th pixel in the box around each cloud of points. No other ray can meet what they outline."""
    in_a_box = np.zeros((HEIGHT, WIDTH), dtype=bool)
    for points in clouds:
        x, y, z = viewpoint.axes @ (points - viewpoint.position).T
        places = np.array([CAMERA.fx * x / z + CAMERA.cx, CAMERA.fy * y / z + CAMERA.cy]).clip(min=0)
        (left, top), (right, bottom) = places.min(axis=1).astype(int), places.max(axis=1).astype(int)
        in_a_box[top : bottom + 1, left : right + 1] = True
    rows, columns = in_a_box[::stride, ::stride].nonzero()
    return stride * (rows * WIDTH + columns)


def develop(light: Floats) -> NDArray[np.uint8]:
    """Turn linear light into an 8-bit picture. What is too bright is dimmed, since clipping turns orange yellow."""
    brightest = reduce(np.maximum, np.split(light, 3, axis=-1))
    return ((light / brightest.clip(min=1)).clip(min=0) ** (1 / 2.2) * 255 + 0.5).astype(np.uint8)
