"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from drawing import draw
from running import QUICK, cli

from groundcore.corpus.folder import read_folder
from groundcore.vision.pictures import Picture
from wordground.cli.arguments import parse
from wordground.training.settings import read_settings

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", ROOT / "recipes/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line for block in blocks(page, r"\w*") for line in block.replace("\\\n", " ").splitlines())
    typed = (re.sub(r"^python train.py", "wordground train", line) for line in lines)
    return [shlex.split(line, comments=True)[1:] for line in typed if line.startswith("wordground ")]


def test_the_first_session_and_the_python_example_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/using.md"
    for command in commands(page):
        status, _, error = cli(*command, *([*QUICK, "model.cue=none"] if command[0] == "train" else []))
        assert status == 0, (command, error)
    (example,) = blocks(page, "python")
    exec(example, {})
    assert "blue/color[1]" in capsys.readouterr().out
    assert {"found.png", "teddy.ckpt", "run-2.ckpt"} <= {file.name for file in tmp_path.iterdir()}


def test_every_command_shown_is_one_that_exists():
    shown = [parse(command) for page in PAGES for command in commands(page)]
    assert len(shown) > 15
    for options in shown:
        if options.run.endswith(":train") and not options.multirun:
            assert read_settings(options.settings)["model"]["name"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if heading else [""]
        assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_saved_frames_read_back_as_a_data_folder(rendered, tmp_path):
    view = Picture.at(rendered / "scene0007/view.png").read()
    matrix = np.array([[view.camera.fx, 0, view.camera.cx], [0, view.camera.fy, view.camera.cy], [0, 0, 1]])
    frame = view.rgb[..., ::-1], (view.depth * 1000).round().astype(np.uint16)
    for text in ("a torus, orange", "un cuchillo azul"):
        runpy.run_path(ROOT / "examples/save_frames.py")["save_frame"](tmp_path, "table", *frame, matrix, text)
    corpus = read_folder(tmp_path)
    assert [description.text for description in corpus.descriptions] == ["a torus, orange", "un cuchillo azul"]
    _, saved = (picture.read() for picture in corpus.pictures["table"])
    assert saved.camera == view.camera
    assert np.array_equal(saved.rgb, view.rgb)
    assert np.array_equal(saved.depth, view.depth)


def test_the_camera_loop_waits_for_the_object_and_returns_its_place(toy_run):
    matrix = np.array([[200, 0, 23.5], [0, 200, 23.5], [0, 0, 1]])
    absent, present = draw(("blue", "ball"), ("green", "ball")), draw(("blue", "ball"), ("red", "ball"))
    scenes = [draw(), absent, present, absent, present, present]
    frames = [(rgb[..., ::-1], depth) for rgb, depth, _ in scenes]
    point_to_reach = runpy.run_path(ROOT / "examples/camera_loop.py")["point_to_reach"]

    _, depth, mask = scenes[-1]
    rows, columns = np.nonzero(mask == 2)
    metres = depth[rows, columns] / 1000
    centroid = (np.linalg.inv(matrix) @ [columns * metres, rows * metres, metres]).mean(1)
    assert point_to_reach(toy_run.checkpoint, "the red one", frames, matrix) == pytest.approx(centroid, abs=0.01)
    assert point_to_reach(toy_run.checkpoint, "the red one", frames[:4], matrix) is None
