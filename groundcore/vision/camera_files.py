"""Cameras as ROS, RealSense, Open3D, BOP and people write them, read through one table of names."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from groundcore.errors import WordgroundError
from groundcore.vision import rig
from groundcore.vision.camera import EXAMPLE, MILLIMETRES, Camera

# Each setting, and what other tools call it. Case is ignored.
NAMES = {
    "fx": (),
    "fy": (),
    "cx": ("ppx", "x_offset"),
    "cy": ("ppy", "y_offset"),
    "matrix": ("k", "cam_k", "camera_matrix", "intrinsic_matrix", "intrinsics", "intrinsic"),
    "width": ("image_width", "img_width"),
    "height": ("image_height", "img_height"),
    "depth_scale": ("factor_depth", "depth_factor", "depthmapfactor"),  # units in a metre
    "depth_units": ("depth_unit",),  # metres in a unit, or its name
}
SECTIONS = ("color", "colour", "rgb", "color_intrinsics", "intrinsics", "intrinsic", "camera", "camera_info")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
FILES = [
    f"{stem}.{suffix}"
    for stem in (
        *("camera", "camera_info", "camera_intrinsic", "camera_intrinsics", "camera-intrinsics", "camera_params"),
        *("intrinsics", "intrinsic", "scene_camera", "cam_K", "K"),
    )
    for suffix in ("json", "yaml", "yml", "txt", "npy")
]
MAX_BYTES = 20_000_000

_SETTING = {other: name for name, others in NAMES.items() for other in (name, *others)}
_ABOUT_UNIT = re.compile(r"depth.*(scale|unit|factor)|(scale|unit|factor).*depth|^(scale|units?)$")


def read_settings(path: Path, frame: int | None = None) -> Mapping[str, Any]:
    """Return a camera file's content. BOP's holds a camera for each `frame`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is too large")
        if path.suffix == ".npy":
            content = np.load(path).tolist()
        elif path.suffix == ".json":
            content = json.loads(path.read_bytes())
        else:  # `ros2 topic echo` ends with a line of dashes
            content = next(yaml.safe_load_all(path.read_bytes()), None)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise WordgroundError(f"cannot be read ({' '.join(str(error).split())}). Write it like {EXAMPLE}") from error
    if not isinstance(content, Mapping):
        return {"matrix": content.replace(",", " ").split() if isinstance(content, str) else content}
    if not content or not all(str(key).isdecimal() for key in content):
        return content
    frames = {int(key): own for key, own in content.items()}
    if not isinstance(own := frames.get(min(frames) if frame is None else frame), Mapping):
        raise WordgroundError(f"it has no camera for frame {frame}. Add one, or write it like {EXAMPLE}")
    return own


def settings_of(written: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the settings by their own names. Other keys are passed over, unless they look like slips."""
    given, settings = {str(key).lower(): value for key, value in written.items()}, dict[str, Any]()
    known = [*_SETTING, *rig.KEYS]
    for key, value in given.items():
        if key in SECTIONS and isinstance(value, Mapping) and "data" not in value:
            settings = settings_of(value) | settings
        elif key in known:
            settings[_SETTING.get(key, key)] = value
        elif meant := ["depth_scale"] * bool(_ABOUT_UNIT.search(key)) or get_close_matches(
            key, [*NAMES, *rig.KEYS], 1, 0.82
        ):
            raise WordgroundError(f"the camera has no setting {key!r}. Write {meant[0]!r}, or remove it.")
    scale = settings.get("depth_scale")
    if "depth_units" in settings:
        settings["depth_scale"] = _scale_from_unit(settings.pop("depth_units"), scale)
    elif isinstance(scale, int | float) and scale > 0 and ("cam_k" in given or scale < 0.01):
        # BOP gives the millimetres in a unit, and RealSense the metres.
        settings["depth_scale"] = (MILLIMETRES if scale >= 0.01 else 1) / scale if scale <= 10 else scale
    if "matrix" in settings:
        settings = _from_matrix(settings.pop("matrix")) | settings
    return settings


def camera_of(value: Any) -> Camera:
    settings = settings_of(value if isinstance(value, Mapping) else {"matrix": value})
    if missing := [name for name in ("fx", "fy", "cx", "cy") if name not in settings]:
        raise WordgroundError(f"the camera lacks {', '.join(missing)}. Write it like {EXAMPLE}")
    camera = [settings.get(name) for name in ("fx", "fy", "cx", "cy", "depth_scale")]
    return Camera(*camera, size=_size(settings))  # type: ignore[arg-type, misc]


def _size(settings: Mapping[str, Any]) -> tuple[int, int] | None:
    """Given one side alone, the other is in the same proportion to the principal point."""
    sides = rig.numbers_in([settings[name] for name in ("width", "height") if name in settings])
    if len(sides) != len(settings.keys() & {"width", "height"}) or (sides < 1).any():
        raise WordgroundError("the camera's width and height must be numbers of pixels.")
    return (round(sides[0]), round(sides[1])) if len(sides) == 2 else None


def _from_matrix(value: Any) -> dict[str, float]:
    numbers = rig.numbers_in(value)
    if len(numbers) in (9, 12, 16):
        matrix = numbers.reshape(-1, 3 if len(numbers) == 9 else 4)[:3, :3]
        for (fx, _, cx), (_, fy, cy), last in (matrix.tolist(), matrix.T.tolist()):  # Open3D writes it by columns
            if last == [0, 0, 1]:
                return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    raise WordgroundError(f"the camera must be the matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] or {EXAMPLE}")


def _scale_from_unit(unit: Any, scale: Any) -> float:
    metres = UNITS.get(unit) if isinstance(unit, str) else unit
    if isinstance(metres, bool) or not isinstance(metres, int | float) or not 0 < metres <= 1:
        raise WordgroundError(f'depth_units must be the metres in a unit, such as 0.001 or "mm", not {unit!r}.')
    if scale is not None and not (
        isinstance(scale, int | float) and np.isclose([scale * metres, scale / metres], 1).any()
    ):
        raise WordgroundError(f"depth_units of {unit} and depth_scale of {scale} disagree. Keep the right one.")
    return 1 / metres
