import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
import torch
from drawing import CAMERA, draw, save
from PIL import Image

from groundcore.cache import made_once
from groundcore.errors import WordgroundError
from groundcore.files import whole, write_text
from groundcore.vision.features import Recipe, perceive
from groundcore.vision.pictures import Picture

RECIPE = Recipe(("palette", "extents"))

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "mug" / "v.png", ("red", "ball"))


@pytest.fixture
def reads(monkeypatch):
    """The pictures that have been decoded."""
    log, read = [], Picture.read
    monkeypatch.setattr(Picture, "read", lambda self: log.append(self.path) or read(self))
    return log


def see(path, recipe=RECIPE):
    return tensors(next(perceive([Picture.at(path)], recipe, surfaces=True)))


def uncached(path, recipe=RECIPE):
    return tensors(next(perceive([Picture.at(path).read()], recipe, surfaces=True)))


def tensors(percept):
    return {name: value for name, value in asdict(percept).items() if name not in ("rig", "mask_source")}


def test_a_picture_is_decoded_once_under_any_name(path, reads, tmp_path):
    first, copy = see(path), shutil.copytree(path.parent, tmp_path / "copy") / path.name
    torch.testing.assert_close(see(copy), first, rtol=0, atol=0)
    assert reads == [path]


def test_recipes_do_not_answer_for_each_other(path, reads):
    other = Recipe(("histogram",))
    assert [list(see(path, recipe)["blocks"]) for recipe in (RECIPE, other, RECIPE, other)] == 2 * [
        ["palette", "extents"],
        ["histogram"],
    ]
    assert len(reads) == 2


@pytest.mark.parametrize("name", ["v.png", "v_depth.png", "v_mask.png", "camera.json"])
def test_an_edit_is_seen_even_if_the_date_is_kept(path, name):
    before, file = see(path), path.with_name(name)
    dates = file.stat()
    if name == "camera.json":
        file.write_text(json.dumps(CAMERA | {"fx": 300}))
    else:
        Image.fromarray(np.roll(np.asarray(Image.open(file)), 5, axis=1)).save(file)
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    torch.testing.assert_close(see(path), uncached(path))
    with pytest.raises(AssertionError):
        torch.testing.assert_close(see(path), before)


def test_a_picture_replaced_while_it_is_read_is_not_remembered(path, monkeypatch):
    original, read = path.read_bytes(), Picture.read
    with monkeypatch.context() as patch:
        patch.setattr(Picture, "read", lambda self: Image.fromarray(draw(("blue", "ball"))[0]).save(path) or read(self))
        see(path)
    path.write_bytes(original)
    torch.testing.assert_close(see(path), uncached(path))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_an_entry_cut_short_is_computed_again(path, empty_cache, share):
    first = see(path)
    (entry,) = empty_cache.rglob("*.safetensors")
    content = entry.read_bytes()
    entry.write_bytes(content[: int(share * len(content))])
    torch.testing.assert_close(see(path), first)
    assert entry.stat().st_size == len(content)


def test_a_cache_that_cannot_be_written_costs_no_answer(path, empty_cache):
    empty_cache.write_text("a file where the folder should be")
    torch.testing.assert_close(see(path), uncached(path))


def test_bad_and_empty_pictures_keep_their_places_in_a_batch(path, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    paths = [tmp_path / "bad.png", save(tmp_path / "empty.png"), path]
    for _ in ("computed", "remembered"):
        bad, empty, good = perceive(map(Picture.at, paths), RECIPE)
        assert isinstance(bad, WordgroundError)
        assert (len(empty), len(good)) == (0, 1)


def test_runs_that_want_the_same_thing_make_it_once():
    drafts = []

    def make(draft):
        drafts.append(draft)
        draft.write_text("made")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: made_once("thing", make).read_text(), range(8))) == {"made"}
    assert len(drafts) == 1


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "file", "old")
    with pytest.raises(WordgroundError, match="file: cannot be written"), whole(tmp_path / "file") as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
