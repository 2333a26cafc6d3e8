"""Following objects through a camera's frames. The networks look only at what is new."""

import os
import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from groundcore.errors import WordgroundError
from groundcore.pretrained import one_blas_thread
from groundcore.prior.likeness import Likeness
from groundcore.reference.scene import SIGHTINGS
from groundcore.vision.features import Masked, Percept, Recipe, perceive
from groundcore.vision.motion import Glance, align, compare
from groundcore.vision.objects import object_mask
from groundcore.vision.pictures import File, Picture
from groundcore.vision.segmentation.setting import Earlier
from groundcore.vision.view import View
from wordground.tracks import Tracks

if TYPE_CHECKING:
    from wordground.model import Model

FIRST_LOOKS = 2  # frames in which the networks look at a new object, so that one lucky view decides nothing
CHANGED = 0.3  # of an object's cells
# What starts a search. A moving camera makes glints and shadows shift, so it takes more; it searches once it stops.
PATCH, MOVING_PATCH = 20, 150  # cells that change together
NEW_IN_VIEW = 0.2  # of the picture
# The camera's shifts, as shares of its distance from the scene.
STILL, STALE = 0.004, 0.3  # beyond the second, an outline is drawn again

Mask = NDArray[np.int32]


class KeyFrame(NamedTuple):
    """The last frame that the segmenter saw."""

    glance: Glance
    mask: Mask
    cut_off: set[int]  # by the picture's edge, so that more of them may come into view


class Carried(NamedTuple):
    """The key frame's unchanged objects, as they fall on a later frame."""

    mask: Mask
    background: NDArray[np.bool_]  # unchanged, and clear of every object
    change: int  # the largest, in cells
    unsearched: float  # of the picture


class Watcher:
    """Gives each frame's objects, for any of a model's methods. Get one from `Model.watch`."""

    def __init__(self, model: Model) -> None:
        self.model, self.tracks = model, Tracks(Likeness(model.prior), model.checkpoint.recipe.descriptors)
        self.key: KeyFrame | None = None
        self._to_key, self._step, self._lock = np.eye(4), np.eye(4), threading.Lock()

    def see(self, frame: View | File) -> Percept:
        """An object keeps its id from frame to frame, and can be `found` from its third."""
        view = _view_of(frame)
        with self._lock, one_blas_thread():
            glance, key = Glance.of(view), self.key
            motion = align(glance, key.glance, self._to_key @ self._step) if key else None
            self._step = np.eye(4) if motion is None else np.linalg.inv(self._to_key) @ motion
            shift = _shift(self._step, glance)
            self.tracks.move(self._step, shift)
            known, needs_search = np.zeros(view.rgb.shape[:2], np.int32), True
            background = known > 0
            if key and motion is not None and view.mask is None:
                self._to_key, carried = motion, _carry(key, glance, motion)
                known = _enlarged(carried.mask, glance, view)
                is_stale = max((self.tracks[one].drift for one in _ids(carried.mask)), default=0) > STALE
                if shift < STILL:
                    needs_search = carried.change > PATCH or _shift(motion, glance) > 3 * STILL
                else:
                    needs_search = carried.change > MOVING_PATCH or carried.unsearched > NEW_IN_VIEW or is_stale
                    background = _enlarged(carried.background, glance, view)
            mask, looked_at = known, set[int]()
            if needs_search:
                mask, looked_at = self._searched(view, glance, known, background, motion is not None)
            # While the camera stands still, a second look would give the same as the first.
            young = [one for one in _ids(mask) - looked_at if self.tracks[one].sightings < FIRST_LOOKS]
            if young and shift >= STILL:
                self.tracks.look_again(self._perceive(view, mask * np.isin(mask, young), with_networks=True), glance)
            return self.tracks.seen(self._perceive(view, mask, with_networks=False))

    def _searched(
        self, view: View, glance: Glance, carried: Mask, background: NDArray[np.bool_], is_aligned: bool
    ) -> tuple[Mask, set[int]]:
        """Segment all but the objects whose outlines still hold. Return the frame's mask, and the ids found anew."""
        cut_off = self.key.cut_off if self.key else set()
        holding = [one for one in _ids(carried) - cut_off if self.tracks[one].drift < STALE / 2]
        known = carried * np.isin(carried, holding)
        found = object_mask(view, self.model.segmenter, Earlier(known > 0, background))
        ids = self.tracks.identify(self._perceive(view, found, with_networks=True), glance, set(holding), is_aligned)
        mask = known.copy()
        for number, own in ids.items():
            mask[found == number] = own
        # A well-known object that the segmenter has passed over is still there, if its pixels are as they were.
        for one in _ids(carried) - _ids(mask):
            if self.tracks[one].sightings > 2 * SIGHTINGS and (mask[carried == one] == 0).mean() > 1 - CHANGED:
                mask[(carried == one) & (mask == 0)], self.tracks[one].drift = one, 0
        small = mask[:: glance.step, :: glance.step]
        self.key, self._to_key = KeyFrame(glance, small, _at_edge(small)), np.eye(4)
        return mask, set(ids.values())

    def _perceive(self, view: View, mask: Mask, with_networks: bool) -> Percept:
        model, recipe = self.model, self.model.checkpoint.recipe
        recipe = recipe if with_networks else Recipe(recipe.descriptors)
        (outcome,) = perceive([Masked(view, mask)], recipe, model.device, model.prior, True, embed=with_networks)
        if isinstance(outcome, WordgroundError):
            raise outcome
        return outcome


