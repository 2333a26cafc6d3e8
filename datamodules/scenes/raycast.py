"""The fast renderer: one ray a pixel for the surface, and one for its shadow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from datamodules.scenes.meshes import Floats, join
from datamodules.scenes.optics import HEIGHT, WIDTH, Rendering, develop, lines_of_sight, pixels_near
from datamodules.scenes.rays import Caster, import_open3d
from datamodules.scenes.scene import Scene, Setting, Viewpoint
from datamodules.scenes.studio import bow, surroundings

SHADOW_CLEARANCE = 0.001  # keeps a surface from shadowing itself
PENUMBRA_PIXELS = 3


def render(scene: Scene) -> Rendering:
    caster, setting, viewpoint = Caster(scene.things), scene.setting, scene.viewpoint
    pixels = pixels_near((thing.mesh.vertices for thing in scene.things), viewpoint)
    sight = lines_of_sight(viewpoint, pixels)
    hits = caster.first_hits(viewpoint.position, sight)
    met = np.flatnonzero(np.isfinite(hits["t_hit"]))
    on_object, toward_eye = pixels[met], -_unit(sight.take(met, axis=0))
    hits = {name: values.take(met, axis=0) for name, values in hits.items()}

    depth = _table_depth(viewpoint)
    depth[on_object] = hits["t_hit"]
    mask = np.zeros(len(depth), dtype=np.uint8)
    mask[on_object] = np.array([thing.id for thing in scene.things])[hits["geometry_ids"]]

    sunlight = _sunlight(scene, caster, depth)
    rgb = _table_shades(setting).take(sunlight, axis=0)
    colors, normals = _surfaces(scene, hits, toward_eye)
    light = colors * _matte(setting, normals, sunlight[on_object] / np.float32(255))[:, None]
    metal = np.flatnonzero(np.array([thing.material == "metallic" for thing in scene.things])[hits["geometry_ids"]])
    light[metal] = _metal(setting, *(values.take(metal, axis=0) for values in (colors, light, normals, toward_eye)))
    rgb[on_object] = develop(light)
    return Rendering(rgb.reshape(HEIGHT, WIDTH, 3), depth.reshape(HEIGHT, WIDTH), mask.reshape(HEIGHT, WIDTH))


def _table_depth(viewpoint: Viewpoint) -> NDArray[np.float32]:
    """The camera is level from side to side and sees no horizon, so the table has one depth in each row."""
    drops = -lines_of_sight(viewpoint, WIDTH * np.arange(HEIGHT))[:, 2]
    return (viewpoint.position[2] / drops).astype(np.float32).repeat(WIDTH)


def _sunlight(scene: Scene, caster: Caster, depth: Floats) -> NDArray[np.uint8]:
    """How much of the sun each pixel's surface sees, from 0 to 255."""
    toward_sun, viewpoint = scene.setting.toward_sun, scene.viewpoint
    solids = [thing.mesh.vertices for thing in scene.things]
    shadows = [points - points[:, 2:] * (toward_sun / toward_sun[2]) for points in solids]
    pixels = pixels_near(solids + shadows, viewpoint)
    points = (depth[pixels, None] - SHADOW_CLEARANCE) * lines_of_sight(viewpoint, pixels) + viewpoint.position
    sunlight = np.full((HEIGHT, WIDTH), 255, dtype=np.uint8)
    sunlight.flat[pixels[caster.is_blocked(points, toward_sun)]] = 0
    return uniform_filter(sunlight, PENUMBRA_PIXELS).ravel()


def _surfaces(scene: Scene, hits: dict[str, NDArray[Any]], toward_eye: Floats) -> tuple[Floats, Floats]:
    """The colour at each hit, and its smoothed normal on the side that the camera sees."""
    open3d, mesh = import_open3d(), join(*(thing.mesh for thing in scene.things))
    first_triangles = np.cumsum([0, *(len(thing.mesh.triangles) for thing in scene.things)])
    triangles = first_triangles[hits["geometry_ids"]] + hits["primitive_ids"]
    colors = np.concatenate([thing.triangle_colors for thing in scene.things], dtype=np.float32)

    smoothed = open3d.t.geometry.TriangleMesh(mesh.vertices.astype(np.float32), mesh.triangles).compute_vertex_normals()
    normals = smoothed.vertex.normals.numpy() + np.concatenate([bow(thing) for thing in scene.things], dtype=np.float32)
    a, b, c = normals.take(mesh.triangles.T.take(triangles, axis=1), axis=0)
    u, v = hits["primitive_uvs"].T[..., None]
    side = np.sign(_dot(hits["primitive_normals"], toward_eye))
    return colors.take(triangles, axis=0), _unit(a + u * (b - a) + v * (c - a)) * side[:, None]


def _matte(setting: Setting, normals: Floats, sunlight: Floats) -> Floats:
    """How brightly a matte surface is lit. The sky is brightest overhead and behind the camera."""
    facing_sun = _facing_sun(setting, normals)
    return setting.sky * (0.75 + 0.25 * (normals[:, 2] - normals[:, 1])) + setting.sun * facing_sun * sunlight


def _metal(setting: Setting, colors: Floats, matte: Floats, normals: Floats, toward_eye: Floats) -> Floats:
    """A metal mirrors its surroundings in its own colour, and the brightest of them in white."""
    mirrored = 2 * _dot(normals, toward_eye)[:, None] * normals - toward_eye
    reflection = surroundings(mirrored)[:, None]
    glint = np.exp(60 * (_facing_sun(setting, mirrored)[:, None] - 1))
    return 0.3 * matte + 0.65 * colors * reflection + 0.07 * (reflection - 1.2).clip(min=0) + 0.8 * glint


def _table_shades(setting: Setting) -> NDArray[np.uint8]:
    """The table's colour at 256 steps from full shadow to full sun."""
    return develop(np.outer(_matte(setting, np.array([[0.0, 0, 1]]), np.linspace(0, 1, 256)), setting.table_color))


def _facing_sun(setting: Setting, directions: Floats) -> Floats:
    return np.einsum("nx,x->n", directions, setting.toward_sun.astype(np.float32)).clip(min=0)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("nx,nx->n", a, b)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(_dot(vectors, vectors)).clip(min=1e-12)[:, None]
