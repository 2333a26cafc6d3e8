"""One logistic head a word, all in one matrix, and the ridge regressions that they start from."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from groundcore.linalg import sample, spread
from gsem import hyperparameters as hp
from gsem.ridge import Ridge, Views, blend_ridges, same_examples


class Heads(NamedTuple):
    weights: Float[Tensor, "input word"]
    bias: Float[Tensor, " word"]

    def logits(self, inputs: Float[Tensor, "object input"]) -> Float[Tensor, "object word"]:
        return torch.addmm(self.bias, inputs, self.weights)


def ridge_heads(
    latents: Views, targets: Float[Tensor, "instance word"], counted: Bool[Tensor, "instance word"], overflow: float
) -> tuple[Heads, Float[Tensor, " word"]]:
    """Return the heads, and the target at which each is undecided.

    In an overflowing latent the classes leak into each other's scores, so rare words get higher thresholds.
    """
    mean = latents.features.mean(0)
    parts = (latents.features - mean).tensor_split([latents.colours], dim=1)
    scale = torch.cat([(1 / spread(part)).expand(part.shape[1]) for part in parts])
    views = latents._replace(features=(latents.features - mean) * scale)

    weights, bias = torch.empty(len(mean), targets.shape[1]), torch.empty(targets.shape[1])
    margins, thresholds = torch.full_like(targets, torch.nan), torch.empty_like(bias)
    for instances, words in same_examples(counted):
        own = targets[instances.nonzero(), words]
        ridge = blend_ridges(views.of_instances(instances), own, hp.HEAD_PENALTY, hp.HEAD_FOLDS, hp.COLOUR_SHARES)
        level = level_of(ridge, own, hp.LEAST_LEVEL + overflow)
        weights[:, words], bias[words] = ridge.weights * scale[:, None] / level, ridge.bias / level - hp.HEAD_BOUNDARY
        margins[instances.nonzero(), words] = ridge.held_out / level - hp.HEAD_BOUNDARY
        thresholds[words] = hp.HEAD_BOUNDARY * level
    slope = best_slope(margins, targets)
    return Heads(slope * weights, slope * (bias - mean @ weights)), thresholds


def level_of(
    ridge: Ridge, targets: Float[Tensor, "instance word"], least: float = hp.LEAST_LEVEL
) -> Float[Tensor, " word"]:
    """Return the score that each word's clearest examples get when held out.

    People leave true words unsaid, so for a word that is seldom said this lies well under one. A word with one
    example has no held-out score to speak of, and falls back on its score in training.
    """
    best = ridge.held_out.topk(min(hp.MOST_TYPICAL, len(targets)), dim=0).values
    typical = torch.arange(len(best))[:, None] < (targets.sum(0) / 2).floor().clamp(min=2)
    level = (best * typical).sum(0) / typical.sum(0)
    above_chance = hp.LEVEL_OVER_MEAN * ridge.fitted.mean(0) * (1 - targets.mean(0))
    floor = torch.maximum(least * ridge.fitted.amax(0), above_chance)
    return level.maximum(floor).clamp(*hp.LEVEL_RANGE)


def best_slope(margins: Float[Tensor, "instance word"], targets: Float[Tensor, "instance word"]) -> Float[Tensor, ""]:
    """Return the slope under which held-out margins best predict the clear cases. NaN is no case."""
    margins, targets = sample(margins, 500), sample(targets, 500)
    clear = ((targets - 0.5).abs() >= hp.CLEAR_TARGET) & ~margins.isnan()
    margins, truth = margins[clear], targets[clear].round()
    losses = [binary_cross_entropy_with_logits(slope * margins, truth, reduction="sum") for slope in hp.SLOPES]
    return hp.SLOPES[torch.stack(losses).argmin()]
