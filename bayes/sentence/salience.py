"""Which objects people choose as landmarks: mostly those that touch the referent, or stand near it."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Generator, Tensor

from bayes.features import SPATIAL
from bayes.sentence.slots import Bucket, Slots
from groundcore.linalg import k_means


class Anchors(NamedTuple):
    """A soft partition of one modality's space."""

    centres: Float[Tensor, "anchor dim"]
    width: float

    @classmethod
    def fit(cls, rows: Float[Tensor, "row dim"], most: int, generator: Generator) -> Anchors:
        rows = rows[rows.isfinite().all(1)]
        if not len(rows):
            return cls(torch.zeros(1, rows.shape[1]), 1.0)
        centres = k_means(rows, min(most, 1 + len(rows) // 2), 1, generator)[0]
        return cls(centres, float(torch.cdist(rows, centres).amin(1).square().mean() / 2 + 0.02))

    def __call__(self, rows: Float[Tensor, "row dim"]) -> Float[Tensor, "row anchor"]:
        return (-torch.cdist(rows, self.centres).square().nan_to_num() / self.width).softmax(1)


class Salience(NamedTuple):
    anchors: Anchors
    weights: Float[Tensor, " anchor"]

    def __call__(self, pairs: Float[Tensor, "pair dim"]) -> Float[Tensor, " pair"]:
        return self.anchors(pairs) @ self.weights


def landmark_prior(
    salience: Float[Tensor, "chain pair"], bucket: Bucket, slots: Slots
) -> Float[Tensor, "chain referent landmark sentence"]:
    """Return p(landmark | referent). A lone object is its own landmark, of which no relation can then be said."""
    by_slot = torch.nn.functional.pad(salience, (slots.start(SPATIAL), slots.size - slots.of(SPATIAL).stop))
    weights = by_slot[:, bucket.slot[bucket.local.of(SPATIAL)]] + (bucket.objects == 1)
    weights = weights.unflatten(1, (bucket.objects, bucket.objects))
    return weights / weights.sum(2, keepdim=True)
