"""The built-in meanings of relations and scales. Each is graded, since people's are vague."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from groundcore.reference.layout import SLACK, Layout, Objects, Pairs, PictureLayout

OPPOSITES = {
    "left": "right", "front": "back", "top": "bottom", "near": "far", "middle": "outer", "alone": "crowded",
    "big": "small", "tall": "short", "wide": "narrow", "thick": "thin", "long": "stubby", "flat": "slender",
    "dark": "light", "lying": "upright", "empty": "laden", "tilted": "level",
}  # fmt: skip
OPPOSITES |= {opposite: scale for scale, opposite in OPPOSITES.items()}
DIRECTIONS = {"right": (1, 0), "left": (-1, 0), "back": (0, 1), "front": (0, -1)}
PLACES = frozenset([*DIRECTIONS, "top", "bottom", "near", "far", "middle", "outer", "alone", "crowded"])
STATES = ("lying", "upright", "empty", "tilted")  # true or false of a thing, whatever else is there
VIEWED = frozenset([*DIRECTIONS, "near", "far", "above", "below", "top", "bottom"])  # which depend on who looks

HALF_TRUE_ANGLE = 55  # degrees from straight left, at which "left of" is as likely true as not
NEXT_TO = 0.6  # the gap, in middling objects' widths, at which "next to" is
FAR_OFF = 0.45  # the truth of "left of" at any distance
INDIRECTLY = 0.4  # the truth of "on" or "under" with something in between


class Relations:
    """What holds among one scene's objects, for a viewer at the camera or `opposite` it."""

    def __init__(self, layout: Layout, lightness: Objects) -> None:
        self.layout, self.lightness = layout, lightness
        self._others = 1 - np.eye(len(layout))

    def holds(self, relation: str, opposite: bool, closely: bool = False) -> Pairs:
        layout = self.layout
        if relation in DIRECTIONS:
            # Of all that lies behind a thing, people mean what is near it, with nothing in the way.
            near = np.exp(-layout.gaps / layout.unit / (1.0 if closely else 3.0))
            clear = 1 - self._blocked * (0.9 if closely else 0.6)
            return self._towards(relation, opposite) * clear * (FAR_OFF + (1 - FAR_OFF) * near)
        if relation in ("above", "below"):
            over = np.maximum(layout.over, self._further_up(opposite, closely))
            return over if relation == "above" else over.T
        on = np.maximum(layout.resting, (0.1 if closely else INDIRECTLY) * layout.over) * (1 - layout.inside / 1.5)
        truths = {
            "on": lambda: on,
            "under": lambda: on.T,
            "inside": lambda: layout.inside,
            "around": lambda: np.maximum(layout.inside, on / 2).T,
            "from": lambda: np.maximum(on, layout.inside),
            "beside": lambda: self._beside ** (2 if closely else 1),
            "far": lambda: expit(2 * (layout.gaps / layout.unit - 2)),
            "touching": lambda: self._touching,
            "leaning": lambda: self._leaning,
        }
        return truths[relation]() * self._others

    def between(self, first: int, second: int) -> Objects:
        """Return how truly each object is between two others, on the table or in a stack."""
        centres, over = self.layout.centres, self.layout.over
        one, other = centres[first] - centres, centres[second] - centres
        lengths = (np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)).clip(min=1e-9)
        angle = np.degrees(np.arccos(((one * other).sum(1) / lengths).clip(-1, 1)))
        level = expit((angle - 105) / 15) * (1 - self._stacked[first]) * (1 - self._stacked[second])
        piled = np.maximum(over[first] * over[:, second], over[second] * over[:, first])
        return np.maximum(level, piled) * self._others[first] * self._others[second]

    def flanked(self, first: int, second: int) -> Objects:
        """Of many that might do, "between two cups" means the ones on either hand."""
        return self.between(first, second) * np.prod(1 - 0.5 * self._blocked[[first, second]], axis=0)

    def values(self, scale: str, opposite: bool) -> Objects:
        """Measure the objects on a scale, in units of a difference that anyone would notice."""
        if (measure := self._measures(opposite).get(scale)) is None:
            return -self.values(OPPOSITES[scale], opposite)
        return measure()

    def distances(self) -> Pairs:
        layout = self.layout
        rise = layout.tops[:, None] - layout.tops if layout.has_depth else 0
        centres = np.hypot(np.linalg.norm(layout.centres[:, None] - layout.centres, axis=-1), rise / 2)
        return (centres + layout.gaps) / self._step / 2

    @cached_property
    def stacks(self) -> Float[np.ndarray, "stack object"]:
        _, stack = connected_components(self._stacked > 0.5)
        members = stack == np.unique(stack)[:, None]
        return members[members.sum(1) > 1]

    def _measures(self, opposite: bool) -> dict[str, Callable[[], Objects]]:
        layout, step, sign = self.layout, self._step, -1 if opposite else 1
        length, width, height = np.log(layout.sizes).T * 5  # a fifth more is plainly more
        least, most = np.minimum(width, height), np.maximum(length, height)
        return {
            "right": lambda: sign * layout.centres[:, 0] / step,
            "back": lambda: sign * layout.centres[:, 1] / step,
            "far": lambda: self._distance_from_viewer(opposite) / step,
            "top": lambda: self._levels(opposite),
            "outer": lambda: np.linalg.norm(layout.centres - self._middle, axis=1) / step,
            "alone": lambda: np.sort(layout.gaps + 1e3 * np.eye(len(layout)), axis=1)[:, :2].mean(1).clip(max=9) / step,
            # The least side is the hardest to measure, and counts least with people too.
            "big": lambda: (length + width + height) / 2 - least / 4,
            "tall": lambda: height,
            "long": lambda: most,
            "wide": lambda: (length + np.log(layout.widths[:, 0].clip(min=SLACK)) * 5) / 2,
            "thick": lambda: least,
            "flat": lambda: length / 2 - height,
            "upright": lambda: np.minimum(height - length, height - width) / 2 + (height - width) / 2,
            "empty": lambda: 1.5 - 3 * np.maximum(layout.inside, layout.resting).max(0),
            "tilted": lambda: 2.5 * layout.tilted - 1,
            "light": lambda: self.lightness * 12,
        }

    @cached_property
    def _step(self) -> float:
        return self.layout.unit / 2

    @cached_property
    def _middle(self) -> Float[np.ndarray, "2"]:
        centres = self.layout.centres
        return (centres.mean(0) + (centres.min(0) + centres.max(0)) / 2) / 2

    def _distance_from_viewer(self, opposite: bool) -> Objects:
        """People take nearness partly as the distance, and partly as how far forward a thing stands."""
        offsets = (self.layout.centres - self._middle) * (-1 if opposite else 1)
        if not self.layout.has_depth:
            return offsets[:, 1]
        viewer = np.array([0 if opposite else -self._middle[0], -max(abs(self._middle[1]), 3 * self.layout.unit)])
        return (offsets[:, 1] + np.linalg.norm(offsets - viewer, axis=1)) / 2

    def _levels(self, opposite: bool) -> Objects:
        layout = self.layout
        if isinstance(layout, PictureLayout):
            return layout.pixels[..., 1].mean(1) / self._step
        if self._is_flat:
            return self.values("back", opposite)
        return (layout.tops + layout.bottoms) / self._step + (layout.over.sum(1) - layout.over.sum(0)) / 2

    @cached_property
    def _is_flat(self) -> bool:
        """With nothing stacked and all of one height, "top" and "above" can only be about the view."""
        return self._stacked.max() < 0.5 and np.ptp(self.layout.tops) < self.layout.unit / 2

    def _further_up(self, opposite: bool, closely: bool) -> Pairs:
        share = 1.0 if self._is_flat or not self.layout.has_depth else 0.1
        return share * self.holds("back", opposite, closely)

    def _towards(self, side: str, opposite: bool) -> Pairs:
        layout, direction = self.layout, np.array(DIRECTIONS[side]) * (-1 if opposite else 1)
        offsets = layout.centres[:, None] - layout.centres
        sideways = layout.widths[:, 6 if direction[0] else 0]
        # Whatever lies square in front of a wide thing is in front of it, however far off its centre.
        aside = np.abs(offsets @ direction[::-1]) - np.abs(sideways[:, None] - sideways) / 3
        angle = np.degrees(np.arctan2(aside.clip(min=0), offsets @ direction))
        stacked = self._stacked * (0.8 if layout.has_depth else 0.3)
        return expit((HALF_TRUE_ANGLE - angle) / 11) * (1 - stacked) * self._others

    @cached_property
    def _stacked(self) -> Pairs:
        stacked = np.maximum(self.layout.over, self.layout.inside)
        return np.maximum(stacked, stacked.T)

    @cached_property
    def _blocked(self) -> Pairs:
        """Return how surely some third object stands in the way from one to the other."""
        centres, radii = self.layout.centres, self.layout.widths.min(1) / 2
        blocked = np.zeros_like(self._others)
        for one, start in enumerate(centres):
            paths = centres - start
            lengths = np.linalg.norm(paths, axis=1).clip(min=1e-9)[:, None]
            along = paths @ paths.T / lengths  # by far end, and third object
            aside = np.sqrt((lengths.T**2 - along**2).clip(min=0))
            in_the_way = expit(6 * (1.2 - aside / radii.clip(min=SLACK))) * (along > 0) * (along < lengths - 1e-6)
            blocked[one] = (in_the_way * (1 - self._stacked[one]) * (1 - self._stacked)).max(1)
        return blocked

    @cached_property
    def _beside(self) -> Pairs:
        """On a sparse table, a thing's nearest neighbour is next to it even from some way off."""
        gaps = self.layout.gaps / self.layout.unit
        nearest = (gaps + 9 * (np.eye(len(gaps)) + (self._stacked > 0.5))).min(1).clip(max=2)
        spare = gaps - 0.65 * (nearest[:, None] + 2 * nearest) / 3
        return expit((NEXT_TO - spare) * 6) * (1 - 0.8 * self._stacked) * (1 - 0.7 * self._blocked) * self._others

    @cached_property
    def _touching(self) -> Pairs:
        """Where two things touch is often hidden, so their footprints count too."""
        layout, reach = self.layout, max(SLACK, self.layout.unit / 6)
        level = np.minimum(layout.tops[:, None], layout.tops) > np.maximum(layout.bottoms[:, None], layout.bottoms)
        apart = np.where(level & layout.has_depth, (layout.separations + layout.gaps) / 2, layout.separations)
        return np.maximum(expit(4 * (1 - apart / reach)), layout.resting + layout.resting.T).clip(max=1)

    @cached_property
    def _leaning(self) -> Pairs:
        layout = self.layout
        propped = self._touching * (1 - layout.over.T) * (layout.bottoms[:, None] < layout.tops + SLACK)
        return propped * (0.35 + 0.65 * layout.tilted[:, None])
