"""The objects of a stream: which is which from frame to frame, and all the evidence about each."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.prior.likeness import Appearance, Likeness
from groundcore.reference.layout import layout_of
from groundcore.vision.features import PRIOR_BLOCK, Percept
from groundcore.vision.motion import Glance, moved

MEMORY = 6  # looks, over which an object's evidence is averaged
PATIENCE = 30  # frames for which an object that is not seen keeps its id
IN_PLACE, STRAY = 11.0, 0.35  # the log odds that staying put adds, within this share of an object's length


@dataclass
class Track:
    appearance: Appearance
    place: NDArray[np.float64]  # in the latest frame
    length: float
    evidence: dict[str, Tensor] = field(default_factory=dict)  # the mean of each network's features, and of the colours
    looks: int = 0
    sightings: int = 0
    missed: int = 0
    drift: float = 0.0  # how far the camera has gone since its outline was drawn


class Tracks(dict[int, Track]):
    def __init__(self, likeness: Likeness, descriptors: Collection[str]) -> None:
        self.likeness, self.descriptors, self._ids = likeness, descriptors, count(1)

    def move(self, step: NDArray[np.float64], shift: float) -> None:
        """`step` takes the new frame's points to the last one's."""
        back = np.linalg.inv(step).astype(float)
        for track in self.values():
            track.place, track.drift = moved(back, track.place), track.drift + shift

    def identify(self, percept: Percept, glance: Glance, taken: Collection[int], is_aligned: bool) -> dict[int, int]:
        """Give each segment the id of the track that it is likeliest to go on, or a new one."""
        if not len(percept):
            return {}
        new, free, matched = self._tracks_of(percept, glance), [one for one in self if one not in taken], {}
        if old := [self[one] for one in free]:
            odds = self.likeness.same_thing(*(Appearance.joined([one.appearance for one in own]) for own in (new, old)))
            gaps = np.linalg.norm(np.array([one.place for one in new])[:, None] - [one.place for one in old], axis=2)
            reach = STRAY * np.maximum.outer([one.length for one in new], [one.length for one in old])
            in_place = np.exp(-((gaps / reach / (1 if is_aligned else 3)) ** 2) / 2)
            scores = odds.numpy() + IN_PLACE * in_place - [bool(one.missed) for one in old]
            pairs = zip(*linear_sum_assignment(scores.clip(min=0), maximize=True), strict=True)
            matched = {row: free[column] for row, column in pairs if scores[row, column] > 0}
        ids = [matched.get(row) or next(self._ids) for row in range(len(new))]
        for number, track in zip(ids, new, strict=True):
            self._add(number, track)
        return dict(zip(percept.ids.tolist(), ids, strict=True))

    def look_again(self, percept: Percept, glance: Glance) -> None:
        for number, track in zip(percept.ids.tolist(), self._tracks_of(percept, glance), strict=True):
            self._add(number, replace(track, drift=self[number].drift))

    def seen(self, percept: Percept) -> Percept:
        """End a frame, and return its objects with their evidence."""
        ids = percept.ids.tolist()
        for number, track in list(self.items()):
            track.sightings, track.missed = (
                (track.sightings + 1, 0) if number in ids else (track.sightings, track.missed + 1)
            )
            if track.missed > PATIENCE:
                del self[number]
        if not ids:
            return percept
        for one, colours in zip(ids, percept.colours, strict=True):  # which cost nothing, and change with the light
            self[one].evidence["colours"] = self[one].evidence["colours"].lerp(colours, 1 / min(self[one].sightings, 3))
        means = {name: torch.stack([self[one].evidence[name] for one in ids]) for name in self[ids[0]].evidence}
        embeddings, colours = means.pop(PRIOR_BLOCK, None), means.pop("colours")
        return replace(
            percept,
            blocks={**percept.blocks, **means},
            embeddings=None if embeddings is None else normalize(embeddings),
            colours=colours,
            sightings=torch.tensor([self[one].sightings for one in ids]),
        )

    def _add(self, number: int, now: Track) -> None:
        before = self.get(number, now)
        share = 1 / min(before.looks + 1, MEMORY)
        evidence = {name: before.evidence[name].lerp(own, share) for name, own in now.evidence.items()}
        self[number] = replace(now, evidence=evidence, looks=before.looks + 1, sightings=before.sightings)

    def _tracks_of(self, percept: Percept, glance: Glance) -> list[Track]:
        """Without depth, an object lies on the glance's wall."""
        appearance = self.likeness.appearance(percept, layout := layout_of(percept))
        columns, rows = (percept.silhouettes.mean(2).numpy() / glance.step).astype(int).T
        places = np.where(percept.centroids.isfinite(), percept.centroids.double(), glance.points[rows, columns])
        features = {name: own for name, own in percept.inputs.items() if name not in self.descriptors}
        evidence = {"colours": percept.colours, **features}
        return [
            Track(
                appearance.rows([row]), places[row], float(length), {name: own[row] for name, own in evidence.items()}
            )
            for row, length in enumerate(layout.sizes.max(1))
        ]
