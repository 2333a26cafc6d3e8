"""The Python interface, and the commands that grow a model, with both models."""

import logging
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from drawing import CAMERA, draw, save, write_rows
from PIL import Image
from running import FIXED_CAMERA, answers, refusal, train

import wordground

SCENE = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]
MATRIX = np.array([[200, 0, 23.5], [0, 200, 23.5], [0, 0, 1]])


@pytest.fixture(scope="module", params=["gsem", "bayes"])
def checkpoint(request, toys, toy_run, tmp_path_factory):
    if request.param == "gsem":
        return toy_run.checkpoint
    return train(
        toys, tmp_path_factory.mktemp("run"), "model=bayes", "model.cue=none", "model.sweeps=20", FIXED_CAMERA
    ).checkpoint


def test_opencv_s_arrays_give_the_answer_that_the_files_do(checkpoint, toy_scene):
    rgb, depth, mask = draw(*SCENE)
    model = wordground.load(checkpoint)
    match = model.find(wordground.View(rgb[..., ::-1], depth, MATRIX, mask, bgr=True), "a red ball")
    assert match == model.find(toy_scene, "a red ball")
    assert (match.status, match.object) == ("found", 1)
    assert match.centroid[2] == pytest.approx(depth[mask == 1].mean() / 1000, abs=1e-3)
    assert repr(match).startswith("Match(text='a red ball', status='found', object=1")


def test_realsense_s_depth_scale_is_metres_a_unit():
    rgb, depth, _ = draw(*SCENE)
    assert wordground.View(rgb, depth, CAMERA | {"depth_scale": 0.001}).depth.max() == pytest.approx(1)


def test_it_prints_nothing_and_leaves_random_state_and_logging_alone(checkpoint, toy_scene, capfd):
    def state():
        root = logging.getLogger()
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            root.level,
            [*root.handlers],
        )

    before = state()
    model = wordground.load(checkpoint)
    model.describe(toy_scene), model.find(toy_scene, "a dax"), model.suggest(toy_scene)
    model.teach(toy_scene, "a dax", object=2)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_threads_share_a_model(checkpoint):
    views = [
        wordground.View(rgb, depth, CAMERA, mask) for rgb, depth, mask in (draw(*SCENE, seed=n) for n in range(12))
    ]
    shared, alone = wordground.load(checkpoint), wordground.load(checkpoint)
    with ThreadPoolExecutor(4) as pool:
        matches = list(pool.map(lambda view: shared.find(view, "a blue stick"), views))
    assert matches == [alone.find(view, "a blue stick") for view in views]
    assert {match.object for match in matches} == {2}


def test_teach_writes_a_new_checkpoint_and_leaves_the_old_one(checkpoint, toy_scene, tmp_path):
    before, new = checkpoint.read_bytes(), tmp_path / "new.ckpt"
    lines = answers("teach", checkpoint, toy_scene, "a wand", "--object", 2, "--out", new)
    assert lines == [{"checkpoint": str(new), "new_words": ["wand"], "changed": True}]
    other = save(tmp_path / "other.png", ("green", "ball"), ("blue", "stick"), seed=7)
    (line,) = answers("find", new, other, "wands")
    assert (line["status"], line["object"]) == ("found", 2)
    assert "never overwritten" in refusal("teach", checkpoint, toy_scene, "a wand", "--object", 2, "--out", checkpoint)
    assert checkpoint.read_bytes() == before


def test_teach_reads_a_data_folder_in_a_new_language(checkpoint, toy_scene, tmp_path):
    save(tmp_path / "data/palo/1.png", ("blue", "stick"), seed=3)
    write_rows(tmp_path / "data/descriptions.csv", [("item", "text", "language"), ("palo", "un palo", "es")])
    answers("teach", checkpoint, tmp_path / "data", "--out", tmp_path / "new.ckpt")
    assert answers("find", tmp_path / "new.ckpt", toy_scene, "palo", "--language", "es")[0]["object"] == 2


def test_teach_asks_which_object_is_meant(checkpoint, toy_scene, tmp_path):
    assert "--object" in refusal("teach", checkpoint, toy_scene, "a blue dax", "--out", tmp_path / "new.ckpt")
    assert not (tmp_path / "new.ckpt").exists()


def test_suggest_puts_an_object_unlike_any_known_first(checkpoint, toy_scene, tmp_path):
    slab = save(tmp_path / "slab.png", ("red", "ball"))
    Image.fromarray(np.pad(np.ones((20, 44), np.uint8), ((14, 14), (2, 2)))).save(tmp_path / "slab_mask.png")
    lines = answers("suggest", checkpoint, toy_scene, slab)
    assert [line["image"] for line in lines] == [str(slab), *[str(toy_scene)] * 3]
    assert [line["score"] for line in lines] == sorted((line["score"] for line in lines), reverse=True)


def test_picture_draws_each_answer_and_spares_the_input(checkpoint, toy_scene, tmp_path):
    for command in (["describe", checkpoint, toy_scene], ["find", checkpoint, toy_scene, "a red ball"]):
        answers(*command, "--picture", tmp_path / f"{command[0]}.png")
        (other := tmp_path / "other.png").write_bytes(toy_scene.read_bytes())
        for precious in (toy_scene, other):
            assert "not an earlier answer" in refusal(*command, "--picture", precious)
        assert other.read_bytes() == toy_scene.read_bytes()
        for name in (f"{command[0]}.png", "again.jpg"):
            answers(*command, "--picture", tmp_path / name)
    described, found = (np.asarray(Image.open(tmp_path / f"{name}.png")) for name in ("describe", "find"))
    assert not np.array_equal(described, found)
