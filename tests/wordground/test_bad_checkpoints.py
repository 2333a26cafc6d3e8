import os

import pytest
import torch
from running import refusal


@pytest.fixture
def saved(toy_run):
    return torch.load(toy_run.checkpoint, weights_only=True)


@pytest.fixture
def refused(tmp_path, toy_scene):
    def refused(content):
        path = tmp_path / "other.ckpt"
        path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
        message = refusal("describe", path, toy_scene)
        assert str(path) in message
        return message

    return refused


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_cut_short(toy_run, refused, share):
    content = toy_run.checkpoint.read_bytes()
    assert "cut short" in refused(content[: int(share * len(content))])


def test_one_byte_changed(toy_run, refused):
    content = bytearray(toy_run.checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    assert "damaged" in refused(bytes(content))


def test_foreign(toy_run, toy_scene, refused):
    assert "not a checkpoint" in refused(toy_scene.read_bytes())
    for content in (torch.nn.Linear(1, 1).state_dict(), torch.nn.Linear(1, 1), torch.zeros(1)):
        assert "not a wordground checkpoint" in refused(content)


def test_newer(saved, refused):
    assert "Upgrade wordground" in refused(saved | {"version": saved["version"] + 1})


def test_incomplete(saved, refused):
    assert "damaged" in refused(saved | {"model": {"family": "os", "state": {}}})


def test_code_in_a_checkpoint_is_never_run(saved, refused, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "not a wordground checkpoint" in refused(saved | {"extra": Maker()})
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_cannot_choose_what_evaluate_imports(saved, tmp_path):
    saved["config"]["data"]["_target_"] = "pathlib.Path"
    torch.save(saved, tmp_path / "other.ckpt")
    assert "pathlib.Path is not a data source" in refusal("evaluate", tmp_path / "other.ckpt")
