"""What makes metal look like metal in both renderers. With nothing to mirror, it would look like paint."""

import numpy as np

from datamodules.scenes.meshes import Floats
from datamodules.scenes.scene import Thing

BOW = 0.45


def surroundings(directions: Floats) -> Floats:
    """The brightness in each unit direction, about 1 on average: slanting strips of light in a dim room."""
    x, y, z = directions.T
    glow = (0.5 + 0.5 * np.sin(5 * x + 1.2 * y + 2.5 * z + 1)) ** 2
    return 0.25 + 2.4 * glow * glow


def bow(thing: Thing) -> Floats:
    """A tilt for each vertex's normal. Sheet metal is never quite flat, so even a cube's face shows a streak."""
    offsets = thing.shape.vertices - [0, 0, (thing.top - thing.bottom) / 2]
    return BOW * (thing.material == "metallic") * offsets / (2 * np.abs(offsets).max())
