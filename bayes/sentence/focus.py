"""Several descriptions of one scene are often all about one object: the scene's focus.

Each sentence opens with the focus, or, with a probability that is learned, strays to any object.
"""

import math
from functools import cache

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from groundcore import draws


def focus_log_weights(
    opening: Float[Tensor, "chain sentence object"], scene: Int[Tensor, " sentence"], sizes: Int[Tensor, " scene"]
) -> Float[Tensor, "chain rate scene object"]:
    """Return log p(focus, sentences | stray rate), given each sentence's likelihood by its opening object."""
    stray = _rates(opening.device)[:, None, None]
    anyone = opening.sum(-1, keepdim=True) / sizes[scene, None]
    by_sentence = ((1 - stray) * opening[:, None] + stray * anyone[:, None] + 1e-30).log()
    chains, rates, _, objects = by_sentence.shape
    by_scene = opening.new_zeros(chains, rates, len(sizes), objects).index_add(2, scene, by_sentence)
    present = torch.arange(objects, device=sizes.device) < sizes[:, None]
    return (by_scene - sizes.log()[:, None]).where(present, -torch.inf)


def focus_evidence(log_weights: Float[Tensor, "chain rate scene object"]) -> Float[Tensor, " chain"]:
    return log_weights.logsumexp(-1).sum(-1).logsumexp(-1) - math.log(len(hp.STRAY_RATES))


def draw_opening_prior(
    log_weights: Float[Tensor, "chain rate scene object"], sizes: Int[Tensor, " scene"], generator: Generator
) -> Float[Tensor, "chain scene object"]:
    """Draw the stray rate and then each scene's focus, and return the prior that they put on a sentence's opening."""
    rate = draws.categorical(log_weights.logsumexp(-1).sum(-1).softmax(-1), generator)
    chosen = log_weights[torch.arange(len(rate), device=rate.device), rate]
    focus = draws.categorical(chosen.softmax(-1), generator)
    stray = _rates(rate.device)[rate, None, None]
    is_focus = torch.arange(chosen.shape[-1], device=rate.device) == focus[..., None]
    return (1 - stray) * is_focus + stray / sizes[:, None]


@cache
@torch.inference_mode(False)  # what is cached may later meet autograd
def _rates(device: torch.device) -> Tensor:
    return torch.tensor(hp.STRAY_RATES, device=device)
