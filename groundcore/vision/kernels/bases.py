"""Gaussian kernels on fixed basis points, and their principal components. No data is involved."""

import math
from dataclasses import dataclass
from functools import cache, reduce

import torch
from jaxtyping import Float
from torch import Tensor

NEGLIGIBLE = 1e-2  # of the weakest component kept
TIED = 1e-7  # the relative gap below which two eigenvalues are one


@dataclass(frozen=True, eq=False)
class Kernel:
    """exp(-gamma |x - y|^2), where y is one of the basis points."""

    gamma: float
    basis: Float[Tensor, "basis axis"]

    def __call__(self, x: Float[Tensor, "*batch axis"]) -> Float[Tensor, "*batch basis"]:
        # Expanding the square makes every distance part of one matrix product.
        y = self.basis.to(x)
        left = torch.cat([x, x.square().sum(-1, keepdim=True), torch.ones_like(x[..., :1])], dim=-1)
        right = torch.cat([-2 * y, torch.ones_like(y[:, :1]), y.square().sum(-1, keepdim=True)], dim=-1)
        return (left @ (-self.gamma * right.T)).exp_()


@dataclass(frozen=True)
class KernelPCA:
    """The leading components of a product of kernels, whose basis is every combination of theirs."""

    kernels: tuple[Kernel, ...]
    kept: int

    def __call__(self, raw: Float[Tensor, "patch *basis"]) -> Float[Tensor, "patch component"]:
        return raw.flatten(1) @ _projection(self, raw.device, raw.dtype)


def _grid(*axes: tuple[float, float, int]) -> Float[Tensor, "basis axis"]:
    ticks = [torch.linspace(*axis, dtype=torch.float64, device="cpu") for axis in axes]
    return torch.cartesian_prod(*ticks).view(-1, len(axes))


_TURN = _grid((0, 2 * math.pi, 50))

ORIENTATION = Kernel(5, _grid((-1, 1, 10), (-1, 1, 10)))
POSITION = Kernel(3, _grid((0, 1, 5), (0, 1, 5)))
ANGLE = Kernel(3, torch.cat([_TURN.sin(), _TURN.cos()], dim=1))
HEIGHT_AND_RADIUS = Kernel(300, _grid((-0.05, 0.05, 10), (0, 0.05, 5)))
DISTANCE = Kernel(30, _grid((0, 1, 100)))

SIZE = KernelPCA((DISTANCE,), kept=10)
SPIN = KernelPCA((ANGLE, HEIGHT_AND_RADIUS), kept=170)
EDGE = KernelPCA((ORIENTATION, POSITION), kept=170)


def components(pca: KernelPCA) -> tuple[Float[Tensor, "component"], Float[Tensor, "basis component"]]:
    """Return the leading eigenvalues and unit eigenvectors of the centred Gram matrix.

    That matrix is a Kronecker product, so its square root comes from the small factors. Leaving out the root's
    negligible columns shrinks a 2,500 x 2,500 eigenproblem, which would hold up every start, to a few hundred.
    """
    spectra = [torch.linalg.eigh(kernel(kernel.basis)) for kernel in pca.kernels]
    strengths = reduce(torch.kron, [values for values, _ in spectra])
    directions = reduce(torch.kron, [vectors.contiguous() for _, vectors in spectra])
    strong = strengths > NEGLIGIBLE * strengths.topk(pca.kept).values[-1]
    root = directions[:, strong] * strengths[strong].sqrt()
    root -= root.mean(0)
    values, mixes = (part.flip(-1) for part in torch.linalg.eigh(root.T @ root))
    # A tie across the cut must be settled whole.
    count = int((values > values[pca.kept - 1] * (1 - TIED)).sum())
    vectors = root @ mixes[:, :count] / values[:count].sqrt()
    return values[: pca.kept], canonical(values[:count], vectors)[:, : pca.kept]


def canonical(
    values: Float[Tensor, "component"], vectors: Float[Tensor, "basis component"]
) -> Float[Tensor, "basis component"]:
    """Replace the signs, and the rotations among tied eigenvectors, that a solver happened to choose.

    Component j becomes what Gram-Schmidt makes of the fixed probe sin(j i^2), for i, j = 1, 2, ..., projected on j's
    eigenspace. Unlike "largest entry positive", the probes share no symmetry with the basis, so they cannot tie.
    """
    i, j = (torch.arange(1, length + 1).to(vectors) for length in vectors.shape)
    probes = torch.outer(i.square(), j).sin()
    tied = torch.isclose(values[:, None], values, rtol=TIED, atol=0)
    rotation, triangle = torch.linalg.qr(vectors.T @ probes * tied)
    return vectors @ (rotation * triangle.diagonal().sign())


@cache
def _projection(pca: KernelPCA, device: torch.device, dtype: torch.dtype) -> Float[Tensor, "basis component"]:
    return components(pca)[1].to(device, dtype).contiguous()
