"""Possible worlds: draws of what is really true of a scene, given all that is uncertain or vague about it."""

import zlib
from collections.abc import Hashable
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import ndtri

from groundcore.reference.expression import Viewer
from groundcore.vision.rig import Rig

MOST_WORLDS, FEWEST_WORLDS = 2048, 256
CROWD = 24  # objects, beyond which fewer worlds are drawn
SHARED_DOUBT = 0.45  # the share of the doubt about a word that is about where its boundary lies, for all objects alike
ADDRESSEE_VIEW = 0.8  # how often a bare "left" is the listener's
SAME_VIEW = 0.92  # ... is the viewer's whom the request names elsewhere

Sets = Bool[np.ndarray, "world object"]
Values = Float[np.ndarray, "world object"]


class Worlds:
    """A draw depends only on what it is about, so an answer never changes, and a word means one thing in a world."""

    def __init__(
        self, objects: int, rig: Rig, likeness: Float[np.ndarray, "object object"] | None, count: int | None = None
    ) -> None:
        self.count = count or max(FEWEST_WORLDS, int(MOST_WORLDS * min(1, CROWD / objects) ** 2))
        self.shape, self.rig = (self.count, objects), rig
        self._likeness = np.eye(objects) if likeness is None else likeness

    def true(
        self, about: Hashable, probabilities: np.ndarray, looks: bool = False, shared: float = SHARED_DOUBT
    ) -> Sets:
        """Draw truths with these probabilities. With `looks`, objects that look alike tend to share one."""
        own = self.noise(about)
        doubt = np.sqrt(shared) * self.normal(about) + np.sqrt(1 - shared) * (own @ self._mixing if looks else own)
        return doubt < ndtri(probabilities)

    def noise(self, about: Hashable) -> Values:
        return self._generator(about, "each").standard_normal(self.shape, dtype=np.float32)

    def uniform(self, about: Hashable) -> Float[np.ndarray, "world 1"]:
        """Draw one number a world, evenly spread, which makes the shares of worlds precise."""
        return (self._generator(about, "all").permutation(self.count)[:, None] + 0.5) / self.count

    def normal(self, about: Hashable) -> Float[np.ndarray, "world 1"]:
        return ndtri(self.uniform(about))

    def opposite(self, viewer: Viewer, named: Viewer) -> Bool[np.ndarray, "world 1"]:
        """Draw whether a direction is seen from across the table. `named` is whom the request names elsewhere."""
        if viewer:
            return np.full((self.count, 1), self.rig.is_opposite(viewer))
        usual, other = ("speaker", "listener") if named == "speaker" else ("listener", "speaker")
        is_usual = self.uniform("viewer") < (SAME_VIEW if named else ADDRESSEE_VIEW)
        return np.where(is_usual, self.rig.is_opposite(usual), self.rig.is_opposite(other))

    @cached_property
    def _mixing(self) -> Float[np.ndarray, "object object"]:
        return np.linalg.cholesky(0.999 * self._likeness + 0.001 * np.eye(len(self._likeness))).T

    @staticmethod
    def _generator(*about: Hashable) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(repr(about).encode(errors="replace")))
