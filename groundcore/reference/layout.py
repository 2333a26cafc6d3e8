"""A scene's geometry: where the objects are, how large, and what touches or rests on what.

Coordinates are right, away and up as the camera sees them. Pairs are indexed by referent, then landmark.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.spatial import cKDTree
from scipy.special import expit

from groundcore.vision.extents import STRAY
from groundcore.vision.features import Percept

Objects = Float[np.ndarray, " object"]
Pairs = Float[np.ndarray, "object object"]

HEADINGS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
COMPASS = np.stack([np.cos(HEADINGS), np.sin(HEADINGS)], axis=1)
SLACK = 0.01  # metres: a depth camera's noise, and the spacing of the sampled points
UNDERFOOT = 8  # points of a surface, of which the highest is taken as its height at a place
PICTURED_SIZE = 0.12  # metres: how large the middling object is taken to be, where there is no depth


@dataclass(eq=False)
class Layout:
    """From point clouds."""

    clouds: Float[np.ndarray, "object point 3"]
    has_depth = True

    def __len__(self) -> int:
        return len(self.clouds)

    @cached_property
    def reach(self) -> Float[np.ndarray, "object heading"]:
        """Return each footprint, as how far it reaches in each direction."""
        return np.quantile(self.clouds[..., :2] @ COMPASS.T, 1 - STRAY / 2, axis=1)

    @cached_property
    def widths(self) -> Float[np.ndarray, "object heading"]:
        return self.reach + np.roll(self.reach, len(COMPASS) // 2, axis=1)

    @cached_property
    def centres(self) -> Float[np.ndarray, "object 2"]:
        """Return the footprints' centres. The points' own mean leans towards the camera."""
        return self.reach @ COMPASS * 2 / len(COMPASS)

    @cached_property
    def tops(self) -> Objects:
        return np.quantile(self.clouds[..., 2], 1 - STRAY / 2, axis=1)

    @cached_property
    def lowest_seen(self) -> Objects:
        return np.quantile(self.clouds[..., 2], STRAY / 2, axis=1)

    @cached_property
    def bottoms(self) -> Objects:
        """An object that rests on no other reaches down to the table, though its foot may be hidden."""
        on_table = (self.over.max(1) < 0.5) & (self.lowest_seen > -SLACK) & (self.lowest_seen.min() < 3 * SLACK)
        return np.where(on_table, 0, self.lowest_seen)

    @cached_property
    def boxes(self) -> tuple[Float[np.ndarray, "object 3"], Objects]:
        """Return the length, width and height of the least upright boxes, and their turn from the camera's right."""
        turns = np.linspace(0, np.pi, 90, endpoint=False)
        along = self.clouds[..., :2] @ np.stack([np.cos(turns), np.sin(turns)])
        spans = np.ptp(np.quantile(along, [STRAY / 4, 1 - STRAY / 4], axis=1), axis=0)
        across = np.roll(spans, len(turns) // 2, axis=1)
        best = np.where(spans >= across, spans * across, np.inf).argmin(1)
        rows = np.arange(len(self))
        sizes = np.stack([spans[rows, best], across[rows, best], self.tops - self.bottoms], axis=1)
        return sizes, (turns[best] + np.pi / 2) % np.pi - np.pi / 2

    @cached_property
    def sizes(self) -> Float[np.ndarray, "object 3"]:
        return self.boxes[0].clip(min=SLACK / 2)

    @cached_property
    def unit(self) -> float:
        """Return the width of a middling object, which is what "near" is measured in."""
        return max(SLACK, float(np.median(self.widths.mean(1))))

    @cached_property
    def gaps(self) -> Pairs:
        """Return the distances between the footprints."""
        opposite = np.roll(self.reach, len(COMPASS) // 2, axis=1)
        return (-opposite[:, None] - self.reach[None]).max(-1).clip(min=0)

    @cached_property
    def separations(self) -> Pairs:
        """Return the distances between the nearest points, or between the footprints where that is clearly far."""
        distances = self.gaps.copy()
        for one, other in np.argwhere(np.triu(self.gaps < 4 * SLACK, 1)):
            nearest, _ = cKDTree(self.clouds[other]).query(self.clouds[one])
            distances[one, other] = distances[other, one] = nearest.min()
        return distances

    @cached_property
    def within(self) -> Pairs:
        """Return the share of each object's points that lie inside each other's footprint."""
        shares = np.zeros((len(self), len(self)))
        for one, other in np.argwhere((self.gaps == 0) & ~np.eye(len(self), dtype=bool)).tolist():
            shares[one, other] = self._in_footprint(one, other).mean()
        return shares

    @property
    def over(self) -> Pairs:
        """Return how surely each object is over each other, at any height."""
        return self._stacking[0]

    @cached_property
    def resting(self) -> Pairs:
        """Return how surely each object is over each other, with nothing in between."""
        over, clearance = self._stacking
        via_another = np.max(over[:, :, None] * over[None] * (self.within[..., None] > 0.2), axis=1)
        return over * (1 - via_another * expit((clearance - 2 * SLACK) / SLACK * 2))

    @cached_property
    def inside(self) -> Pairs:
        """An object is inside another that rises above its foot on all sides."""
        inside = np.zeros((len(self), len(self)))
        for one, other in np.argwhere((self.within > 0.5) & (self.within > self.within.T)):
            walls = self.clouds[other][self.clouds[other, :, 2] > self.lowest_seen[one] + SLACK / 2, :2]
            if len(walls) > UNDERFOOT:
                enclosed = ((walls - self.centres[one]) @ COMPASS.T).max(0).min() / self.widths[one].min()
                inside[one, other] = expit(20 * enclosed - 2) * expit(15 * (self.within[one, other] - 0.65))
        return inside

    @cached_property
    def hollow(self) -> Objects:
        """Return how surely each object is open at the top: its highest points are a rim, with nothing inside."""
        hollow = np.zeros(len(self))
        for row, cloud in enumerate(self.clouds if self.has_depth else []):
            rim = cloud[cloud[:, 2] > self.tops[row] - max(SLACK, 0.15 * np.ptp(cloud[:, 2])), :2]
            reach = (rim @ COMPASS.T).max(0)
            centre = reach @ COMPASS * 2 / len(COMPASS)
            filled = ((rim - centre) @ COMPASS.T <= 0.55 * (reach - COMPASS @ centre)).all(1).mean()
            all_round = (reach + np.roll(reach, len(COMPASS) // 2)) / self.widths[row].clip(min=SLACK)
            hollow[row] = (filled < 0.03) * (all_round.min() > 0.7) * (np.ptp(cloud[:, 2]) > 2 * SLACK)
        return hollow * (1 - np.maximum(self.over - self.inside, 0).max(0))  # a load hides the middle too

    @cached_property
    def tilted(self) -> Objects:
        """Return how surely each object's longest axis is neither level nor upright."""
        centred = self.clouds - self.clouds.mean(1, keepdims=True)
        upness = np.abs(np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1][:, 2]).max(1)
        return expit((np.degrees(np.arccos(upness.clip(max=1))) - 15) / 5)

    @cached_property
    def _stacking(self) -> tuple[Pairs, Pairs]:
        """Compare each point with the surface beneath it, which is right for leaning things, as boxes are not."""
        above, clearance = np.zeros((2, len(self), len(self)))
        for one, other in np.argwhere(self.within > 0).tolist():
            points, surface = self.clouds[one, self._in_footprint(one, other)], self.clouds[other]
            _, nearest = cKDTree(surface[:, :2]).query(points[:, :2], UNDERFOOT)
            heights = points[:, 2] - surface[nearest, 2].max(1)
            above[one, other] = (heights > SLACK / 2).sum() / self.clouds.shape[1]
            clearance[one, other] = np.quantile(heights, 0.05)
        # A wide thing on a narrow one has few points over it, but then the narrow one is well under it.
        beneath = (self.within.T - above.T) * (above > above.T) * (above > 0.02)
        return np.tanh((np.maximum(above - above.T, beneath).clip(min=0) / 0.15) ** 2), clearance

    def _in_footprint(self, one: int, other: int) -> np.ndarray:
        return (self.clouds[one, :, :2] @ COMPASS.T <= self.reach[other]).all(1)


@dataclass(eq=False)
class PictureLayout(Layout):
    """From silhouettes alone, each stood up on its lowest pixel. Resting on and standing behind look much alike."""

    pixels: Float[np.ndarray, "object point 2"]  # right and up
    has_depth = False

    @classmethod
    def of(cls, silhouettes: Float[np.ndarray, "object pixel 2"]) -> PictureLayout:
        scale = PICTURED_SIZE / max(1.0, float(np.median(np.ptp(silhouettes, axis=1).mean(1))))
        pixels = silhouettes * [scale, -scale]
        across, up = pixels.transpose(2, 0, 1)
        feet = up.min(1, keepdims=True)
        # Each is given a thickness, behind its foot, of the lesser of its width and its height.
        thickness = np.ptp(pixels, axis=1).min(1, keepdims=True) * np.linspace(0, 1, up.shape[1])
        return cls(np.stack([across, feet + thickness, up - feet], axis=-1), pixels)

    @cached_property
    def separations(self) -> Pairs:
        trees = [cKDTree(own) for own in self.pixels]
        distances = self._box_gaps.copy()
        for one, other in np.argwhere(distances < 4 * SLACK):
            distances[one, other] = trees[other].query(self.pixels[one])[0].min()
        return distances

    @cached_property
    def within(self) -> Pairs:
        low, high = self.pixels.min(1), self.pixels.max(1)
        overlap = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(min=0)
        return overlap[..., 0] / (high - low)[:, None, 0].clip(min=1e-6) * (1 - np.eye(len(self)))

    @cached_property
    def inside(self) -> Pairs:
        low, high = self.pixels.min(1), self.pixels.max(1)
        sunk = (high[:, 1] - low[:, None, 1]) / (high - low)[:, None, 1].clip(min=1e-6)
        return 0.6 * self.over * expit(30 * (self.within - 0.9)) * expit(10 * (sunk - 0.5))

    @cached_property
    def bottoms(self) -> Objects:
        return self.lowest_seen

    @cached_property
    def _box_gaps(self) -> Pairs:
        low, high = self.pixels.min(1), self.pixels.max(1)
        return np.linalg.norm(np.maximum(low[:, None] - high, low - high[:, None]).clip(min=0), axis=-1)

    @cached_property
    def _stacking(self) -> tuple[Pairs, Pairs]:
        feet = self.pixels[..., 1].min(1)
        higher = expit((feet[:, None] - feet - SLACK) / SLACK * 2)
        aligned = expit(10 * (np.maximum(self.within, self.within.T) - 0.6))
        return 0.75 * higher * aligned * expit((1.5 * SLACK - self.separations) / SLACK * 4), np.zeros_like(higher)


def layout_of(percept: Percept) -> Layout:
    if percept.clouds.isfinite().all():
        clouds = percept.clouds.mT.double().numpy()
        # A mask leaks onto the background, so points far from all the rest are moved to the middle one.
        distances = np.linalg.norm(clouds - np.median(clouds, axis=1, keepdims=True), axis=-1)
        stray = distances > 2 * np.quantile(distances, 0.9, axis=1, keepdims=True)
        middle = clouds[np.arange(len(clouds)), distances.argmin(1)]
        return Layout(np.where(stray[..., None], middle[:, None], clouds))
    return PictureLayout.of(percept.silhouettes.mT.double().numpy())
