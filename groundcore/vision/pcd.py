"""Organised point clouds in PCL's .pcd format, read as pictures."""

import io
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera
from groundcore.vision.view import PLAUSIBLE_METRES, View, check_size

MAX_HEADER_BYTES = 65_536
MAX_POINT_BYTES = 256
MAX_MISFIT = 0.01  # of the picture's longer side; leaves room for mild lens distortion

AS_RECORDED = "Save the cloud as the camera gave it, with no filter or transform"


def read_pcd(path: Path) -> View:
    """Return the cloud's colour and depth, with the pinhole camera that best explains its points."""
    from pypcd4 import MetaData, PointCloud  # slow to import, and most runs read no cloud

    try:
        with path.open("rb") as file:
            header = MetaData.parse_header(_header_lines(file))
            _check_header(header)
            if header.data.value == "ascii":  # the library takes only single spaces
                points = np.loadtxt(file, header.build_dtype())
            else:
                tidied: Any = io.BytesIO(header.compose_header().encode() + file.read())
                points = PointCloud.from_fileobj(tidied).pc_data
        cloud = points.reshape(header.height, header.width)
        x, y, z = (cloud[axis].astype(np.float64) for axis in "xyz")
        packed = cloud["rgb" if "rgb" in header.fields else "rgba"]
        rgb = PointCloud.decode_rgb(packed.ravel()).reshape(*cloud.shape, 3)
    except OSError as error:
        raise WordgroundError(f"cannot be read ({error.strerror or error}). Check the path.") from error
    except (ValueError, LookupError, TypeError, RuntimeError, struct.error) as error:
        raise WordgroundError("is cut short, damaged or not a .pcd point cloud. Copy or save it again.") from error
    read = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & (z != 0)
    if not read.any():
        return View(rgb)
    if (distance := np.median(z[read])) < 0:
        raise WordgroundError(
            f"z runs backward, so the points are not in a camera's frame. {AS_RECORDED}, with z forward."
        )
    if distance > PLAUSIBLE_METRES[1]:
        raise WordgroundError(f"z is about {distance:.0f}, so the cloud seems to be in millimetres. Save it in metres.")
    return View(rgb, depth=np.where(read, z, 0), camera=_fit_camera(x, y, z, read))


def _header_lines(file: BinaryIO) -> list[str]:
    """Read up to the data, and add what PCL lets a header leave out."""
    entries: dict[str, list[str]] = {}
    while "DATA" not in entries:
        if not (line := file.readline(MAX_HEADER_BYTES)) or file.tell() > MAX_HEADER_BYTES:
            raise ValueError("no DATA line")
        if words := line.decode(errors="replace").removeprefix("\ufeff").split():
            entries[words[0].upper()] = words[1:]
    entries.setdefault("COUNT", ["1"] * len(entries["FIELDS"]))
    entries.setdefault("POINTS", [str(int(entries["WIDTH"][0]) * int(entries.get("HEIGHT", "1")[0]))])
    return [" ".join([name, *values]) for name, values in entries.items() if name != "VERSION"]


def _check_header(header: Any) -> None:
    if min(header.width, header.height) <= 1:
        raise WordgroundError(f"the cloud is unorganised ({header.width} x {header.height} points). {AS_RECORDED}.")
    check_size(header.width, header.height)
    if header.points != header.width * header.height:
        raise WordgroundError(f"the header's POINTS is not its WIDTH times its HEIGHT. {AS_RECORDED}.")
    fields = set(header.fields)
    if not fields & {"rgb", "rgba"}:
        raise WordgroundError("the cloud has no colour. Save it with an rgb or rgba field, as PCL's PointXYZRGB.")
    if not fields >= {"x", "y", "z"}:
        raise WordgroundError("the cloud has no x, y and z fields. Save it as PCL's PointXYZRGB.")
    if sum(size * count for size, count in zip(header.size, header.count, strict=True)) > MAX_POINT_BYTES:
        raise WordgroundError(f"each point takes over {MAX_POINT_BYTES} bytes. Save only x, y, z and rgb.")


def _fit_camera(
    x: NDArray[np.float64], y: NDArray[np.float64], z: NDArray[np.float64], read: NDArray[np.bool_]
) -> Camera:
    rows, columns = np.nonzero(read)
    if np.ptp(rows) == 0 or np.ptp(columns) == 0:
        raise WordgroundError(f"too few points have depth to work out the camera. {AS_RECORDED}.")
    fx, cx, misfit_across = _fit_axis(x[read] / z[read], columns)
    fy, cy, misfit_down = _fit_axis(y[read] / z[read], rows)
    if min(fx, fy) <= 0 or max(misfit_across, misfit_down) > MAX_MISFIT * max(read.shape):
        raise WordgroundError(f"the points are not in a camera's frame (x right, y down, z forward). {AS_RECORDED}.")
    return Camera(fx, fy, cx, cy, size=read.shape[::-1])


def _fit_axis(slopes: NDArray[np.float64], pixels: NDArray[np.intp]) -> tuple[float, float, float]:
    """Solve pixel = focal * slope + centre by least squares. Also return the root-mean-square error in pixels."""
    design = np.column_stack([slopes, np.ones_like(slopes)])
    solution = np.linalg.lstsq(design, pixels, rcond=None)[0]
    return solution[0], solution[1], np.sqrt(np.mean((design @ solution - pixels) ** 2))
