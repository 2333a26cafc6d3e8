"""The classes that the separability term needs. Users have words, not class labels, so they are inferred."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import normalize

from groundcore.linalg import average_linkage, mean_by, renumbered, ridge_weights, sample
from gsem import hyperparameters as hp
from gsem.instances import Examples
from gsem.ridge import errors_by_share, same_examples

MOST_CLUSTERED = 2000  # clustering is quadratic, so further instances join the nearest class


class PseudoClasses(NamedTuple):
    partitions: list[Int[Tensor, " instance"]]
    by_colour: list[Int[Tensor, " instance"]]
    colour_words: Bool[Tensor, " word"]  # a class comes in any colour, so these go by the groups of like colour

    @property
    def of_instance(self) -> Int[Tensor, " instance"]:
        return self.partitions[0]

    @property
    def total(self) -> int:
        return int(self.of_instance.max()) + 1


def infer_pseudo_classes(examples: Examples) -> PseudoClasses:
    """Group the instances that look alike and are described alike. A class comes in any colour."""
    views, strengths = examples.views, examples.shares.sqrt()
    by_geometry, by_colour = errors = torch.zeros(2, strengths.shape[1])
    for instances, own in same_examples(examples.spoken, strengths.shape[1]):
        errors[:, own] = errors_by_share(views.of_instances(instances), strengths[instances.nonzero(), own], (0.0, 1.0))
    clearly_less = 1 - hp.CLEAR_LEAD * min(1, hp.FEW_INSTANCES / len(strengths))
    is_described = strengths.any(1, keepdim=True)  # two objects in scenes are not alike because nobody spoke of them
    strengths = (strengths - strengths.sum(0) / is_described.sum().clamp(min=1)) * is_described
    strengths *= torch.where(by_geometry < clearly_less * by_colour, 1.0, hp.OTHER_WORDS)
    colours, geometry = mean_by(views.instance, views.features).tensor_split([views.colours], dim=1)
    if geometry.numel():
        geometry = geometry - colours @ ridge_weights(colours, geometry, 1.0)

    scarcity = float((1 / (1 + (examples.totals.amax(1) / hp.PLENTY) ** 2)).mean())
    words = hp.WORDS_OVER_LOOKS + scarcity * (hp.WORDS_WHEN_SCARCE - hp.WORDS_OVER_LOOKS)
    parts = normalize(strengths) * words**0.5, normalize(geometry if geometry.numel() else colours) * (1 - words) ** 0.5
    classes = _clustered(torch.cat(parts, dim=1), hp.LARGEST_GAP + hp.GAP_FOR_CHANCE * scarcity)
    return PseudoClasses(classes, _clustered(normalize(colours), hp.COLOUR_GAP), by_colour < clearly_less * by_geometry)


def _clustered(profiles: Float[Tensor, "instance feature"], gap: float) -> list[Int[Tensor, " instance"]]:
    if len(profiles) == 1:
        return [torch.zeros(1, dtype=torch.long)]
    clustered = sample(profiles, MOST_CLUSTERED)
    lengths = clustered.square().sum(1)  # less than one where the words' part is missing, which then counts for neither
    distances = 1 - clustered @ clustered.T / lengths.minimum(lengths[:, None]).clamp(min=1e-6)
    partitions = average_linkage(distances, [gap * breadth for breadth in hp.BREADTHS])
    if len(clustered) < len(profiles):
        partitions = [(profiles @ normalize(mean_by(classes, clustered)).T).argmax(1) for classes in partitions]
    return [renumbered(classes) for classes in partitions]
