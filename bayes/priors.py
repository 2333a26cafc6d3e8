"""Empirical Bayes: the priors' scales come from the data, and from the mode that the search found."""

import torch
from jaxtyping import Float
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes import mixtures
from bayes.data import Observations
from bayes.features import MODALITIES, OTHER
from bayes.initialisation.search import Mode, WordScatter
from groundcore.linalg import k_means, nearest


def mixture_prior(covariance: Float[Tensor, "dim dim"], clusters: int | None) -> mixtures.Prior:
    """Return the prior under which a cluster has this covariance on average. With no `clusters` it is sparse."""
    dof = hp.DOF_A_DIMENSION * len(covariance) + hp.LEAST_DOF
    concentration = 1.0 if clusters else hp.WEIGHT_CONCENTRATION
    return mixtures.Prior(clusters or 1, concentration, hp.MEAN_STRENGTH, dof, covariance * (dof - len(covariance) - 1))


def cluster_covariance(rows: Tensor, of_words: WordScatter | None, clusters: int, generator: Generator) -> Tensor:
    """Expect a cluster to be about as wide as a word, or where words are few, as a cluster of k-means."""
    dim = rows.shape[1]
    covariance = torch.eye(dim, dtype=torch.float64) * hp.VARIANCE_FLOOR / dim
    if not len(rows):
        return covariance
    centres = k_means(rows, clusters, 1, generator)
    residuals = (rows - centres[0, nearest(rows, centres)[0]]).double()
    scatter, weight = (of_words.scatter, of_words.weight) if of_words else (0.0, 0.0)
    return covariance + (scatter + residuals.T @ residuals / len(rows) * 2 * dim) / (weight + 2 * dim)


def word_prior(data: Observations, mode: Mode | None) -> Float[Tensor, "modality word"]:
    """Return gamma for each word. One that the search often saw in one modality keeps to it; a rare one is free."""
    if mode is None:
        return torch.full((len(MODALITIES), data.words), hp.WORD_CONCENTRATION)
    usage = torch.cat([mode.usage[:OTHER], mode.usage[OTHER:].sum(0, keepdim=True)])
    share = (usage + 0.1) / (usage + 0.1).sum(0)
    concentration = torch.tensor([*[hp.WORD_CONCENTRATION] * OTHER, hp.FILLER_CONCENTRATION])[:, None]
    return concentration * (share / share.amax(0)) ** hp.USAGE_POWER
