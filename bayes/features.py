"""The modalities that a word can be about, and the few dimensions in which each is clustered."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes import hyperparameters as hp
from groundcore.linalg import principal_axes, ridge_weights
from groundcore.vision.colours import GREYS, HUES
from groundcore.vision.descriptors import aspect_of
from groundcore.vision.features import Blocks

MODALITIES = ("color", "geometry", "size", "spatial", "other")
COLOR, GEOMETRY, SIZE, SPATIAL, OTHER = range(5)
GROUNDED = (COLOR, GEOMETRY, SIZE, SPATIAL)

Edges = Int[Tensor, "2 pair"]  # referent and landmark


def measurements(blocks: Blocks, edges: Edges, contact: bool) -> list[list[tuple[Tensor, float]]]:
    """Return each modality's blocks with their weights. Histograms are square-rooted, which evens out their noise."""
    colour = [(_evened(name, block), 1.0) for name, block in blocks.items() if aspect_of(name) == "color"]
    looks = [(block, 1.0) for name, block in blocks.items() if aspect_of(name) == "appearance"]
    weight = hp.SHAPE_BESIDE_BACKBONE if looks else 1.0
    shape = [(_evened(name, block), weight) for name, block in blocks.items() if aspect_of(name) == "shape"]
    size = [(blocks["extents"][:, 1:3].logsumexp(1, keepdim=True), 1.0)] if "extents" in blocks else []
    return [colour, looks + shape, size, [(relation_features(blocks["placement"], edges, contact), 1.0)]]


def relation_features(placement: Float[Tensor, "object 9"], edges: Edges, contact: bool) -> Float[Tensor, "pair dim"]:
    """Describe where each referent is from its landmark.

    The paper takes the centroids' difference. With `contact` it is their direction, the gap between the objects, and
    whether one rests on or stands within the other.
    """
    (centre, low, high), (other_centre, other_low, other_high) = (placement[end].split(3, dim=1) for end in edges)
    offset = centre - other_centre
    if not contact:
        return offset
    span, other_span = (high - low).clamp(min=1e-3), (other_high - other_low).clamp(min=1e-3)
    scale = (span.norm(dim=1, keepdim=True) + other_span.norm(dim=1, keepdim=True)) / 4
    direction = offset[:, :2] / (offset[:, :2].square().sum(1, keepdim=True) + (scale / 2) ** 2).sqrt()
    gap = torch.maximum(low - other_high, other_low - high)[:, :2].clamp(min=0).norm(dim=1, keepdim=True)
    overlap = (high.minimum(other_high) - low.maximum(other_low)).clamp(min=0)[:, :2]
    within, around = (overlap / own[:, :2] for own in (span, other_span))
    above = ((low - other_low)[:, 2:] / other_span[:, 2:]).clamp(0, 1)
    below = ((other_low - low)[:, 2:] / span[:, 2:]).clamp(0, 1)
    covered = [part.prod(1, keepdim=True) for part in (within, around)]
    support = [hp.SUPPORT_WEIGHT * part for part in (above, below)]
    return torch.cat([direction, (gap + hp.TOUCHING).log() / 2, *covered, *support], dim=1)


class Projection(NamedTuple):
    """Leading principal components, scaled together to a total variance of one."""

    mean: Float[Tensor, " feature"]
    axes: Float[Tensor, "feature dim"]

    @classmethod
    def fit(cls, parts: list[tuple[Tensor, float]], dimensions: int) -> Projection:
        if not any(block.isfinite().any() for block, _ in parts):
            return cls(torch.zeros(0), torch.zeros(0, 1))
        joined = torch.cat([block for block, _ in parts], dim=1)
        mean = joined.nanmean(0).nan_to_num()
        centred = (joined - mean).nan_to_num()
        variances = centred.square().mean(0).nan_to_num().split([block.shape[1] for block, _ in parts])
        scale = torch.cat(
            [_scale(own.sum(), weight).expand(len(own)) for own, (_, weight) in zip(variances, parts, strict=True)]
        )
        spread, axes = principal_axes(centred * scale)
        return cls(mean, (scale[:, None] * axes[:, -dimensions:] * _scale(spread[-dimensions:].sum(), 1.0)).float())

    def __call__(self, parts: list[tuple[Tensor, float]], rows: int) -> Float[Tensor, "row dim"]:
        """Project the rows. They are NaN where nothing was measured, now or in training."""
        if not len(self.mean):
            return torch.full((rows, 1), torch.nan)
        joined = torch.cat([block for block, _ in parts], dim=1)
        return ((joined - self.mean).nan_to_num() @ self.axes).where(joined.isfinite().any(1, keepdim=True), torch.nan)


class FeatureMap(NamedTuple):
    """From a percept's blocks to each modality's coordinates.

    A backbone sees colour too. What colour predicts is taken out of the geometry, or that could claim every word.
    """

    projections: list[Projection]
    leak: Float[Tensor, "colour geometry"]
    contact: bool

    @classmethod
    def fit(cls, blocks: Blocks, edges: Edges, contact: bool, size: bool) -> FeatureMap:
        parts = measurements(blocks, edges, contact)
        parts[SIZE] = parts[SIZE] if size else []
        projections = [Projection.fit(*pair) for pair in zip(parts, hp.DIMENSIONS, strict=True)]
        features = cls(projections, torch.zeros(()), contact)._project(blocks, edges)
        leak = ridge_weights(features[COLOR], features[GEOMETRY].nan_to_num(), hp.LEAK_PENALTY)
        return cls(projections, leak, contact)

    def __call__(self, blocks: Blocks, edges: Edges) -> list[Float[Tensor, "_row _dim"]]:
        features = self._project(blocks, edges)
        features[GEOMETRY] = features[GEOMETRY] - features[COLOR] @ self.leak
        return features

    def _project(self, blocks: Blocks, edges: Edges) -> list[Tensor]:
        parts, objects = measurements(blocks, edges, self.contact), len(blocks["placement"])
        return [
            self.projections[modality](parts[modality], edges.shape[1] if modality == SPATIAL else objects)
            for modality in GROUNDED
        ]


def _evened(name: str, block: Tensor) -> Tensor:
    if name == "palette":
        return torch.cat([block[:, : HUES + GREYS].sqrt(), block[:, HUES + GREYS :]], dim=1)
    if name == "extents":
        return block[:, 3:]  # the proportions; the lengths are the size
    return block.sqrt() if name in ("histogram", "vfh") else block


def _scale(variance: Tensor, weight: float) -> Tensor:
    return torch.where(variance > 1e-10, (weight / variance).sqrt(), 0)
