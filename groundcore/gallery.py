"""What a trained model keeps of the objects that it was trained on: to tell how new another is, and of what kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import normalize, pad

from groundcore.linalg import WHITENING, Whitening, mean_by, renumbered, sample
from groundcore.vision.features import PRIOR_BLOCK, Blocks, Percept
from groundcore.vision.standardiser import Standardiser

EXEMPLARS = 500  # drawn at random; as many again are the views that those leave furthest out
USUAL = 0.95  # the quantile of the training views' distances to other items
REACH = 1.3  # times that distance
LEAST_DISTANCE = 0.3  # two objects drawn at random lie about 1.4 apart
# Cosines of the prior's embeddings, from which an object is of the training objects' world, and is much like one.
SAME_PLACE, SAME_SORT, FADING = 0.76, 0.85, 0.012
STEEPNESS = 40.0
LEAST_ITEMS = 12  # fewer do not show how far apart familiar objects lie
WITHIN_KIND_FLOOR = 0.002
# Cosines, after the ways in which the members of one kind differ have been whitened away.
SAME_KIND = 0.2  # between two single views
MEMBER = 0.5  # between a view and its kind's centre
AS_NEAR = 0.9  # of the nearest centre's, for one kind that was split in two
SINGLE_VIEW = 0.2  # by which another view falls short of a centre

Geometries = Float[Tensor, "object geometry"]


@dataclass(frozen=True)
class Gallery:
    """Objects are compared by geometry, so a known object in a new colour is familiar."""

    standardiser: Standardiser
    exemplars: Float[Tensor, "exemplar feature"]
    embeddings: Float[Tensor, "exemplar feature"] | None  # the prior's
    reach: float  # objects further apart than this are of different sorts
    is_broad: bool  # it has seen enough items to call another unfamiliar
    whitening: Whitening
    centres: Float[Tensor, "kind geometry"]

    @classmethod
    def fit(
        cls,
        standardiser: Standardiser,
        inputs: Blocks,
        item: Int[Tensor, " object"],
        kind: Int[Tensor, " object"],
    ) -> Gallery:
        features = standardiser(inputs)
        geometry, rows, kind = _geometry(features, standardiser), torch.arange(len(item)), renumbered(kind)
        drawn = sample(rows, EXEMPLARS)
        outlying = torch.cdist(geometry, geometry[drawn]).amin(1).topk(min(EXEMPLARS, len(rows))).indices
        chosen = torch.cat([drawn, outlying]).unique()

        reach, is_broad = REACH * LEAST_DISTANCE, len(item.unique()) >= LEAST_ITEMS
        if is_broad:
            distances = torch.cdist(geometry, geometry[chosen])
            to_other_items = distances[drawn].masked_fill(item[drawn, None] == item[chosen], torch.inf).amin(1)
            usual, furthest = to_other_items.quantile(USUAL, interpolation="lower"), distances.amin(1).max()
            reach = max(reach, REACH * float(usual.maximum(furthest)))
        centres = mean_by(kind, geometry)
        whitening = Whitening.fit(geometry - centres[kind], WITHIN_KIND_FLOOR)
        embeddings = inputs[PRIOR_BLOCK][chosen] if PRIOR_BLOCK in inputs else None
        return cls(standardiser, features[chosen], embeddings, reach, is_broad, whitening, centres)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Gallery:
        standardiser = Standardiser.from_state(state["standardiser"])
        whitening = WHITENING.from_state(state["whitening"])
        return cls(
            standardiser,
            state["exemplars"],
            state["embeddings"],
            state["reach"],
            state["is_broad"],
            whitening,
            state["centres"],
        )

    def state(self) -> dict[str, Any]:
        return {
            "standardiser": self.standardiser.state(),
            "exemplars": self.exemplars,
            "embeddings": self.embeddings,
            "reach": self.reach,
            "is_broad": self.is_broad,
            "whitening": WHITENING.state(self.whitening),
            "centres": self.centres,
        }

    def features(self, percept: Percept) -> Float[Tensor, "object feature"]:
        return self.standardiser(percept.inputs) if len(percept) else self.exemplars[:0]

    def geometry(self, features: Float[Tensor, "object feature"]) -> Geometries:
        return _geometry(features, self.standardiser)

    def nearness(self, geometries: Geometries, others: Float[Tensor, "view geometry"]) -> Float[Tensor, " object"]:
        """Return the probability that each object is within reach of some of the others."""
        return (STEEPNESS * (1 - torch.cdist(geometries, others).amin(1) / self.reach)).sigmoid()

    def familiarity(self, percept: Percept) -> Float[Tensor, " object"]:
        """Return the probability that each object is of a sort that was seen in training."""
        near = self.nearness(self.geometry(self.features(percept)), self.geometry(self.exemplars))
        return near.masked_fill(self.standardiser.lacks_geometry(percept.inputs), 1.0)

    def relevance(self, embeddings: Float[Tensor, "object feature"] | None) -> Float[Tensor, " #object"]:
        """Return the share of the training's evidence that bears on each object, beside a prior that knows them all."""
        if embeddings is None or self.embeddings is None:
            return torch.ones(1)
        cosines = (embeddings @ self.embeddings.T).amax(1)
        return ((cosines - SAME_SORT) / FADING).sigmoid() * (cosines > SAME_PLACE)

    def same_kind(self, geometries: Geometries, example: Float[Tensor, "1 geometry"]) -> Float[Tensor, " object"]:
        """An object is of the example's kind if it is nearer to that than to every known kind but the example's own."""
        geometries, example = normalize(self.whitening(geometries)), normalize(self.whitening(example))
        cosines = self._whitened_centres @ example[0]
        is_member = (STEEPNESS * (cosines - MEMBER)).sigmoid() * (cosines > AS_NEAR * cosines.max())
        allowance = SINGLE_VIEW * (1 - is_member.max() / 2)  # less where its kind's centre speaks for it
        own = geometries @ example.T + allowance
        scores = pad(
            torch.cat([own, geometries @ self._whitened_centres.T], dim=1), (0, 1), value=SAME_KIND + SINGLE_VIEW
        )
        nearest = (STEEPNESS * scores).softmax(1)
        return nearest[:, 0] + nearest[:, 1:-1] @ is_member

    def is_at_home(
        self, geometries: Geometries, embeddings: Float[Tensor, "object feature"] | None
    ) -> Float[Tensor, " object"]:
        """Return the probability that each object might be the training objects' neighbour, if of a new kind."""
        if embeddings is None or self.embeddings is None:
            return self.nearness(geometries, self.geometry(self.exemplars))
        return ((embeddings @ self.embeddings.T).amax(1) > SAME_PLACE).float()

    @cached_property
    def _whitened_centres(self) -> Float[Tensor, "kind geometry"]:
        return normalize(self.whitening(self.centres))


def _geometry(features: Float[Tensor, "object feature"], standardiser: Standardiser) -> Geometries:
    """Where colour is all that was measured, it has to stand for the geometry."""
    return features[:, standardiser.colours % features.shape[1] :]