def _view_of(frame: object) -> View:
    if isinstance(frame, str | os.PathLike):
        frame = Picture.at(frame)
    if not isinstance(frame, View | Picture):
        raise WordgroundError(f"a frame must be a path or a wordground.View(rgb, ...), not {type(frame).__name__}.")
    return frame if isinstance(frame, View) else frame.read()


def _carry(key: KeyFrame, glance: Glance, motion: NDArray[np.float64]) -> Carried:
    seen, ids = compare(glance, key.glance, motion), _ids(key.mask)
    labels, size = key.mask[seen.cells] * seen.inside, key.mask.max() + 1
    in_view, unchanged = (
        np.bincount(labels.ravel(), own.ravel(), size) for own in (seen.inside, seen.same & ~seen.changed)
    )
    intact = [one for one in ids if unchanged[one] > (1 - CHANGED) * in_view[one]]
    patches, _ = ndimage.label(seen.changed & (labels == 0))
    largest = max([np.bincount(patches.ravel())[1:].max(initial=0), *(in_view[one] for one in ids - set(intact))])
    background = ~ndimage.binary_dilation((labels > 0) | seen.changed | ~seen.inside)
    return Carried(labels * seen.same * np.isin(labels, intact), background, int(largest), 1 - seen.inside.mean())


def _shift(motion: NDArray[np.float64], glance: Glance) -> float:
    """A turn on the spot shows nothing a new side, but it is not standing still."""
    turn = np.arccos(np.clip((np.trace(motion[:3, :3]) - 1) / 2, -1, 1))
    return float(np.linalg.norm(motion[:3, 3]) / np.median(glance.points[..., 2]) + turn / 4)


def _ids(mask: Mask) -> set[int]:
    return set(np.flatnonzero(np.bincount(mask.ravel())).tolist()) - {0}


def _at_edge(mask: Mask) -> set[int]:
    return _ids(np.r_[mask[:3].ravel(), mask[-3:].ravel(), mask[:, :3].ravel(), mask[:, -3:].ravel()])


def _enlarged(mask: np.ndarray, glance: Glance, view: View) -> np.ndarray:
    rows, columns = (np.rint(np.arange(view.rgb.shape[axis]) / glance.step).astype(int) for axis in (0, 1))
    return mask.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
