"""Whether the chains have settled. Neither measure depends on how a chain numbers its clusters."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes import hyperparameters as hp


def r_hat(earlier: Int[Tensor, "chain token"], later: Int[Tensor, "chain token"]) -> float:
    """Compare how often two chains read a word differently with how often one does at two times.

    This is Gelman and Rubin's ratio of all the variance to that within chains, for categories. It is near one where
    the chains have forgotten where they started.
    """
    differ = (earlier[:, None] != later).float().mean(-1)
    within = differ.diagonal().mean()
    between = differ[~torch.eye(len(differ), dtype=torch.bool)].mean() if len(differ) > 1 else within
    return float(((between + hp.R_HAT_SLACK) / (within + hp.R_HAT_SLACK)).sqrt())


def is_climbing(trace: Float[Tensor, "sweep chain"]) -> bool:
    """Say whether the log joint rose, from the first half of the trace to the second, by more than it wavers."""
    half = len(trace) // 2
    return bool((trace[-half:].mean(0) - trace[:half].mean(0)).mean() > trace[-half:].std(0).mean())


def unanimity(slot: Int[Tensor, "chain token"]) -> float:
    """Return the share of words to which all chains give one modality and referent."""
    return float((slot == slot[0]).all(0).float().mean())
