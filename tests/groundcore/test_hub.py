"""A first run, and caches that an earlier run left partly filled."""

import json
import shutil

import pytest
import transformers
from huggingface_hub import constants

from groundcore import hub
from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def source(tmp_path, monkeypatch):
    """An encoder of which only config.json is cached."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    source = Pretrained.pin(ENCODER)
    assert [file.name for file in source.folder(hub.CONFIG).iterdir()] == ["config.json"]
    return source


def test_the_tokenizer_is_fetched_although_the_config_is_cached(source):
    assert source.load_tokenizer().tokenize("Red cup") == ["red", "cup"]


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "config.json"])
@pytest.mark.parametrize("kept", [None, 0, 40])
def test_a_file_that_is_missing_or_cut_short_is_fetched_again(source, name, kept):
    file = source.folder(hub.TOKENIZER) / name
    whole = file.read_bytes()
    file.unlink() if kept is None else file.write_bytes(whole[:kept])
    assert source.load_tokenizer().tokenize("Red cup") == ["red", "cup"]
    assert file.read_bytes() == whole


def test_weights_are_announced_mended_and_then_need_no_network(source, capsys, monkeypatch):
    file = source.folder(hub.WEIGHTS) / "model.safetensors"
    assert "91 MB" in capsys.readouterr().err
    with file.open("r+b") as weights:
        weights.truncate(1_000_000)
    source.folder(hub.WEIGHTS, hub.TOKENIZER)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert source.load().config.hidden_size == 384
    assert source.load_tokenizer().tokenize("cup") == ["cup"]


def test_with_no_network_a_missing_part_gives_the_command(source, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    for load in (source.load, source.load_tokenizer):
        with pytest.raises(WordgroundError, match=f"hf download {ENCODER} --revision {source.revision}"):
            load()


def test_a_folder_without_its_tokenizer_is_refused(source, tmp_path):
    folder = shutil.copytree(source.folder(hub.CONFIG), tmp_path / "own")
    assert json.loads((folder / "config.json").read_text())["model_type"] == transformers.BertConfig.model_type
    with pytest.raises(WordgroundError, match="tokenizer's files are missing"):
        Pretrained.pin(str(folder)).load_tokenizer()
