import numpy as np
import pytest

from datamodules.scenes.kinds import KINDS
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.meshes import box
from datamodules.scenes.optics import frame
from datamodules.scenes.scene import COLORS, MATERIALS, Scene, Setting, Thing, numbered


@pytest.fixture(scope="session")
def scenes():
    return [sample_scene(np.random.default_rng([0, number])) for number in range(240)]


@pytest.fixture(scope="session")
def stage():
    def stage(*things):
        rng = np.random.default_rng(0)
        return Scene(numbered(list(things), rng), frame(things, degrees_down=40), Setting.sample(rng))

    return stage


@pytest.fixture(scope="session")
def every_kind(stage):
    rng, colors = np.random.default_rng(0), list(COLORS)
    return stage(
        *(
            Thing(name, colors[n % 10], "big", MATERIALS[n % 2], kind.vary("big", rng)[0], (n % 5 / 4, n // 5 / 4, 0))
            for n, (name, kind) in enumerate(KINDS.items())
        )
    )


@pytest.fixture(scope="session")
def block():
    """Makes cubes 10 cm wide."""

    def block(x=0.0, y=0.0, z=0.0, color="red", material="matte", id=0):
        return Thing("cube", color, "big", material, box(0.1, 0.1, 0, 0.1), (x, y, z), id)

    return block
