"""Small tabletops with known answers, ray-cast by Open3D. The table's top is z = 0, and y runs away."""

import numpy as np
import open3d as o3d

from groundcore.vision.camera import Camera
from groundcore.vision.view import View

Mesh = o3d.geometry.TriangleMesh
GREY, RED, BLUE = (170, 170, 170), (200, 30, 30), (30, 60, 200)


def box(x, y, size, z=0.0, turn=0.0):
    mesh = Mesh.create_box(*size).translate((x, y, z + size[2] / 2), relative=False)
    return mesh.rotate(Mesh.get_rotation_matrix_from_xyz((0, 0, np.radians(turn))))


def ball(x, y, radius, z=0.0):
    return Mesh.create_sphere(radius, 30).translate((x, y, z + radius))


def vessel(x, y, radius, height, foot=None):
    """A round, open vessel whose floor is a millimetre above the table."""
    foot = foot or radius
    profile = [(0, 0), (foot, 0), (radius, height), (radius - 0.004, height), (foot - 0.004, 0.001), (0, 0.001)]
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    vertices = [(x + r * np.cos(a), y + r * np.sin(a), z) for r, z in profile for a in angles]
    edges = [(ring + k, ring + (k + 1) % 60) for ring in range(0, 300, 60) for k in range(60)]
    triangles = [face for a, b in edges for face in [(a, b, b + 60), (a, b + 60, a + 60)]]
    return Mesh(o3d.utility.Vector3dVector(vertices), o3d.utility.Vector3iVector(triangles))


def table(width=1.6, length=1.2):
    return box(0, 0, (width, length, 0.03), z=-0.03)


def room():
    """A small table against a wall, with a floor below and a cupboard beside it."""
    floor, wall = box(0, 0, (8, 8, 0.1), z=-0.85), box(0, 0.35, (8, 0.1, 3), z=-0.75)
    return [table(0.7, 0.6), floor, wall, box(0.62, 0.1, (0.3, 0.3, 0.95), z=-0.75)]


def camera_axes(pitch):
    """The camera's right, down and forward, as rows, when it looks down by `pitch` degrees."""
    sin, cos = np.sin(np.radians(pitch)), np.cos(np.radians(pitch))
    return np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])


def photograph(objects, colours=None, *, setting=None, pitch=40, distance=0.8, size=(320, 240), noise=0.0):
    """Return the view of a camera aimed at the origin, and the true mask."""
    width, height = size
    camera = Camera(1.1 * height, 1.1 * height, (width - 1) / 2, (height - 1) / 2)
    setting = [table()] if setting is None else setting
    scene = o3d.t.geometry.RaycastingScene()
    for mesh in [*objects, *setting]:
        scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(mesh))

    rows, columns = np.mgrid[:height, :width]
    rays = np.stack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(rows.shape)], -1)
    axes = camera_axes(pitch)
    origins = np.broadcast_to(-distance * axes[2], rays.shape)
    hits = scene.cast_rays(np.concatenate([origins, rays @ axes], -1).astype(np.float32))

    ids = hits["geometry_ids"].numpy()
    truth = np.where(ids < len(objects), ids + 1, 0)
    depth = hits["t_hit"].numpy() + np.random.default_rng(0).normal(0, noise, truth.shape)
    palette = np.array([(150, 120, 80), *(colours or [GREY] * len(objects))], np.uint8)
    return View(palette[truth], depth, camera), truth
