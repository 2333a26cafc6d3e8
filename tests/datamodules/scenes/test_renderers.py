import builtins
import os
import subprocess
import sys
import venv
from dataclasses import replace

import numpy as np
import pytest

from datamodules.scenes.blender import PYTHON_VARIABLE
from datamodules.scenes.meshes import sphere
from datamodules.scenes.raycast import render
from datamodules.scenes.renderers import open_renderer
from datamodules.scenes.sensor import with_noise
from groundcore.errors import WordgroundError


@pytest.fixture(scope="module")
def render_in_blender():
    python = os.environ.get(PYTHON_VARIABLE) or sys.executable
    probe = subprocess.run([python, "-c", "import importlib.util as u; exit(u.find_spec('bpy') is None)"])
    if probe.returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{python} has no bpy; set {PYTHON_VARIABLE} to a Python that has")
    with open_renderer("blender") as render_in_blender:
        yield render_in_blender


def points_in_scene(rendering, viewpoint):
    (rows, columns), camera = np.indices(rendering.depth.shape), rendering.camera
    sight = np.dstack([(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones_like(rows)])
    return viewpoint.position + (sight * rendering.depth[..., None]) @ viewpoint.axes


def test_depth_and_camera_put_a_ball_and_the_table_where_they_are(block, stage):
    scene = stage(replace(block(0.2, 0.1), shape=sphere(0.05, sides=100).moved(z=0.05)))
    rendering = render(scene)
    points = points_in_scene(rendering, scene.viewpoint)
    np.testing.assert_allclose(np.linalg.norm(points[rendering.mask == 1] - [0.2, 0.1, 0.05], axis=1), 0.05, atol=1e-4)
    np.testing.assert_allclose(points[rendering.mask == 0, 2], 0, atol=1e-5)


def test_a_shadow_falls_away_from_the_sun(block, stage):
    scene = stage(block(-0.2), block(0.2))
    rendering = render(scene)
    on_table = rendering.mask == 0
    points, brightness = points_in_scene(rendering, scene.viewpoint)[on_table], rendering.rgb[on_table].mean(axis=1)
    # Where the sun's ray to each point passes the blocks' middle height.
    x, y, _ = (points + 0.05 * scene.setting.toward_sun / scene.setting.toward_sun[2]).T
    is_shaded = (np.abs(np.abs(x) - 0.2) < 0.04) & (np.abs(y) < 0.04)
    assert is_shaded.sum() > 50 and brightness[is_shaded].max() < 0.8 * np.median(brightness)


def test_even_a_flat_face_of_metal_has_a_sheen(block, stage):
    def sheen(material):
        scene = stage(block(material=material))
        rendering = render(scene)
        on_top = points_in_scene(rendering, scene.viewpoint)[..., 2] > 0.0999
        return rendering.rgb[on_top, 0].std()

    assert sheen("matte") < 2 < 10 < sheen("metallic")


def test_noise_is_slight_and_leaves_a_few_holes(scenes):
    clean = render(scenes[0])
    noisy = with_noise(clean, np.random.default_rng(0))
    is_read = noisy.depth > 0
    assert 0.95 < is_read.mean() < 1
    assert 0.0002 < (noisy.depth - clean.depth)[is_read].std() < 0.005
    assert 1 < (noisy.rgb.astype(int) - clean.rgb).std() < 5


def test_both_renderers_agree(render_in_blender, scenes, every_kind):
    for scene in (every_kind, scenes[0]):
        fast, traced = render(scene), render_in_blender(scene)
        assert len(np.unique(traced.mask)) == len(scene.things) + 1
        assert (fast.mask == traced.mask).mean() > 0.9995
        assert np.quantile(np.abs(fast.depth - traced.depth), 0.999) < 1e-4
        for id in range(len(scene.things) + 1):
            colors = [picture.rgb[fast.mask == id].mean(axis=0) for picture in (fast, traced)]
            assert np.dot(*(color / np.linalg.norm(color) for color in colors)) > 0.97


def test_a_python_without_bpy_says_how_to_install_it(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    for python in ("python", "missing"):
        monkeypatch.setenv(PYTHON_VARIABLE, str(tmp_path / "bin" / python))
        with pytest.raises(WordgroundError, match="pip install bpy"), open_renderer("blender"):
            pass


def test_missing_system_libraries_give_the_command_that_installs_them(scenes, monkeypatch):
    real_import = builtins.__import__

    def import_without_libraries(name, *arguments, **options):
        if name == "open3d":
            raise ImportError("libEGL.so.1: cannot open shared object file")
        return real_import(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", import_without_libraries)
    with pytest.raises(WordgroundError, match=r"apt-get install libusb-1\.0-0 libegl1 libgl1"):
        render(scenes[0])
