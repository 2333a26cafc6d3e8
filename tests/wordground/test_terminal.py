"""A user's names and phrases are shown, and never obeyed."""

import io
import json
import shutil
import sys

import pytest
from running import cli

from wordground.cli import main

STEERING = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"


@pytest.fixture
def odd_picture(toy_scene, tmp_path):
    return shutil.copytree(toy_scene.parent, tmp_path / f"a{STEERING}b") / toy_scene.name


def test_control_codes_are_spelled_out(toy_run, odd_picture, own_toys, tmp_path):
    (own_toys / f"stray{STEERING}.txt").touch()
    shutil.copytree(own_toys / "red_ball_0", own_toys / f"item{STEERING}")
    for command in (
        ["find", toy_run.checkpoint, odd_picture, f"the red ball {STEERING}"],
        ["describe", toy_run.checkpoint, odd_picture, "--words", f"red{STEERING}"],
        ["find", toy_run.checkpoint, odd_picture.with_name("missing.png"), "the ball"],
        ["check", own_toys, "--out", tmp_path / f"{STEERING}.html", "--segmenter", "geometry"],
    ):
        _, out, err = cli(*command)
        assert "\\u001b" in out + err
        assert not set(out + err) & set("\x1b\x07\x9b\r\u202e")


def test_json_keeps_the_text_and_holds_no_control_code(toy_run, odd_picture):
    _, out, _ = cli("find", toy_run.checkpoint, odd_picture, text := f"the red ball {STEERING}", "--json")
    assert out.removesuffix("\n").isprintable()
    assert (json.loads(out)["text"], json.loads(out)["image"]) == (text, str(odd_picture))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_hindi_on_a_console_that_lacks_it(toy_run, toy_scene, monkeypatch, encoding, options):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding))
    assert main(["find", str(toy_run.checkpoint), str(toy_scene), "लाल", *options]) == 0
    assert b"\\u0932\\u093e\\u0932" in written.getvalue()
