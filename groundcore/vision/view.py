"""One picture in memory. Files and a camera's arrays both pass through these checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from groundcore.errors import WordgroundError
from groundcore.vision.camera import EXAMPLE, Camera, same_shape
from groundcore.vision.camera_files import settings_of
from groundcore.vision.rig import KEYS, Rig

MAX_PIXELS = 50_000_000
MAX_OBJECTS = 200
MAX_ID = 2**31 - 1
MAX_SLIVERS = 10
NO_READING = 65535
PLAUSIBLE_METRES = (0.05, 30.0)


class View:
    """A picture, with its depth and mask where there are any.

    Args:
        rgb: height x width x 3 or 4 (with alpha), or grey; 8-bit, 16-bit, or floats from 0 to 1.
        depth: aligned to `rgb`, at any resolution; integers in the camera's units or floats in metres.
            0, 65535 and NaN are no reading.
        camera: a `Camera`, a mapping like camera.json, or a 3 x 3 matrix (then integer depth is millimetres).
            A mapping may also give the `speaker`, the `listener`, the `pose` and the `workspace`.
        mask: 0 is background, and each other value one object.
        bgr: the channels are in OpenCV's order.
    """

    def __init__(
        self,
        rgb: ArrayLike,
        depth: ArrayLike | None = None,
        camera: Any = None,
        mask: ArrayLike | None = None,
        *,
        bgr: bool = False,
    ) -> None:
        self.rgb, self.opaque = _colour(np.asarray(rgb), bgr)
        settings = settings_of(camera) if isinstance(camera, Mapping) else None
        self.rig = Rig.of(settings)
        only_rig = settings and settings.keys() <= set(KEYS) and depth is None
        self.camera = None if camera is None or only_rig else Camera.of(camera)
        self.mask = None if mask is None else _labels(self._aligned("mask", mask))
        self.depth: NDArray[np.float32] | None = None
        self.unit_is_assumed = False
        if depth is not None:
            self._take_depth(np.asarray(depth))

    def _take_depth(self, depth: NDArray[Any]) -> None:
        self.depth = _metres(self._aligned("depth", depth), self.camera)
        if self.depth is None and self.mask is None:
            raise WordgroundError("the depth has no readings at all. Check the camera, or leave the depth out.")
        assert self.camera
        self.camera = self.camera.fitted_to(_sides(self.rgb), _sides(depth))
        self.unit_is_assumed = depth.dtype.kind != "f" and not self.camera.states_unit

    def __repr__(self) -> str:
        extras = "".join(f", {name}" for name in ("depth", "mask") if getattr(self, name) is not None)
        return f"View({_size(self.rgb)}{extras})"

    def _aligned(self, name: str, values: ArrayLike) -> NDArray[Any]:
        array = np.asarray(values)
        if (
            array.ndim < 2
            or not array.size
            or array.shape[2:] not in [(), (1,), (3,), (4,)]
            or array.dtype.kind not in "buif"
        ):
            raise WordgroundError(f"the {name} must be a height x width array of numbers, not of shape {array.shape}.")
        if name == "depth" and array.shape[:2] != self.rgb.shape[:2] and same_shape(_sides(array), _sides(self.rgb)):
            array = resized(array, self.rgb.shape)
        if array.shape[:2] != self.rgb.shape[:2]:
            raise WordgroundError(
                f"the {name} is {_size(array)} but the picture is {_size(self.rgb)}. Align it to the colour picture."
            )
        return array[..., 0] if array.shape[2:] == (1,) else array


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise WordgroundError(
            f"the picture is {width} x {height}; it must have between 1 and {MAX_PIXELS:,} pixels. Resize it."
        )


def resized(picture: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Take the nearest pixel, so that no label or distance is blended."""
    rows, columns = (
        ((np.arange(shape[axis]) + 0.5) * picture.shape[axis] / shape[axis]).astype(int) for axis in (0, 1)
    )
    return picture[rows][:, columns]


