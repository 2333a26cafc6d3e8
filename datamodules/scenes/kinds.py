"""The 19 kinds of object: how each may vary, and what it can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from datamodules.scenes import shapes
from datamodules.scenes.meshes import Floats, Mesh

METRES_A_UNIT = {"small": 0.09, "big": 0.16}
SCALE_SPREAD = 0.06
PROPORTION_SPREAD = 0.12


class Seat(NamedTuple):
    """A level disc on a model's axis, where another object can stand."""

    height: float
    radius: float


@dataclass(frozen=True)
class Kind:
    """`turn` is how many degrees it may turn from facing the camera before its handle, face or outline is lost."""

    build: Callable[[], Mesh]
    turn: float = 180
    keeps_proportions: bool = False
    top: Seat | None = None
    hollow: Seat | None = None

    @cached_property
    def model(self) -> Mesh:
        return self.build()

    def vary(self, size: str, rng: np.random.Generator) -> tuple[Mesh, Floats]:
        """Return one object of this kind in metres, and the factors that the model was scaled by."""
        slimness = 1 if self.keeps_proportions else 1 + rng.uniform(-1, 1) * PROPORTION_SPREAD
        scale = METRES_A_UNIT[size] * (1 + rng.uniform(-1, 1) * SCALE_SPREAD)
        factors = scale * np.array([slimness**-0.5, slimness**-0.5, slimness])
        model = self.model.mirrored() if rng.random() < 0.5 else self.model
        return model.scaled(factors).turned("z", rng.uniform(-self.turn, self.turn)), factors


KINDS = {
    "ball": Kind(shapes.ball, keeps_proportions=True),
    "barrel": Kind(shapes.barrel, top=Seat(0.92, 0.31)),
    "basket": Kind(shapes.basket, turn=45, hollow=Seat(0.03, 0.36)),
    "book": Kind(shapes.book, turn=70, top=Seat(0.201, 0.36)),
    "bottle": Kind(shapes.bottle),
    "cage": Kind(shapes.cage, hollow=Seat(0.07, 0.39)),
    "canister": Kind(shapes.canister),
    "car": Kind(shapes.car, turn=45),
    "cone": Kind(shapes.cone),
    "crate": Kind(shapes.crate, hollow=Seat(0.04, 0.4)),
    "cube": Kind(shapes.cube, keeps_proportions=True, top=Seat(0.66, 0.33)),
    "cup": Kind(shapes.cup, turn=35),
    "cylinder": Kind(shapes.cylinder, top=Seat(0.82, 0.33)),
    "flask": Kind(shapes.flask, turn=50),
    "glass": Kind(shapes.glass),
    "knife": Kind(shapes.knife, turn=45),
    "pan": Kind(shapes.pan, turn=50, hollow=Seat(0.03, 0.36)),
    "torus": Kind(shapes.torus),
    "toy": Kind(shapes.toy, turn=35),
}
