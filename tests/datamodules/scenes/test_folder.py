import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from datamodules.scenes.folder import write_scenes
from datamodules.scenes.raycast import render
from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera


def written(folder, count, **options):
    write_scenes(folder, count, progress=False, **options)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_folder_holds_the_scenes_pictures_sentences_and_key(tmp_path, scenes):
    write_scenes(tmp_path, 3, progress=False)
    rows = list(csv.DictReader((tmp_path / "descriptions.csv").read_text().splitlines()))
    key = [json.loads(line) for line in (tmp_path / "key.jsonl").read_text().splitlines()]
    assert rows == [{"item": line["item"], "text": line["text"]} for line in key]
    for line, scene in zip(key, scenes[:3], strict=True):
        assert set(line) == {"item", "text", "target", "resolvable", "words"}
        rgb, depth, mask = (Image.open(tmp_path / line["item"] / f"view{end}.png") for end in ("", "_depth", "_mask"))
        assert (rgb.mode, depth.mode, mask.mode, rgb.size) == ("RGB", "I;16", "L", (320, 240))
        expected = render(scene)
        np.testing.assert_array_equal(rgb, expected.rgb)
        np.testing.assert_array_equal(mask, expected.mask)
        np.testing.assert_allclose(np.array(depth) / 1000, expected.depth, atol=0.00051)
        assert Camera.read(tmp_path / "camera.json") == expected.camera


def test_a_scene_depends_on_the_seed_and_its_number_alone(tmp_path):
    two, three = written(tmp_path / "two", 2, noise=True), written(tmp_path / "three", 3, noise=True)
    assert written(tmp_path / "again", 2, noise=True) == two
    assert all(three[name].startswith(content) for name, content in two.items())
    assert written(tmp_path / "other", 2, seed=1)["key.jsonl"] != two["key.jsonl"]


def test_noise_changes_only_colour_and_depth(tmp_path):
    clean, noisy = written(tmp_path / "clean", 1), written(tmp_path / "noisy", 1, noise=True)
    assert {name for name in clean if clean[name] != noisy[name]} == {"scene0000/view.png", "scene0000/view_depth.png"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"count": 0}, "number of scenes"),
        ({"count": 2.5}, "2.5"),
        ({"seed": -1}, "seed"),
        ({"renderer": "x"}, "open3d"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, options, complaint):
    with pytest.raises(WordgroundError, match=complaint):
        write_scenes(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(WordgroundError, match="not an empty folder"):
            write_scenes(taken, 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_importing_it_loads_no_heavy_library():
    code = "import sys, datamodules.scenes.folder; print({'open3d', 'bpy', 'lightning', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True) == "set()\n"
