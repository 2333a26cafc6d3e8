"""Gaussian mixtures with a Normal-inverse-Wishart prior, for several chains at once.

Each row's quadratic terms are computed once. Then all likelihoods are one matrix product, and so are all statistics.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor
from torch.nn.functional import pad

from groundcore import draws

# Rounding in float32 must not make a scatter indefinite. So rows are summed in blocks, which bounds the error, and each
# sum of squares is raised by more than that.
BLOCK = 8192
ROUNDING = 2e-5


class Prior(NamedTuple):
    """NIW(0, strength, scatter, dof) on each cluster, and a symmetric Dirichlet on their weights."""

    clusters: int
    concentration: float
    strength: float
    dof: float
    scatter: Float[Tensor, "dim dim"]


class NiwPosterior(NamedTuple):
    size: Float[Tensor, "chain cluster"]
    factor: Float[Tensor, "chain cluster dim+1 dim+1"]  # Cholesky's, of the prior plus the sum of [1, x][1, x]^T

    @property
    def mean(self) -> Float[Tensor, "chain cluster dim"]:
        return self.factor[..., 1:, 0] / self.factor[..., :1, 0]

    @property
    def root(self) -> Float[Tensor, "chain cluster dim dim"]:
        """The lower Cholesky factor of the scatter."""
        return self.factor[..., 1:, 1:]


class Gaussians(NamedTuple):
    log_weight: Float[Tensor, "chain cluster"]
    whitening: Float[Tensor, "chain cluster dim+1 dim"]  # [1, x] times this is standard normal
    half_log_det: Float[Tensor, "chain cluster"]  # of the precision


def sweep(
    terms: Float[Tensor, "row term"],
    cluster: Int[Tensor, "chain row"],
    prior: Prior,
    generator: Generator,
    said: Float[Tensor, "chain cluster row"] | None = None,
) -> Int[Tensor, "chain row"]:
    """Draw the Gaussians, and then each row's cluster. `said` is the log likelihood of all else known of the row."""
    log_weights = cluster_log_weights(terms, draw_gaussians(*conjugate_update(terms, cluster, prior), prior, generator))
    if said is not None:
        log_weights += said
    return draws.categorical(draws.to_weights_(log_weights, dim=1), generator, dim=1)


def quadratic_terms(features: Float[Tensor, "row dim"]) -> Float[Tensor, "row term"]:
    """Return one triangle of [1, x][1, x]^T. A row that was not measured is all zeros, and so says nothing."""
    extended = pad(features, (1, 0), value=1.0)
    first, second, _ = _triangle(extended.shape[1], features.device)
    return (extended[:, first] * extended[:, second]).where(features.isfinite().all(1, keepdim=True), 0)


def moments(
    terms: Float[Tensor, "row term"], cluster: Int[Tensor, "chain row"], clusters: int
) -> Float[Tensor, "chain cluster term"]:
    total = terms.new_zeros((), dtype=torch.float64)
    for rows, own in zip(terms.split(BLOCK, -2), cluster.split(BLOCK, 1), strict=True):
        members = rows.new_zeros(len(own), clusters, own.shape[1]).scatter_(1, own[:, None], 1.0)
        total = total + (members @ rows).double()
    return total.to(terms.dtype)


def posterior(sums: Float[Tensor, "chain cluster term"], prior: Prior) -> NiwPosterior:
    size = len(prior.scatter) + 1
    *_, term = _triangle(size, sums.device)
    outer = sums.double().flatten(0, -2).index_select(1, term).view(*sums.shape[:-1], size, size)
    outer.diagonal(dim1=-2, dim2=-1)[..., 1:] *= 1 + ROUNDING
    outer += pad(prior.scatter, (1, 0, 1, 0))
    outer[..., 0, 0] += prior.strength
    return NiwPosterior(sums[..., -1].double(), torch.linalg.cholesky_ex(outer).L)


def conjugate_update(
    terms: Float[Tensor, "row term"], cluster: Int[Tensor, "chain row"], prior: Prior
) -> tuple[NiwPosterior, Float[Tensor, "chain cluster"]]:
    """Return the posterior of the Gaussians, and the clusters' sizes, in which unmeasured rows count too."""
    return posterior(moments(terms, cluster, prior.clusters), prior), draws.tally(cluster, prior.clusters)


