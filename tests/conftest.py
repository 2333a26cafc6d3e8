import os
import shutil
from pathlib import Path

import pytest
from drawing import save, write_toys
from hypothesis import settings
from running import answers, train

from groundcore.parsing.encoder import download_encoder

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real data sets, which may not be redistributed and so lie beside the checkout."""
    if not SHARED_DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the real data sets are not at {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORDGROUND_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def parser_encoder():
    """Download it first, since some tests disable sockets or expect nothing on standard error."""
    download_encoder()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDGROUND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """A data folder of 24 drawn objects with depth: balls and sticks in four colours. Not to be changed."""
    return write_toys(tmp_path_factory.mktemp("toys"))


@pytest.fixture
def own_toys(toys, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(toys, tmp_path / "toys")


@pytest.fixture(scope="session")
def toy_run(toys, tmp_path_factory):
    """GSEM trained on the toys, with a quarter held out."""
    return train(toys, tmp_path_factory.mktemp("toy-run"))


@pytest.fixture(scope="session")
def toy_scene(tmp_path_factory):
    """A picture that no run has seen: 1 is a red ball, 2 a blue stick, and 3 a blue ball."""
    things = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]
    return save(tmp_path_factory.mktemp("toy-scene") / "scene.png", *things)


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """A data folder of 24 generated scenes, with a key. Not to be changed."""
    folder = tmp_path_factory.mktemp("rendered")
    answers("render", folder, "--scenes", 24)
    return folder


@pytest.fixture(scope="session")
def rendered_run(rendered, tmp_path_factory):
    """GSEM trained on those scenes, with a quarter held out."""
    return train(rendered, tmp_path_factory.mktemp("rendered-run"))


@pytest.fixture(scope="session")
def many_scenes(tmp_path_factory):
    """A data folder of 160 generated scenes, which is enough to learn relations from. Not to be changed."""
    folder = tmp_path_factory.mktemp("many-scenes")
    answers("render", folder, "--scenes", 160, "--seed", 5)
    return folder
