"""Choose a renderer by name."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from datamodules.scenes import raycast
from datamodules.scenes.blender import blender
from datamodules.scenes.optics import Rendering
from datamodules.scenes.scene import Scene
from groundcore.errors import WordgroundError

RENDERERS = ("open3d", "blender")


def open_renderer(name: str) -> AbstractContextManager[Callable[[Scene], Rendering]]:
    """`with open_renderer(name) as render:` gives a function from a scene to its picture."""
    if name not in RENDERERS:
        raise WordgroundError(f"the renderer must be {' or '.join(RENDERERS)}, not {name!r}.")
    return blender() if name == "blender" else nullcontext(raycast.render)
