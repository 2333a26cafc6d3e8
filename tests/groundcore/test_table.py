import numpy as np
import pytest
import torch
from PIL import Image

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject
from groundcore.vision.table import Plane, find_table, upright_axes
from tests.groundcore.staging import ball, box, camera_axes, photograph, room, table


def cloud(view):
    return backproject(torch.from_numpy(view.depth), view.camera)


@pytest.mark.parametrize(
    ("objects", "setting", "pitch", "distance"),
    [
        pytest.param([ball(0, 0, 0.1)], [table()], 10, 0.8, id="nearly level"),
        pytest.param([ball(0, 0, 0.1)], [table()], 90, 0.8, id="straight down"),
        pytest.param([], room(), 25, 1.1, id="more wall than table"),
        pytest.param([], room()[:2], 60, 1.3, id="more floor than table"),
        pytest.param([box(0, 0, (0.6, 0.5, 0.08))], [table()], 70, 0.7, id="more box than table"),
    ],
)
def test_finds_the_table(objects, setting, pitch, distance):
    view, _ = photograph(objects, setting=setting, pitch=pitch, distance=distance, noise=0.001)
    plane = find_table(cloud(view))
    np.testing.assert_allclose(plane.normal, camera_axes(pitch)[:, 2], atol=0.01)
    assert plane.offset == pytest.approx(distance * np.sin(np.radians(pitch)), abs=0.005)


def test_no_table_without_background_depth_or_on_a_bare_wall():
    view, truth = photograph([box(0, 0, (0.2, 0.2, 0.1))], setting=[])
    assert find_table(cloud(view), torch.from_numpy(truth == 0)) is None
    assert find_table(cloud(photograph([], setting=room()[2:3])[0])) is None


def test_is_repeatable_and_leaves_the_global_generator_alone():
    points = cloud(photograph([], noise=0.002)[0])
    state = torch.get_rng_state()
    first = find_table(points)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(find_table(points).normal, first.normal)


def test_every_uw_crop_gives_the_same_turntable(shared_data):
    planes = []
    for path in (shared_data / "uw" / "rgbd-dataset").rglob("*_depthcrop.png"):
        stem = path.name.removesuffix("depthcrop.png")
        x, y = map(int, path.with_name(f"{stem}loc.txt").read_text().split(","))
        depth = torch.tensor(np.asarray(Image.open(path)) / 1000).float()
        background = torch.tensor(np.asarray(Image.open(path.with_name(f"{stem}maskcrop.png"))) == 0)
        planes.append(find_table(backproject(depth, Camera(570.3, 570.3, 320 - x, 240 - y)), background))
    normals = torch.stack([plane.normal for plane in planes])
    assert (normals @ normals.T).min() > np.cos(np.radians(7))
    assert np.ptp([plane.offset for plane in planes]) < 0.07


@pytest.mark.parametrize("pitch", [0, 40, 90])
def test_upright_axes_undo_the_cameras_pitch(pitch):
    world_in_camera = torch.tensor(camera_axes(pitch).T).float()
    torch.testing.assert_close(upright_axes(Plane(world_in_camera[2], 0.5)), world_in_camera)


def test_upright_axes_of_a_camera_on_its_side():
    axes = upright_axes(Plane(torch.tensor([1.0, 0, 0]), 0.5))
    assert axes.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_without_a_table_the_camera_is_taken_as_level():
    assert (upright_axes(None) @ torch.tensor([1.0, 2, 3])).tolist() == [1, 3, -2]
