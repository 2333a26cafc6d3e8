"""Triangle meshes, and the few solids that every kind of object is built from. z is up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import pchip_interpolate

Floats = NDArray[np.floating]
Indices = NDArray[np.integer]
Point = tuple[float, float]
SIDES = 28

_BEARINGS = np.linspace(0, 2 * np.pi, 32, endpoint=False)
COMPASS = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that share vertices are shaded smoothly, so a sharp edge has its vertices twice.

    `tints` moves each triangle's colour towards black (-1) or white (1): tyres, hoops, pages.
    """

    vertices: Floats
    triangles: Indices
    tints: Floats

    @cached_property
    def outline(self) -> Floats:
        """Its convex hull from above, as how far it reaches in each direction of `COMPASS`."""
        return np.einsum("dx,xv->dv", COMPASS, self.vertices.T[:2].copy()).max(axis=1)

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
        return replace(self, vertices=self.vertices + np.array([x, y, z]))

    def scaled(self, factors: ArrayLike) -> Mesh:
        return replace(self, vertices=self.vertices * np.asarray(factors))

    def turned(self, axis: str, degrees: float) -> Mesh:
        a, b = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        vertices = self.vertices.copy()
        in_plane = (vertices[:, a] + 1j * vertices[:, b]) * np.exp(1j * np.radians(degrees))
        vertices[:, a], vertices[:, b] = in_plane.real, in_plane.imag
        return replace(self, vertices=vertices)

    def mirrored(self) -> Mesh:
        return replace(self.scaled([-1, 1, 1]), triangles=self.triangles[:, ::-1])

    def tinted(self, tint: float) -> Mesh:
        return replace(self, tints=np.full(len(self.triangles), tint))


def join(*parts: Mesh) -> Mesh:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.tints for part in parts]),
    )


def around(part: Mesh, copies: int) -> Mesh:
    """Repeat a part evenly around the z axis."""
    return join(*(part.turned("z", 360 * n / copies) for n in range(copies)))


def revolve(profile: ArrayLike, degrees: float = 360, sides: int = SIDES) -> Mesh:
    """Sweep a line of (radius, height) points around the z axis, into one smooth surface."""
    radii, heights = np.asarray(profile, dtype=float).T
    columns = sides if degrees == 360 else sides + 1
    angles = np.radians(degrees) * np.arange(columns) / sides
    vertices = np.stack([np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))], axis=-1)
    vertices = np.column_stack([vertices.reshape(-1, 2), heights.repeat(columns)])
    grid = np.arange(len(vertices)).reshape(-1, columns)
    here, along = grid[:, :sides], np.roll(grid, -1, axis=1)[:, :sides]
    halves = [(here[:-1], along[:-1], along[1:]), (here[:-1], along[1:], here[1:])]
    return _plain(vertices, np.concatenate([np.stack(half, axis=-1).reshape(-1, 3) for half in halves]))


def stepped(*profile: Point, sides: int = SIDES) -> Mesh:
    """A solid of revolution with a sharp edge at every (radius, height) point."""
    return join(*(revolve(segment, sides=sides) for segment in pairwise(profile)))


def curved(*profile: Point, degrees: float = 360, sides: int = SIDES) -> Mesh:
    """A surface of revolution that flows through the (radius, height) points."""
    steps = np.linspace(0, len(profile) - 1, 3 * len(profile) - 2)
    return revolve(pchip_interpolate(np.arange(len(profile)), np.array(profile), steps), degrees, sides)


def rod(radius: float, bottom: float, top: float, sides: int = SIDES) -> Mesh:
    return stepped((0, bottom), (radius, bottom), (radius, top), (0, top), sides=sides)


def sphere(radius: float, sides: int = 14) -> Mesh:
    angles = np.linspace(0, np.pi, sides // 2 + 1)
    return revolve(radius * np.column_stack([np.sin(angles), -np.cos(angles)]), sides=sides)


def ring(radius: float, thickness: float, degrees: float = 360, sides: int = 20, facets: int = 6) -> Mesh:
    """A level ring of round wire, or an arc of one that starts on the x axis."""
    angles = np.linspace(0, 2 * np.pi, facets + 1)
    return revolve(np.column_stack([radius + thickness * np.sin(angles), -thickness * np.cos(angles)]), degrees, sides)


def arch(radius: float, thickness: float) -> Mesh:
    """Half a ring, standing on the x axis."""
    return ring(radius, thickness, degrees=180, sides=10).turned("x", 90)


def slab(outline: Sequence[Point], bottom: float, top: float) -> Mesh:
    """A convex, anticlockwise outline of (x, y) points, raised from one height to another."""
    low, high = ([(x, y, z) for x, y in outline] for z in (bottom, top))
    walls = ([low[n - 1], low[n], high[n], high[n - 1]] for n in range(len(outline)))
    return join(*map(_polygon, [low[::-1], high, *walls]))


def box(width: float, depth: float, bottom: float, top: float) -> Mesh:
    x, y = width / 2, depth / 2
    return slab([(-x, -y), (x, -y), (x, y), (-x, y)], bottom, top)


def _polygon(corners: Sequence[Iterable[float]]) -> Mesh:
    return _plain(np.array(corners, dtype=float), np.array([(0, n, n + 1) for n in range(1, len(corners) - 1)]))


def _plain(vertices: Floats, triangles: Indices) -> Mesh:
    return Mesh(vertices, triangles, np.zeros(len(triangles)))