def draw_gaussians(
    niw: NiwPosterior, sizes: Float[Tensor, "chain cluster"], prior: Prior, generator: Generator
) -> Gaussians:
    """Draw every cluster's weight, mean and precision (Eq. 20 and 21), the last by Bartlett's decomposition."""
    dof = niw.size[..., None] + (prior.dof - torch.arange(len(prior.scatter), device=sizes.device).flip(0))
    diagonal = (2 * draws.gamma(dof / 2, generator)).sqrt()
    # The first row is the mean's noise, and the rest is Bartlett's upper triangle.
    noise = draws.normal(niw.factor[..., 1:].float(), generator).triu_().double()
    noise.diagonal(-1, -2, -1).copy_(diagonal)
    return Gaussians(
        log_weight=draws.log_dirichlet(prior.concentration + sizes.double(), generator),
        whitening=torch.linalg.solve_triangular(niw.factor.mT, noise, upper=True),
        half_log_det=diagonal.log().sum(-1) - _half_log_det(niw.root),
    )


def cluster_log_weights(terms: Float[Tensor, "row term"], gaussians: Gaussians) -> Float[Tensor, "chain cluster row"]:
    """Return log(weight x density) of every row under every cluster."""
    size, dim = gaussians.whitening.shape[-2:]
    *_, term = _triangle(size, terms.device)
    form = (gaussians.whitening @ gaussians.whitening.mT).flatten(-2)
    coefficients = form.new_zeros(*form.shape[:-1], terms.shape[-1]).scatter_add_(-1, term.expand_as(form), form) / -2
    coefficients[..., -1] += gaussians.half_log_det - dim / 2 * math.log(2 * math.pi)
    return (coefficients.to(terms.dtype) @ terms.mT).add_(gaussians.log_weight[..., None].to(terms.dtype))


def evidence(terms: Float[Tensor, "row term"], cluster: Int[Tensor, "chain row"], prior: Prior) -> Tensor:
    """Return each chain's log p(features, clusters), with the weights and the Gaussians integrated out."""
    niw, sizes = conjugate_update(terms, cluster, prior)
    dim, count = len(prior.scatter), niw.size
    steps = torch.arange(dim, device=count.device)
    before, after = ((dof[..., None] - steps) / 2 for dof in (prior.dof + 0 * count, prior.dof + count))
    clusters = (
        (after.lgamma() - before.lgamma()).sum(-1)
        + prior.dof * _half_log_det(torch.linalg.cholesky_ex(prior.scatter).L)
        - (prior.dof + count) * _half_log_det(niw.root)
        - dim / 2 * ((count / prior.strength).log1p() + count * math.log(math.pi))
    )
    return clusters.sum(-1) + draws.dirichlet_evidence(sizes, prior.concentration)


def predictive_log_density(
    features: Float[Tensor, "row dim"], niw: NiwPosterior, prior: Prior
) -> Float[Tensor, "chain cluster row"]:
    """Return the Student-t density of new rows under each cluster."""
    dim, strength = features.shape[1], (prior.strength + niw.size)[..., None]
    dof, widening = (prior.dof + niw.size)[..., None] - dim + 1, 1 + 1 / strength
    whitened = torch.linalg.solve_triangular(niw.root, features.T - niw.mean[..., None], upper=False)
    return (
        ((dof + dim) / 2).lgamma()
        - (dof / 2).lgamma()
        - dim / 2 * (math.pi * widening).log()
        - _half_log_det(niw.root)[..., None]
        - (dof + dim) / 2 * (whitened.square().sum(-2) / widening).log1p()
    )


def _half_log_det(root: Tensor) -> Tensor:
    return root.diagonal(dim1=-2, dim2=-1).log().sum(-1)


@cache
def _triangle(size: int, device: torch.device) -> tuple[Tensor, Tensor, Int[Tensor, " entry"]]:
    """Return each term's row and column in a symmetric matrix, and each entry's term. The corner's term is last."""
    first, second = (torch.triu_indices(size, size, device=device) + 1) % size
    term = first.new_empty(size, size)
    term[first, second] = term[second, first] = torch.arange(len(first), device=device)
    return first, second, term.flatten()
