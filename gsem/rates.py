"""How often people say a word of an instance, and how many descriptions are about some other instance."""

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.linalg import sample
from gsem import hyperparameters as hp


def truth_at(rate: Float[Tensor, "*cell"]) -> Float[Tensor, "*cell"]:
    """Return how surely a word is true of what it is said of at this rate."""
    return (rate / hp.SURE_SHARE).clamp(max=1)


def rate_log_likelihoods(
    mentions: Float[Tensor, "instance word"], totals: Float[Tensor, "instance word"], noise: float | Tensor
) -> Float[Tensor, "instance word rate"]:
    """Return the binomial log likelihood of each rate. A stray description uses words as the whole corpus does."""
    hits, trials = mentions[..., None], totals[..., None]
    rates = (1 - noise) * hp.RATES + noise * hits.sum(0) / trials.sum(0).clamp(min=1)
    return hits * rates.log() + (trials - hits) * (-rates).log1p()


def noise_rate(mentions: Float[Tensor, "item word"], totals: Float[Tensor, "item word"]) -> float:
    """Estimate the share of descriptions that belong to another item, by maximum likelihood.

    Noise shows as a floor under the common words, on items that otherwise would never hear them. Each word's own
    rates are a free mixture.
    """
    common = mentions.sum(0).argsort(descending=True, stable=True)[: hp.NOISE_WORDS]
    hits, trials = (sample(counts, hp.NOISE_ITEMS)[:, common] for counts in (mentions, totals))

    def log_likelihood(noise: float) -> float:
        by_rate = rate_log_likelihoods(hits, trials, noise)
        weights = torch.ones_like(by_rate[0])
        for _ in range(hp.NOISE_ROUNDS):
            weights = (by_rate + weights.log()).softmax(-1).sum(0) + hp.RATE_PRIOR
            weights[:, 0] += hp.NEVER_SAID_PRIOR
            weights /= weights.sum(-1, keepdim=True)
        return float((by_rate + weights.log()).logsumexp(-1).sum() + hp.NEVER_SAID_PRIOR * weights[:, 0].log().sum())

    def log_posterior(noise: float) -> float:
        return log_likelihood(noise) - hp.NOISE_COST * (noise > 0) - hp.NOISE_COST_A_UNIT * noise

    return max(hp.NOISE_RATES, key=log_posterior)
