"""Blocks of features to one standardised vector: colour first, then geometry."""

from collections.abc import Mapping
from typing import Any

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from groundcore.errors import WordgroundError
from groundcore.linalg import WHITENING, Whitening, sample
from groundcore.vision.descriptors import aspect_of
from groundcore.vision.features import Blocks

SHAPE_BESIDE_BACKBONE = 0.3  # the share of the geometry's variance that depth gets where there is a backbone too
MOST_IMPUTING_ROWS = 2000


class Standardiser(nn.Module):
    """Centres the features and gives colour and geometry a total variance of one each.

    Where depth is missing, its features are predicted from the rest, which for a linear reader is the best guess.
    """

    mean: Tensor
    scale: Tensor
    depth_from_rest: Tensor

    def __init__(self, sizes: Mapping[str, int], mean: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.sizes = dict(sizes)
        self.colours, self.depths = (self._width(aspect) for aspect in ("color", "shape"))
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        self.register_buffer("depth_from_rest", torch.zeros(len(mean) - self.depths, self.depths))
        self.whitening = Whitening.none(len(mean) - self.colours)  # only checkpoints before format 3 have one

    @classmethod
    def fit(cls, blocks: Blocks) -> Standardiser:
        seen = [name for name, block in blocks.items() if not block.isnan().all()]
        groups = [[name for name in seen if aspect_of(name) == aspect] for aspect in ("color", "appearance", "shape")]
        if not any(groups):
            raise WordgroundError("none of the chosen features can be computed on this data. Try features=default.")
        shape_share = 0.0 if not groups[2] else SHAPE_BESIDE_BACKBONE if groups[1] else 1.0
        scales = {
            name: _unit_scale(blocks[name], aspect_of(name) == "shape") * (share / len(group)) ** 0.5
            for group, share in zip(groups, (1.0, 1 - shape_share, shape_share), strict=True)
            for name in group
        }
        joined = torch.cat([blocks[name] for name in scales], dim=1)
        fitted = cls({name: len(scales[name]) for name in scales}, joined.nanmean(0), torch.cat([*scales.values()]))
        if fitted.depths:
            rest, depth = fitted._scaled(sample(joined[~joined.isnan().any(1)], MOST_IMPUTING_ROWS))
            fitted.depth_from_rest = rest.T @ torch.linalg.solve(rest @ rest.T + torch.eye(len(rest)), depth)
        return fitted

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Standardiser:
        restored = cls(state["sizes"], state["mean"], state["scale"])
        restored.depth_from_rest = state["depth_from_rest"]
        restored.whitening = WHITENING.from_state(state["whitening"])
        return restored

    def state(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes,
            "whitening": WHITENING.state(self.whitening),
            "mean": self.mean,
            "scale": self.scale,
            "depth_from_rest": self.depth_from_rest,
        }

    def forward(self, blocks: Blocks) -> Float[Tensor, "object feature"]:
        rest, depth = self._scaled(torch.cat([blocks[name] for name in self.sizes], dim=1))
        whole = torch.cat([rest, torch.where(depth.isnan(), rest @ self.depth_from_rest, depth)], dim=1)
        return torch.cat([whole[:, : self.colours], self.whitening(whole[:, self.colours :])], dim=1)

    def lacks_geometry(self, blocks: Blocks) -> Bool[Tensor, " object"]:
        """Mark the objects whose geometry was not measured. A guess at it cannot show that they are unfamiliar."""
        missing = [blocks[name].isnan() for name in self.sizes if aspect_of(name) != "color"]
        if not missing:
            return torch.tensor(False)
        return torch.cat(missing, dim=1).all(1)

    def _scaled(self, joined: Float[Tensor, "object feature"]) -> tuple[Tensor, ...]:
        """Return the features that need no depth, and those that do."""
        return ((joined - self.mean) * self.scale).tensor_split([len(self.mean) - self.depths], dim=1)

    def _width(self, aspect: str) -> int:
        return sum(size for name, size in self.sizes.items() if aspect_of(name) == aspect)


def depth_before_backbones(blocks: Blocks) -> Blocks:
    """Leave the backbones out if every object has depth features."""
    shapes = [block for name, block in blocks.items() if aspect_of(name) == "shape"]
    if not shapes or any(block.isnan().any() for block in shapes):
        return blocks
    return {name: block for name, block in blocks.items() if aspect_of(name) != "appearance"}


def _unit_scale(block: Float[Tensor, "object feature"], feature_by_feature: bool) -> Float[Tensor, " feature"]:
    """A backbone's or a colour's features share one scale, which keeps their geometry; depth's have no common unit."""
    variance = (block - block.nanmean(0)).square().nanmean(0)
    total = variance * len(variance) if feature_by_feature else variance.sum().expand_as(variance)
    return torch.where(total > 1e-12, total.rsqrt(), 0.0)
