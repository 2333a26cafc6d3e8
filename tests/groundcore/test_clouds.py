import numpy as np
import open3d as o3d
import pytest
import torch

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject, normals_of_each, window_normals

CAMERA = Camera(500, 480, 35, 27)
RAYS = backproject(torch.ones(60, 80), CAMERA)
TILTS = torch.tensor([[0.0, -0.8, -0.6], [0.6, 0.0, -0.8]])


def plane(normal, distance):
    return RAYS * -distance / torch.tensordot(normal, RAYS, 1)


def sphere(centre, radius):
    along, length = torch.tensordot(centre, RAYS, 1), RAYS.square().sum(0)
    return RAYS * ((along - (along**2 - length * (centre @ centre - radius**2)).sqrt()) / length).nan_to_num()


def degrees_between(one, other):
    return (one * other).sum(0).clamp(-1, 1).acos().rad2deg()


def test_backproject_matches_open3d():
    depth = torch.rand(60, 80, generator=torch.Generator().manual_seed(0)) + 0.5
    intrinsics = o3d.camera.PinholeCameraIntrinsic(80, 60, CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy)
    expected = o3d.geometry.PointCloud.create_from_depth_image(
        o3d.geometry.Image(depth.numpy()), intrinsics, depth_scale=1
    )
    np.testing.assert_allclose(backproject(depth, CAMERA).flatten(1).T, np.asarray(expected.points), atol=1e-6)


@pytest.mark.parametrize("radius", [1, 2, 4])
def test_a_batch_of_planes_gives_their_normals_up_to_the_border(radius):
    normals = window_normals(torch.stack([plane(tilt, 0.6) for tilt in TILTS]), radius=radius)
    torch.testing.assert_close(normals, TILTS[:, :, None, None].expand_as(normals), atol=1e-3, rtol=0)


def test_sphere_matches_its_radii_and_open3d():
    centre = torch.tensor([0.01, 0.0, 0.8])
    points = sphere(centre, 0.04)
    seen = points[2] > 0
    normals, cloud = window_normals(points)[:, seen], points[:, seen]
    reference = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(cloud.T.double().numpy()))
    reference.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(25))
    reference.orient_normals_towards_camera_location()

    assert degrees_between(normals, (cloud - centre[:, None]) / 0.04).median() < 0.5
    assert degrees_between(normals, torch.tensor(np.asarray(reference.normals)).T).quantile(0.9) < 4


def test_normals_do_not_smear_across_a_jump():
    left = torch.arange(80) < 40
    normals = window_normals(torch.where(left, plane(TILTS[0], 0.4), plane(TILTS[1], 0.7)))
    expected = torch.where(left, TILTS[0][:, None, None], TILTS[1][:, None, None]).expand_as(normals)
    torch.testing.assert_close(normals, expected, atol=1e-3, rtol=0)


def test_pixels_outside_have_no_say_and_no_normal():
    inside = (torch.arange(80) < 40).expand(60, 80)
    points = plane(TILTS[0], 0.6) * torch.where(inside, 1, 1.01)
    expected = TILTS[0][:, None, None] * inside
    torch.testing.assert_close(window_normals(points, inside), expected, atol=1e-3, rtol=0)


def test_a_lone_pixel_faces_the_camera_and_the_rest_are_zero():
    depth = torch.zeros(5, 7)
    depth[2, 3] = 1
    normals = window_normals(backproject(depth, CAMERA))
    torch.testing.assert_close(normals, torch.tensor([0.0, 0, -1])[:, None, None] * depth)


def test_crops_get_the_same_normals_together_as_alone():
    generator = torch.Generator().manual_seed(0)
    depths = [1 + torch.rand(size, generator=generator) / 100 for size in ((9, 30), (300, 280), (1, 1), (25, 7))]
    crops = [backproject(depth, Camera(500, 500, 10, 10)) for depth in depths]
    torch.testing.assert_close(normals_of_each(crops), [window_normals(crop) for crop in crops])
