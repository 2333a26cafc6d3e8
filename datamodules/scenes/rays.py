"""Rays cast at a scene's objects, through Open3D."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.scenes.meshes import Floats
from datamodules.scenes.optics import lines_of_sight, pixels_near
from datamodules.scenes.scene import Scene, Thing
from groundcore.errors import WordgroundError

SURVEY_STRIDE = 4


class Visibility(NamedTuple):
    """For each object, about how many pixels show it, and their share of those that would if it stood alone."""

    pixels: Floats
    share: Floats


def import_open3d() -> Any:
    try:
        import open3d
    except ModuleNotFoundError as error:
        raise WordgroundError(f"scenes need Open3D ({error}). Run `pip install .` in the checkout.") from error
    except (ImportError, OSError) as error:
        raise WordgroundError(
            f"Open3D cannot load a system library ({error}). Run: sudo apt-get install libusb-1.0-0 libegl1 libgl1"
        ) from error
    return open3d


class Caster:
    """Open3D's ray queries, on NumPy arrays. A geometry id is an index into `things`.

    A scene is too small to gain from Open3D's threads, so each query runs on one.
    """

    def __init__(self, things: Iterable[Thing]) -> None:
        open3d = import_open3d()
        self._tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        for thing in things:
            vertices, triangles = thing.mesh.vertices.astype(np.float32), thing.mesh.triangles.astype(np.uint32, "C")
            self._scene.add_triangles(self._tensor(np.ascontiguousarray(vertices)), self._tensor(triangles))

    def first_hits(self, origins: Floats, directions: Floats) -> dict[str, NDArray[Any]]:
        return _arrays(self._scene.cast_rays(self._rays(origins, directions), nthreads=1))

    def all_hits(self, origins: Floats, directions: Floats) -> dict[str, NDArray[Any]]:
        return _arrays(self._scene.list_intersections(self._rays(origins, directions), nthreads=1))

    def is_blocked(self, origins: Floats, directions: Floats) -> NDArray[np.bool_]:
        return self._scene.test_occlusions(self._rays(origins, directions), nthreads=1).numpy()

    def _rays(self, origins: Floats, directions: Floats) -> Any:
        return self._tensor(np.concatenate(np.broadcast_arrays(origins, directions), axis=1, dtype=np.float32))


def survey(scene: Scene) -> Visibility:
    caster, count, viewpoint = Caster(scene.things), len(scene.things), scene.viewpoint
    pixels = pixels_near((thing.mesh.vertices for thing in scene.things), viewpoint, SURVEY_STRIDE)
    rays = viewpoint.position, lines_of_sight(viewpoint, pixels)
    nearest, crossed = caster.first_hits(*rays)["geometry_ids"], caster.all_hits(*rays)
    seen = np.bincount(nearest[nearest < count], minlength=count)
    in_line = np.zeros((count, len(nearest)), dtype=bool)
    in_line[crossed["geometry_ids"], crossed["ray_ids"]] = True
    return Visibility(seen * float(SURVEY_STRIDE**2), seen / in_line.sum(axis=1).clip(min=1))


def _arrays(tensors: dict[str, Any]) -> dict[str, NDArray[Any]]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}
