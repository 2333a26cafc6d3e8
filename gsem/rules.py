"""What was taught into a checkpoint of format 1 or 2, which kept no more of the objects than these rules hold."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.gallery import Gallery
from gsem import hyperparameters as hp


class TaughtRule(NamedTuple):
    """Objects like these views have some words, and lack others."""

    views: Float[Tensor, "view feature"]
    direction: Float[Tensor, " geometry"]
    threshold: float
    same_colour: bool
    true: list[int]
    false: list[int]

    def apply(
        self, probabilities: Float[Tensor, "object word"], features: Float[Tensor, "object feature"], gallery: Gallery
    ) -> None:
        geometries = gallery.geometry(features)
        far = 1 - gallery.nearness(geometries, gallery.geometry(self.views))
        margin = geometries @ self.direction - self.threshold - far * max(0, hp.RULE_FAR_THRESHOLD - self.threshold)
        if self.same_colour:
            colours = features.shape[1] - geometries.shape[1]
            margin = margin.minimum(
                hp.RULE_COLOUR_REACH - torch.cdist(features[:, :colours], self.views[:, :colours]).amin(1)
            )
        alike = (hp.RULE_SLOPE * margin).sigmoid()[:, None]
        probabilities[:, self.true] = probabilities[:, self.true].maximum(alike)
        probabilities[:, self.false] = probabilities[:, self.false].minimum(1 - alike)
