"""Which objects are most worth describing next."""

import torch
from jaxtyping import Float
from torch import Tensor

MOST_JUDGES = 500
MOST_PICKS = 200  # the rest are scored by what they would add to these


def coverage_gains(
    candidates: Float[Tensor, "object feature"], known: Float[Tensor, "exemplar feature"]
) -> Float[Tensor, " object"]:
    """Pick greedily the candidate that brings all of them nearest to a described object, and return each one's gain.

    So one that stands for many unknown objects comes first, and its near-duplicates then gain almost nothing. Gains
    only fall from pick to pick, which makes their order the order of picking.
    """
    gaps = torch.cdist(candidates, known).amin(1).square()
    judges = torch.randperm(len(candidates), generator=torch.Generator().manual_seed(0))[:MOST_JUDGES]
    distances = torch.cdist(candidates, candidates[judges]).square()
    scores, picked = torch.zeros_like(gaps), torch.zeros_like(gaps, dtype=torch.bool)
    for _ in range(min(len(candidates), MOST_PICKS)):
        gains = gaps + (gaps[judges] - distances).clamp_(min=0).sum(1)
        scores = torch.where(picked, scores, gains)
        best = gains.masked_fill(picked, -1).argmax()
        picked[best] = True
        gaps = gaps.minimum((candidates - candidates[best]).square().sum(1))
    return scores / len(judges)
