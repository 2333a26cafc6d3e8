"""The path-traced renderer. bpy pins Python and NumPy, so it runs in a process with its own environment."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from datamodules.scenes.meshes import Floats, join
from datamodules.scenes.optics import CAMERA, HEIGHT, WIDTH, Rendering, develop
from datamodules.scenes.scene import Scene
from datamodules.scenes.studio import bow, surroundings
from groundcore.errors import WordgroundError

PYTHON_VARIABLE = "WORDGROUND_BLENDER_PYTHON"
SCRIPT = Path(__file__).with_name("blender_script.py")
HOW_TO_INSTALL = (
    "It needs a Python of its own. Run `python3.13 -m venv .venv-blender && .venv-blender/bin/pip install bpy`, "
    f"and set {PYTHON_VARIABLE}=.venv-blender/bin/python"
)
SYSTEM_LIBRARIES = "libgl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1"


@contextmanager
def blender() -> Iterator[Callable[[Scene], Rendering]]:
    """Start Blender, and yield a function that renders a scene in it."""
    python = os.environ.get(PYTHON_VARIABLE) or sys.executable
    with TemporaryDirectory() as scratch:
        try:
            # -P keeps this package's modules from hiding any that bpy imports.
            process = subprocess.Popen(
                [python, "-P", SCRIPT, scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise WordgroundError(f"{PYTHON_VARIABLE}: cannot run {python} ({error}). {HOW_TO_INSTALL}") from error
        with process:
            try:
                _wait_until_ready(process)
                yield partial(_render, process, Path(scratch))
            finally:
                process.kill()


def _render(process: subprocess.Popen[str], scratch: Path, scene: Scene) -> Rendering:
    mesh = join(*(thing.mesh for thing in scene.things))
    triangle_counts = [len(thing.mesh.triangles) for thing in scene.things]
    np.savez(
        scratch / "scene.npz",
        vertices=mesh.vertices,
        triangles=mesh.triangles,
        colors=np.concatenate([thing.triangle_colors for thing in scene.things]),
        ids=np.repeat([thing.id for thing in scene.things], triangle_counts),
        metallic=np.repeat([thing.material == "metallic" for thing in scene.things], triangle_counts),
        bow=np.concatenate([bow(thing) for thing in scene.things]),
        panorama=_panorama(),
        resolution=[WIDTH, HEIGHT],
        focal_pixels=CAMERA.fx,
        **vars(scene.viewpoint),
        **vars(scene.setting),
    )
    assert process.stdin is not None
    with suppress(BrokenPipeError):  # if Blender has died, its output says why
        os.write(process.stdin.fileno(), b"\n")
    _wait_until_ready(process)
    with np.load(scratch / "rendering.npz") as result:
        return Rendering(develop(result["light"]), result["depth"], result["ids"].round().astype(np.uint8))


def _panorama(rows: int = 64) -> Floats:
    """The surroundings, laid out as Blender's equirectangular textures are."""
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, rows), np.linspace(np.pi, -np.pi, 2 * rows), indexing="ij"
    )
    directions = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    return surroundings(np.stack(directions, axis=-1).reshape(-1, 3)).reshape(latitude.shape)


def _wait_until_ready(process: subprocess.Popen[str]) -> None:
    assert process.stdout is not None
    last_words = "it printed nothing"
    for line in process.stdout:
        if line.strip() == "wordground: ready":
            return
        last_words = line.strip() or last_words
    if "No module named" in last_words:
        raise WordgroundError(f"the blender renderer needs bpy ({last_words}). {HOW_TO_INSTALL}")
    if "shared object" in last_words:
        raise WordgroundError(f"Blender lacks a library ({last_words}). Run: sudo apt-get install {SYSTEM_LIBRARIES}")
    raise WordgroundError(f"Blender stopped with status {process.wait()} ({last_words}). Try the open3d renderer.")
