"""Random draws from an explicit generator, batched, and safe at tiny concentrations."""

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor

NEGLIGIBLE = -80.0  # below this, single-precision exponentials are subnormal, which is slow


def uniform(like: Tensor, generator: Generator) -> Tensor:
    """Return draws from (0, 1], whose logarithm is finite."""
    return 1 - torch.rand(like.shape, generator=generator, device=like.device, dtype=like.dtype)


def normal(like: Tensor, generator: Generator) -> Tensor:
    return torch.randn(like.shape, generator=generator, device=like.device, dtype=like.dtype)


def gamma(shape: Tensor, generator: Generator) -> Tensor:
    return torch._standard_gamma(shape.contiguous(), generator=generator)


def categorical(weights: Float[Tensor, "..."], generator: Generator, dim: int = -1) -> Int[Tensor, "..."]:
    """Draw an index along `dim` in proportion to weights that need not sum to one."""
    cumulative = weights.cumsum(dim)
    total = cumulative.narrow(dim, weights.shape[dim] - 1, 1)
    return cumulative.lt_(total * uniform(total, generator)).sum(dim).long()


def to_weights_(log_weights: Float[Tensor, "..."], dim: int) -> Float[Tensor, "..."]:
    """Exponentiate in place, scaled so that the largest weight along `dim` is one."""
    return log_weights.sub_(log_weights.amax(dim, keepdim=True)).clamp_(min=NEGLIGIBLE).exp_()


def log_dirichlet(concentration: Float[Tensor, "... outcome"], generator: Generator) -> Float[Tensor, "... outcome"]:
    """Draw log probabilities. An outcome of concentration zero is impossible.

    Gamma(a) underflows for a tiny a, so it is drawn as Gamma(a + 1) U^(1 / a), in logarithms.
    """
    log_gamma = gamma(concentration + 1, generator).log() + uniform(concentration, generator).log() / concentration
    possible = concentration > 0
    return log_gamma.where(possible, -torch.inf).log_softmax(-1).where(possible, -torch.inf)


def dirichlet_evidence(counts: Float[Tensor, "... outcome"], concentration: Tensor | float) -> Tensor:
    """Return the log probability of a sequence with these counts, with its Dirichlet distribution integrated out."""
    if not isinstance(concentration, Tensor):
        concentration = torch.full_like(counts, concentration)
    counts, concentration = counts.double(), concentration.double()
    outcomes = ((concentration + counts).lgamma() - concentration.lgamma()).where(counts > 0, 0).sum(-1)
    total, prior = counts.sum(-1), concentration.sum(-1)
    return outcomes - ((prior + total).lgamma() - prior.lgamma()).where(total > 0, 0)


def tally(index: Int[Tensor, "chain draw"], size: int) -> Float[Tensor, "chain size"]:
    """Count each chain's draws. Unlike `bincount` this never waits for the device."""
    ones = torch.ones((), device=index.device)
    return ones.new_zeros(len(index), size).scatter_add_(1, index, ones.expand(index.shape))
