"""Principal axes, regressions, clustering and sums by group. All stay cheap for thousands of features."""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor, nn

from groundcore import draws
from groundcore.records import Record

MOST_ROWS = 6000
SPARE_AXES = 16
ROUNDS = 4
WHITENED_AXES = 192
NEWTON_STEPS = 12
K_MEANS_ROWS, K_MEANS_ROUNDS = 4000, 6


def sample(rows: Tensor, most: int) -> Tensor:
    """Return at most `most` of the rows, in their order. Tensors of one length give the same rows every time."""
    if len(rows) <= most:
        return rows
    return rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))[:most].sort().values]


def principal_axes(values: Float[Tensor, "row feature"]) -> tuple[Tensor, Tensor]:
    """Return the variances about zero along all the principal axes, the least first, and those axes as columns."""
    values = values.double()
    return torch.linalg.eigh(values.T @ values / max(1, len(values)))


def leading_axes(values: Float[Tensor, "row feature"], count: int) -> tuple[Tensor, Tensor]:
    """Return the `count` largest `principal_axes`, the largest first, within a subspace found by power iteration.

    Where the values span fewer axes, the rest are zero.
    """
    values = sample(values, MOST_ROWS)
    width = min(count + SPARE_AXES, *values.shape)
    basis = values.T @ torch.randn(len(values), width, generator=torch.Generator().manual_seed(0))
    for _ in range(ROUNDS if width < min(values.shape) else 0):
        basis = values.T @ (values @ torch.linalg.qr(basis).Q)
    basis = torch.linalg.qr(basis).Q
    variances, turn = (part.flip(-1)[..., :count].float() for part in principal_axes(values @ basis))
    missing = (0, count - len(variances))
    return nn.functional.pad(variances.clamp(min=0), missing), nn.functional.pad(basis @ turn, missing)


def spread(centred: Float[Tensor, "row feature"]) -> Float[Tensor, ""]:
    """Return the root mean square length, which is never zero."""
    return centred.square().sum(1).mean().sqrt().clamp(min=1e-6)


class Whitening(nn.Module):
    """Multiplies by (I + covariance / floor)^(-1/2): it shrinks the axes along which some values vary most."""

    axes: Tensor
    shrinkage: Tensor

    def __init__(self, axes: Float[Tensor, "feature axis"], shrinkage: Float[Tensor, " axis"]) -> None:
        super().__init__()
        self.register_buffer("axes", axes)
        self.register_buffer("shrinkage", shrinkage)

    @classmethod
    def fit(cls, centred: Float[Tensor, "row feature"], floor: float) -> Whitening:
        """`floor` is a share of the total variance."""
        variances, axes = leading_axes(centred, min(WHITENED_AXES, *centred.shape))
        return cls(axes, 1 - (1 + variances / (floor * spread(centred) ** 2)).rsqrt())

    @classmethod
    def none(cls, features: int) -> Whitening:
        return cls(torch.zeros(features, 0), torch.zeros(0))

    def forward(self, values: Float[Tensor, "row feature"]) -> Float[Tensor, "row feature"]:
        return values - (values @ self.axes * self.shrinkage) @ self.axes.T


WHITENING = Record(Whitening, "axes", "shrinkage")


def ridge_weights(
    inputs: Float[Tensor, "row input"], targets: Float[Tensor, "row target"], penalty: float
) -> Float[Tensor, "input target"]:
    return torch.linalg.solve(inputs.T @ inputs + penalty * torch.eye(inputs.shape[1]), inputs.T @ targets)


def logistic_weights(
    inputs: Float[Tensor, "row input"],
    targets: Float[Tensor, "target row"],
    importance: Float[Tensor, "target row"],
    penalty: Float[Tensor, "target 1"],
) -> Float[Tensor, "target input"]:
    """Fit a weighted, L2-penalised logistic regression for each target by Newton's method, which suits few inputs."""
    weights = torch.zeros(len(targets), inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        fitted = (weights @ inputs.T).sigmoid()
        gradient = (importance * (fitted - targets)) @ inputs + penalty * weights
        curvature = (importance * fitted * (1 - fitted))[:, None] * inputs.T @ inputs
        weights = weights - torch.linalg.solve(curvature + penalty.expand_as(weights).diag_embed(), gradient)
    return weights


def k_means(
    features: Float[Tensor, "row dim"], clusters: int, chains: int, generator: Generator, seeds: Sequence[Tensor] = ()
) -> Float[Tensor, "chain cluster dim"]:
    """Return each chain's centres, started from the seeds and then as k-means++."""
    features = features[torch.randperm(len(features), generator=generator)[:K_MEANS_ROWS]]
    centres = features.new_zeros(chains, clusters, features.shape[1])
    gaps = features.new_full((chains, len(features)), 1e6)
    for number in range(clusters):
        seeded = number < len(seeds)
        centres[:, number] = seeds[number] if seeded else features[draws.categorical(gaps + 1e-12, generator)]
        gaps = gaps.minimum(torch.cdist(centres[:, number], features).square())
    for _ in range(K_MEANS_ROUNDS):
        members = nn.functional.one_hot(nearest(features, centres), clusters).mT.to(features.dtype)
        sizes = members.sum(-1, keepdim=True)
        centres = torch.where(sizes > 0, members @ features / sizes, centres)
    return centres


def nearest(
    features: Float[Tensor, "row dim"], centres: Float[Tensor, "chain cluster dim"]
) -> Int[Tensor, "chain row"]:
    return (2 * features @ centres.mT - centres.square().sum(-1)[:, None]).argmax(-1)


def average_linkage(distances: Float[Tensor, "row row"], gaps: Sequence[float]) -> list[Int[Tensor, " row"]]:
    """Return a partition for each gap, in which groups have been merged while their mean distance is within it."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and only training clusters
    from scipy.spatial.distance import squareform

    tree = linkage(squareform(distances.clamp(min=0).numpy(), checks=False), "average")
    return [torch.from_numpy(fcluster(tree, gap, "distance")).long() for gap in gaps]


def sum_by(group: Int[Tensor, " row"], values: Float[Tensor, "row column"]) -> Float[Tensor, "group column"]:
    return values.new_zeros(int(group.max()) + 1, values.shape[1]).index_add(0, group, values)


def mean_by(group: Int[Tensor, " row"], values: Float[Tensor, "row column"]) -> Float[Tensor, "group column"]:
    return sum_by(group, values) / group.bincount().clamp(min=1)[:, None]


def renumbered(group: Int[Tensor, " row"]) -> Int[Tensor, " row"]:
    """Number the same groups from zero, with no gaps."""
    return group.unique(return_inverse=True)[1]
