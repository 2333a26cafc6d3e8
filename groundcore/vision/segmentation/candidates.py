"""The masks of SAM and of the geometry side by side, each measured in the same ways."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from groundcore.vision.segmentation.arrays import Flags, Floats, Indices, convex, dot
from groundcore.vision.segmentation.rules import MIN_HOLLOWNESS
from groundcore.vision.segmentation.sam import GRID, Outlines
from groundcore.vision.segmentation.setting import PAIRS, SPAN, SceneGeometry

LEAST_QUALITY, LEAST_CELLS = 0.4, 12
DUPLICATE = 0.85  # intersection over union
INSIDE = 0.8  # of a mask, for it to be a part of another
FEW_PAIRS = 8
BACKDROP = 0.15  # of the picture
SHADE = 0.4  # the weight of lightness against hue


@dataclass(frozen=True)
class Candidates:
    """SAM's come first. Each measure has a value for each candidate."""

    masks: Flags
    logits: Floats  # SAM's
    quality: Floats  # SAM's estimate, less where the outline is soft
    labels: Indices  # the geometry's
    setting: SceneGeometry

    @classmethod
    def of(cls, outlines: Outlines, setting: SceneGeometry) -> Candidates:
        logits, estimate = (own.flatten(0, 1).numpy() for own in outlines)
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clip(min=1)
        quality = estimate * np.sqrt(stability)
        order = np.argsort(-quality, kind="stable")
        order = order[((estimate > LEAST_QUALITY) & ((logits > 0).sum((1, 2)) >= LEAST_CELLS))[order]]
        rows = _rows(logits[order] > 0)
        kept = order[~np.triu(_overlaps(rows @ rows.T) > DUPLICATE, 1).any(0)]
        logits = np.array([_without_specks(own) for own in logits[kept]], np.float32).reshape(-1, GRID, GRID)
        labels = np.unique(setting.segments[setting.segments > 0])
        masks = np.concatenate([logits > 0, setting.segments == labels[:, None, None]])
        return cls(masks, logits, quality[kept], labels, setting)

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def geometric(self) -> Flags:
        return np.arange(len(self)) >= len(self.logits)

    @cached_property
    def areas(self) -> Floats:
        return self._cells.sum(1)

    @cached_property
    def shared(self) -> Floats:
        return self._cells @ self._cells.T

    @cached_property
    def overlaps(self) -> Floats:
        return _overlaps(self.shared)

    def mean(self, values: np.ndarray, among: Flags | None = None) -> Floats:
        weights = np.ones(GRID * GRID, np.float32) if among is None else among.ravel().astype(np.float32)
        return self._cells @ (values.ravel().astype(np.float32) * weights) / (self._cells @ weights).clip(min=1)

    def along_outline(self, values: np.ndarray) -> Floats:
        """Return the mean over the pairs of cells that have one end inside."""
        return self._crossing @ values / (self._crossing.sum(1) + 1)

    @cached_property
    def bordering(self) -> Floats:
        """Return the share of the picture's edge that each holds."""
        return (self.masks[:, [0, -1]].sum((1, 2)) + self.masks[:, :, [0, -1]].sum((1, 2))) / (4 * GRID)

    @cached_property
    def cropped(self) -> Floats:
        """Return the share of each outline that is the picture's edge."""
        edge = 4 * GRID * self.bordering
        return edge / (edge + self._crossing.sum(1) / SPAN + 1)

    @cached_property
    def reaches_in(self) -> Flags:
        """Say which are cut by the picture's edge, or are part of something raised that is."""
        is_raised = self.geometric | ((self.mean(self.setting.level) < 0.1) & (self.areas < GRID**2 / 4))
        return self.shared[is_raised & (self.cropped > 0)].max(0, initial=0) > INSIDE * self.areas

    @cached_property
    def on_other_surface(self) -> Flags:
        """Say which stand on a level surface, as things on a lower shelf do."""
        setting = self.setting
        facing_up = setting.measured & (setting.normals[..., 2] > 0.9)
        near = [
            (facing_up[one] | facing_up[other]) & (np.abs(setting.depth[one] - setting.depth[other]) < 0.04)
            for one, other in PAIRS
        ]
        return self.along_outline(np.concatenate([own.ravel() for own in near]).astype(np.float32)) > 0.15

    @cached_property
    def among_things(self) -> Floats:
        """Return the share of each outline that is some segment's too, as that of a glimpse of the table is."""
        raised = self.setting.segments > 0
        pairs = np.concatenate([(raised[one] ^ raised[other]).ravel() for one, other in PAIRS])
        return self.along_outline(pairs) * (self.mean(raised) < 0.5)

    @cached_property
    def colours(self) -> Floats:
        return np.stack([self.mean(own) for own in np.moveaxis(self.setting.colours, 2, 0)], axis=1) * (1, 1, SHADE)

    @cached_property
    def contrast(self) -> Floats:
        """Return how far each one's colours lie from the table's, less what shade explains."""
        colours, level = self.setting.colours * (1, 1, SHADE), self.setting.level
        return (
            self.mean(np.linalg.norm(colours - np.median(colours[level], axis=0), axis=-1))
            if level.any()
            else self.areas
        )

    @cached_property
    def backdrop(self) -> Flags | None:
        """Return the table or bin as SAM sees it: a large mask that holds the plane, or else surrounds the middle."""
        count, level = len(self.quality), self.setting.level
        large = np.flatnonzero(
            (self.areas[:count] > BACKDROP * GRID**2) & (self.quality > 0.6) & (self.cropped[:count] > 0.05)
        )
        if level.any():
            held = self.mean(level)[large] * self.areas[large] / level.sum()
        else:
            held = np.array([convex(self.masks[row])[GRID // 3 :, GRID // 4 : -GRID // 4].mean() for row in large])
        return self.masks[large[np.argmax(held * self.quality[large] ** 2)]] if held.max(initial=0) > 0.5 else None

    @cached_property
    def distances(self) -> Floats:
        setting = self.setting
        has_depth = self.mean(setting.measured) > 0.1
        own = (mask & setting.measured if has else mask for mask, has in zip(self.masks, has_depth, strict=True))
        return np.array([np.median(setting.distance[mask]) for mask in own])

    @cached_property
    def lengths(self) -> Floats:
        """Return the longer side, in metres, of a rectangle with each silhouette's spread."""
        places = np.indices((GRID, GRID)).reshape(2, -1).T * self.setting.cell
        means = self._cells @ places / self.areas[:, None]
        squares = (self._cells @ (places[:, :, None] * places[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
        spread = squares / self.areas[:, None, None] - means[:, :, None] * means[:, None]
        return np.sqrt(12 * np.linalg.eigvalsh(spread)[:, -1].clip(min=0)) * self.distances

    @cached_property
    def parts(self) -> Flags:
        """Return, by whole and part, which candidates are a fair share of which."""
        shares = self.areas / self.areas[:, None]
        return (self.shared > INSIDE * self.areas) & (shares > 0.1) & (shares < 0.8)

    @cached_property
    def parted(self) -> Floats:
        """Return, by whole and part, how much of the part's outline within the whole is a crease or a jump.

        The inside of a mug lies beyond a jump too, but is hollow.
        """
        both = _rows(np.concatenate([_flat(self.masks[one] & self.masks[other]) for one, other in PAIRS], axis=1))
        shares = both @ (self._crossing * self.setting.seams[1]).T / (both @ self._crossing.T + FEW_PAIRS)
        points, normals = self.setting.points, self.setting.normals
        terms = np.dstack([points, normals, dot(points, normals), dot(points, points), np.ones((GRID, GRID))])
        moments = self._cells @ (terms * (self.setting.measured & ~self.setting.level)[..., None]).reshape(GRID**2, -1)
        is_vessel = (_hollowness(moments) > MIN_HOLLOWNESS) | (_hollowness(moments[:, None] - moments) > MIN_HOLLOWNESS)
        return shares * ~is_vessel

    @cached_property
    def _cells(self) -> Floats:
        return _rows(self.masks)

    @cached_property
    def _crossing(self) -> Floats:
        return _rows(np.concatenate([_flat(self.masks[one] ^ self.masks[other]) for one, other in PAIRS], axis=1))


def _flat(masks: Flags) -> Flags:
    return masks.reshape(len(masks), int(np.prod(masks.shape[1:])))


def _rows(masks: Flags) -> Floats:
    return _flat(masks).astype(np.float32)


def _overlaps(shared: Floats) -> Floats:
    return shared / (shared.diagonal()[:, None] + shared.diagonal() - shared)


def _without_specks(logits: Floats) -> Floats:
    regions, _ = ndimage.label(logits > 0, np.ones((3, 3)))
    sizes = np.bincount(regions.ravel())
    return np.where((sizes < 0.1 * sizes[1:].max())[regions], -np.abs(logits), logits)


def _hollowness(moments: Floats) -> Floats:
    """As `Piece.hollowness`, from sums, so that what is left of a whole is a subtraction."""
    means = moments / moments[..., -1:].clip(min=1)
    centre, facing = means[..., :3], means[..., 3:6]
    return (dot(centre, facing) - means[..., 6]) / np.sqrt((means[..., 7] - dot(centre, centre)).clip(min=1e-6))