def _sides(array: NDArray[Any]) -> tuple[int, int]:
    return array.shape[1], array.shape[0]


def _size(array: NDArray[Any]) -> str:
    return f"{array.shape[1]} x {array.shape[0]}"


def _colour(pixels: NDArray[Any], bgr: bool) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
    """Return 8-bit RGB, and which pixels are opaque if some are not."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise WordgroundError(f"the picture must be height x width x 3, not of shape {pixels.shape}.")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    elif pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = (pixels * 255).round().astype(np.uint8)
    elif pixels.dtype != np.uint8:
        raise WordgroundError(f"the picture must be uint8, uint16 or floats from 0 to 1, not these {pixels.dtype}.")
    opaque = pixels[..., 3] > 127 if pixels.shape[2] == 4 else None
    channels = [0, 0, 0] if pixels.shape[2] == 1 else [2, 1, 0] if bgr else [0, 1, 2]
    return pixels.take(channels, axis=2), None if opaque is None or opaque.all() else opaque


def _metres(depth: NDArray[Any], camera: Camera | None) -> NDArray[np.float32] | None:
    if camera is None:
        raise WordgroundError(f"depth needs a camera. Pass camera=, or write a camera.json beside it like {EXAMPLE}")
    if depth.ndim == 3 or depth.dtype.itemsize == 1:
        raise WordgroundError("the depth is 8-bit or coloured, so it holds no distances. Save the raw 16-bit depth.")
    is_float = depth.dtype.kind == "f"
    metres = depth.astype(np.float32) / np.float32(1 if is_float else camera.depth_scale)
    read = np.isfinite(metres) & (metres > 0) & (depth != NO_READING) & ~np.isclose(metres, NO_READING / 1000)
    if not read.any():
        return None
    median = float(np.median(metres[read][::7]))
    if not PLAUSIBLE_METRES[0] <= median <= PLAUSIBLE_METRES[1]:
        advice = (
            "Float depth must be in metres; pass millimetres as integers"
            if is_float
            else "Set depth_scale to its units a metre: 1000 for millimetres"
        )
        raise WordgroundError(f"the depth puts the scene {median:g} m away. {advice}.")
    return np.where(read, metres, np.float32(0))


def _labels(mask: NDArray[Any]) -> NDArray[np.int32]:
    if not 0 <= float(mask.min()) <= float(mask.max()) <= MAX_ID or (
        mask.dtype.kind == "f" and (mask != mask.round()).any()
    ):
        raise WordgroundError("the mask must hold whole numbers: 0 for background, and one value an object.")
    labels = mask.astype(np.int32)
    if labels.ndim == 3:
        labels = _colour_labels(labels)
    if (count := np.count_nonzero(np.unique(labels))) > MAX_OBJECTS:
        raise WordgroundError(
            f"the mask has {count} objects, and the limit is {MAX_OBJECTS}. Save it as PNG, with hard edges."
        )
    if count > MAX_SLIVERS and count - _solid_count(labels) > max(MAX_SLIVERS, count / 2):
        raise WordgroundError(
            "the mask has soft edges, and each shade in them would count as an object. Save it as PNG, with hard edges."
        )
    return labels


def _solid_count(labels: NDArray[np.int32]) -> int:
    """Count the objects that somewhere fill two by two pixels."""
    corner = labels[:-1, :-1]
    solid = (corner == labels[1:, :-1]) & (corner == labels[:-1, 1:]) & (corner == labels[1:, 1:])
    return int(np.count_nonzero(np.unique(corner[solid])))


def _colour_labels(mask: NDArray[np.int32]) -> NDArray[np.int32]:
    """Grey keeps its values; other colours are numbered from 1 in the order of their RGB codes."""
    rgb = mask[..., :3] * (mask[..., 3:] > 0) if mask.shape[2] == 4 else mask
    if (rgb == rgb[..., :1]).all():
        return rgb[..., 0].copy()
    codes = rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2]
    return np.searchsorted(np.union1d(codes, [0]), codes).astype(np.int32)
