import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from drawing import CAMERA, draw, save, write_rows
from PIL import Image
from running import answers, cli, refusal

import wordground

THINGS = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]  # as in toy_scene


@pytest.fixture(scope="module")
def model(toy_run):
    return wordground.load(toy_run.checkpoint)


def test_describe_names_every_object(toy_run, toy_scene):
    lines = answers("describe", toy_run.checkpoint, toy_scene)
    expected = [(str(toy_scene), number, set(thing)) for number, thing in enumerate(THINGS, 1)]
    assert [(line["image"], line["object"], set(line["words"])) for line in lines] == expected
    assert "stick" in cli("describe", toy_run.checkpoint, toy_scene).out


def test_words_are_answered_as_they_were_asked(toy_run, toy_scene):
    words = answers("describe", toy_run.checkpoint, toy_scene, "--words", "Balls, blue,zebra")[0]["words"]
    assert list(words) == ["Balls", "blue", "zebra"]
    assert words["Balls"] > 0.5 > words["blue"]
    assert words["zebra"] is None


@pytest.mark.parametrize(
    ("text", "status", "objects", "unknown"),
    [
        ("Bring me the BLUE ball! 🙏", "found", [3], []),
        ("the blue one", "ambiguous", [2, 3], []),
        ("the green stick", "none", [None], []),
        ("the red ball left of the blue stick", "found", [1], []),
        ("the ball that is not red", "found", [3], []),
        ("the red zebra", "unsure", [1], ["zebra"]),
        ("xyzzy plugh", "unsure", [1, 2, 3], ["xyzzy", "plugh"]),
    ],
)
def test_find_never_passes_a_guess_off_as_an_answer(toy_run, toy_scene, text, status, objects, unknown):
    (line,) = answers("find", toy_run.checkpoint, toy_scene, text)
    assert (line["text"], line["status"], line["unknown_words"]) == (text, status, unknown)
    assert line["object"] in objects
    assert status in cli("find", toy_run.checkpoint, toy_scene, text).out


def test_find_says_where_and_arrays_give_the_answer_of_files(model, toy_run, toy_scene):
    rgb, depth, mask = draw(*THINGS)
    match = model.find(wordground.View(rgb, depth=depth, camera=CAMERA, mask=mask), "the blue stick")
    rows, columns = np.nonzero(mask == 2)
    z = depth[rows, columns] / 1000
    x, y = (columns - CAMERA["cx"]) / CAMERA["fx"] * z, (rows - CAMERA["cy"]) / CAMERA["fy"] * z
    assert match.centroid == pytest.approx((x.mean(), y.mean(), z.mean()), abs=1e-4)
    assert match.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    line = json.loads(json.dumps({"image": str(toy_scene), **asdict(match)}))
    assert answers("find", toy_run.checkpoint, toy_scene, "the blue stick") == [line]


def test_a_model_trained_with_depth_answers_without(model):
    view = wordground.View(draw(("yellow", "ball"))[0])
    match = model.find(view, "the yellow one")
    assert (match.status, match.object, match.centroid) == ("found", 1, None)
    assert model.find(view, "the blue one").status == "none"


def test_a_scene_with_nothing_in_it_and_one_that_cannot_be_made_out(model):
    black, depth, _ = draw()
    lit = np.random.default_rng(0).integers(100, 160, black.shape, dtype=np.uint8)
    for rgb, own, status in ((lit, depth, "none"), (black, depth, "unsure"), (black, None, "unsure")):
        view = wordground.View(rgb, own, CAMERA)
        assert model.describe(view) == []
        assert (model.find(view, "the red ball").status, model.find(view, "zebra").object) == (status, None)


def test_a_folder_is_answered_row_by_row(toy_run, tmp_path):
    save(tmp_path / "a" / "1.png", *THINGS)
    save(tmp_path / "b" / "1.png", *reversed(THINGS))
    write_rows(tmp_path / "descriptions.csv", [("item", "text"), ("b", "red"), ("a", "red"), ("b", "stick")])
    assert [line["object"] for line in answers("find", toy_run.checkpoint, tmp_path)] == [3, 1, 2]


def test_a_point_cloud_is_a_picture(rendered_run, shared_data):
    lines = answers("describe", rendered_run.checkpoint, shared_data / "osd" / "learn35.pcd")
    assert lines
    assert all(0.4 < line["centroid"][2] < 1.5 for line in lines)


def test_render_is_seeded_and_keeps_what_is_there(rendered, tmp_path):
    assert answers("render", tmp_path / "0", "--scenes", 1) == [{"folder": str(tmp_path / "0"), "scenes": 1}]
    answers("render", tmp_path / "1", "--scenes", 1, "--seed", 1)
    first, again, other = (
        (root / "scene0000/view.png").read_bytes() for root in (rendered, *sorted(tmp_path.iterdir()))
    )
    assert first == again != other
    assert "already exists" in refusal("render", tmp_path / "0")


def test_segment_gives_each_picture_a_mask_of_its_own(rendered, tmp_path):
    pictures = [rendered / f"scene000{number}" / "view.png" for number in (0, 1, 1)]
    lines = answers("segment", *pictures, "--out", tmp_path)
    assert len({line["mask"] for line in lines}) == 3
    for picture, line in zip(pictures, lines, strict=True):
        mask, truth = (np.asarray(Image.open(file)) for file in (line["mask"], picture.with_name("view_mask.png")))
        assert (line["image"], line["objects"]) == (str(picture), mask.max())
        assert (mask * truth > 0).sum() > 0.8 * np.logical_or(mask, truth).sum()


def test_bad_input_is_refused_by_name(toy_run, toy_scene, tmp_path):
    corrupt, flat = tmp_path / "corrupt.png", save(tmp_path / "flat.png", *THINGS, depth=False)
    corrupt.write_bytes(toy_scene.read_bytes()[:100])
    lost = shutil.copytree(toy_scene.parent, tmp_path / "lost", ignore=shutil.ignore_patterns("camera.json"))
    (tmp_path / "empty").mkdir()
    for (command, *arguments), message in [
        (("describe", corrupt), "corrupt.png: cannot be read"),
        (("describe", tmp_path / "no.png"), "no.png: there is no such picture"),
        (("describe", tmp_path / "empty"), "empty: there are no pictures"),
        (("describe", lost), "write a camera.json"),
        (("describe", flat, "--language", "fr"), "Choose one of en"),
        (("find", flat), "needs a phrase"),
        (("find", flat, "?!"), "has no words"),
        (("find", flat, "red " * 600), "limit is 2,000"),
        (("evaluate", "seed=1"), "only data settings"),
    ]:
        assert message in refusal(command, toy_run.checkpoint, *arguments)
    assert "Looked for flat_depth.png" in refusal("segment", flat, "--out", tmp_path, "--segmenter", "geometry")


def test_python_has_one_exception_type(model):
    with pytest.raises(wordground.WordgroundError, match=r"wordground\.View"):
        model.describe(draw()[0])
