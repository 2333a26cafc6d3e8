"""The depth kernel descriptors of Bo, Ren and Fox (2011), pooled without a codebook. See docs/descriptors.md."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from groundcore.vision.kernels.bases import EDGE, SIZE, SPIN
from groundcore.vision.kernels.patches import edge_descriptors, lattice, size_descriptors, spin_descriptors

KERNEL_SIZE = 2 * (SIZE.kept + SPIN.kept + EDGE.kept)
KEY_PIXELS = 49
SIZE_MEMBERS = 256


def kernel_descriptors(
    points: Sequence[Float[Tensor, "3 _height _width"]],
    normals: Sequence[Float[Tensor, "3 _height _width"]],
    inside: Sequence[Bool[Tensor, "_height _width"]],
) -> Float[Tensor, "object 700"]:
    """Return the mean and the standard deviation over each object's patches of its size, spin and edge descriptors.

    Args:
        points: each object's crop, in metres; zero where there is no reading.
        normals: unit vectors that face the camera; zero where unknown.
        inside: the object's mask. Nothing outside it has any effect, and an object with no depth gives zeros.
    """
    rows = [_describe(*crop) for crop in zip(points, normals, inside, strict=True)]
    return torch.stack(rows) if rows else torch.zeros(0, KERNEL_SIZE)


def _describe(
    points: Float[Tensor, "3 height width"],
    normals: Float[Tensor, "3 height width"],
    inside: Bool[Tensor, "height width"],
) -> Float[Tensor, "700"]:
    seen = inside & (points[2] > 0)
    oriented = seen & normals.any(0)
    keys = lattice(seen, KEY_PIXELS)
    if not len(keys):
        return points.new_zeros(KERNEL_SIZE)
    size = size_descriptors(points, keys, lattice(seen, SIZE_MEMBERS))
    spin = spin_descriptors(points, normals, oriented, lattice(oriented, KEY_PIXELS))
    edge = edge_descriptors(points, seen, keys)
    return torch.cat([_pooled(size), _pooled(spin), _pooled(edge)])


def _pooled(descriptors: Float[Tensor, "patch component"]) -> Float[Tensor, "2*component"]:
    if not len(descriptors):
        return descriptors.new_zeros(2 * descriptors.shape[1])
    return torch.cat([descriptors.mean(0), descriptors.std(0, correction=0)])
