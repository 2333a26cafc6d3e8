"""Pinhole intrinsics."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from groundcore.errors import WordgroundError, blaming

EXAMPLE = '{"fx": 525, "fy": 525, "cx": 319.5, "cy": 239.5, "depth_scale": 1000}'
MILLIMETRES = 1000.0
OFF_CENTRE = 0.1  # of a whole frame's side: no lens's principal point strays further
SENSOR_SHAPES = (1, 5 / 4, 4 / 3, 3 / 2, 16 / 10, 16 / 9)
LEAST_SENSOR = 128  # pixels
WIDEST = 8  # the picture's side over the focal length, which is a view of 152 degrees

Size = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Camera:
    """Focal lengths and principal point in pixels.

    `depth_scale` is the integer depth units in a metre, and by default millimetres. `size` is the width and height of
    the pictures that the figures are for.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float = None  # type: ignore[assignment]
    size: Size | None = field(default=None, repr=False, compare=False)
    states_unit: bool = field(default=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.depth_scale is None:
            vars(self).update(depth_scale=MILLIMETRES, states_unit=False)
        for name in ("fx", "fy", "cx", "cy", "depth_scale"):
            if (
                isinstance(value := getattr(self, name), bool)
                or not isinstance(value, Real)
                or not math.isfinite(value)
            ):
                raise WordgroundError(f"the camera's {name} must be a number, not {value!r}.")
            vars(self)[name] = float(value)
        if min(self.fx, self.fy, self.depth_scale) <= 0:
            raise WordgroundError("the camera's fx, fy and depth_scale must be above zero.")
        if self.depth_scale < 1:
            # RealSense gives the metres in a unit, and BOP the millimetres.
            meant = (1 if self.depth_scale < 0.01 else MILLIMETRES) / self.depth_scale
            raise WordgroundError(
                f"depth_scale counts the units in a metre: write {meant:.0f} in place of {self.depth_scale:g}."
            )

    @classmethod
    def of(cls, value: Any) -> Camera:
        """Accept a camera, a 3 x 3 matrix, or a mapping like camera.json or another tool's file."""
        from groundcore.vision.camera_files import camera_of

        return value if isinstance(value, Camera) else camera_of(value)

    @classmethod
    def read(cls, path: Path) -> Camera:
        from groundcore.vision.camera_files import read_settings

        with blaming(path):
            return cls.of(read_settings(path))

    @property
    def figures(self) -> tuple[float, ...]:
        return self.fx, self.fy, self.cx, self.cy, self.depth_scale

    def fitted_to(self, picture: Size, depth: Size) -> Camera:
        """Return the camera for the picture's own size, or say why these figures cannot be for it."""
        (width, height), shown = picture, "{} x {}".format(*picture)
        if max(width / self.fx, height / self.fy) > WIDEST:
            raise WordgroundError(
                f"the camera's fx of {self.fx:g} is not in pixels of a {shown} picture. If the figures are fractions "
                "of the picture, multiply fx and cx by its width, and fy and cy by its height."
            )
        size = self.size or next((own for own in (picture, depth) if self._is_centred(own)), None)
        if size is None and _is_whole_frame(picture):
            raise WordgroundError(
                f"the camera's centre, {self.cx:g}, {self.cy:g}, is for another resolution than {shown}. Add the "
                '"width" and "height" that it was calibrated at, or those of this picture if it is a crop.'
            )
        if size is None or size == picture:
            return self
        if not same_shape(size, picture):
            raise WordgroundError(
                f"the camera is for {size[0]} x {size[1]}, which has another shape than the picture's {shown}. "
                "Give the intrinsics of this resolution."
            )
        across, down = width / size[0], height / size[1]
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, size=picture)

    def _is_centred(self, size: Size) -> bool:
        return max(abs(self.cx / size[0] - 0.5), abs(self.cy / size[1] - 0.5)) < OFF_CENTRE


def same_shape(one: Size, other: Size) -> bool:
    return math.isclose(one[0] / one[1], other[0] / other[1], rel_tol=0.015)


def _is_whole_frame(size: Size) -> bool:
    """A crop's principal point may lie anywhere."""
    short, long = sorted(size)
    is_usual = any(math.isclose(long / short, shape, rel_tol=0.015) for shape in SENSOR_SHAPES)
    return is_usual and long >= LEAST_SENSOR and not (short % 2 or long % 2)
