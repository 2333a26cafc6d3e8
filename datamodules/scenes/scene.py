"""A scene's description, which both renderers draw.

Lengths are metres in the camera's upright frame: x to the right, y away from the camera, z up from the table.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from datamodules.scenes.meshes import COMPASS, Floats, Mesh

# In linear light.
COLORS = {
    "blue": (0.02, 0.08, 0.7),
    "brown": (0.19, 0.075, 0.025),
    "cyan": (0.02, 0.62, 0.68),
    "gray": (0.19, 0.19, 0.2),
    "green": (0.02, 0.36, 0.03),
    "orange": (0.9, 0.22, 0.01),
    "purple": (0.25, 0.025, 0.5),
    "red": (0.62, 0.015, 0.015),
    "white": (0.88, 0.88, 0.88),
    "yellow": (0.85, 0.72, 0.02),
}
MATERIALS = ("matte", "metallic")


@dataclass(frozen=True, eq=False)
class Thing:
    """An object. Its mesh is `shape`, whose origin is the middle of its base, moved to `position`."""

    kind: str
    color: str
    size: str
    material: str
    shape: Mesh
    position: tuple[float, float, float] = (0, 0, 0)
    id: int = 0  # its value in the mask

    def moved(self, x: float, y: float, z: float = 0) -> Thing:
        return replace(self, position=(self.position[0] + x, self.position[1] + y, self.position[2] + z))

    @cached_property
    def mesh(self) -> Mesh:
        return self.shape.moved(*self.position)

    @cached_property
    def footprint(self) -> Floats:
        return self.shape.outline + COMPASS @ self.position[:2]

    @property
    def bottom(self) -> float:
        return self.position[2]

    @cached_property
    def top(self) -> float:
        return float(self.mesh.vertices[:, 2].max())

    @property
    def triangle_colors(self) -> Floats:
        tints = self.shape.tints[:, None]
        return np.array(COLORS[self.color]) * (1 - np.abs(tints)) + tints.clip(min=0)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """Where the camera is. The rows of `axes` are its right, down and forward directions."""

    position: Floats
    axes: Floats


@dataclass(frozen=True, eq=False)
class Setting:
    """The light and the table. `sun` and `sky` are the shares of a surface's colour that each brings out."""

    toward_sun: Floats
    sun: float
    sky: float
    table_color: Floats

    @classmethod
    def sample(cls, rng: np.random.Generator) -> Setting:
        # The sun stays on the camera's side, so that no colour is judged from its shadow alone.
        bearing, height = np.radians([rng.choice([-1, 1]) * rng.uniform(25, 70), rng.uniform(42, 65)])
        toward_sun = np.array([np.sin(bearing) * np.cos(height), -np.cos(bearing) * np.cos(height), np.sin(height)])
        table_color = np.array([0.46, 0.41, 0.33]) * rng.uniform(0.85, 1.1)
        return cls(toward_sun, rng.uniform(0.58, 0.75), rng.uniform(0.36, 0.46), table_color)


@dataclass(frozen=True, eq=False)
class Scene:
    """`things` are in the order of their ids, which count from 1."""

    things: tuple[Thing, ...]
    viewpoint: Viewpoint
    setting: Setting


def numbered(things: list[Thing], rng: np.random.Generator) -> tuple[Thing, ...]:
    """Give out ids at random, so that they say nothing about an object's part in the scene."""
    return tuple(replace(things[n], id=id) for id, n in enumerate(rng.permutation(len(things)), start=1))
