"""The viewpoint feature histogram (VFH), as PCL 1.13 computes it with its default settings."""

import math
from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.vision.clouds import dot

ANGLE_BINS = 45
VIEWPOINT_BINS = 128
VFH_SIZE = 4 * ANGLE_BINS + VIEWPOINT_BINS

# A CPU wants its temporaries to stay in the cache; an accelerator wants few, large launches.
CPU_CHUNK_POINTS = 2**17
ACCELERATOR_CHUNK_POINTS = 2**24

PARALLEL = 1e-6  # a squared sine this small is zero to float32
TINY = 1e-30


def vfh(
    points: Sequence[Float[Tensor, "3 _point"]], normals: Sequence[Float[Tensor, "3 _point"]]
) -> Float[Tensor, "cloud 308"]:
    """Return each cloud's histogram: three blocks of angles, PCL's empty distance block, and the viewpoint block.

    Points are in metres in the camera's frame. Normals have unit length, or are zero where unknown.
    """
    if not points:
        return torch.zeros(0, VFH_SIZE)
    sizes = [cloud.shape[1] for cloud in points]
    order = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    budget = CPU_CHUNK_POINTS if points[0].is_cpu else ACCELERATOR_CHUNK_POINTS
    histograms = points[0].new_empty(len(sizes), VFH_SIZE)
    _keep_freed_memory()
    for chunk in _chunks(order, sizes, budget):
        padded_points, padded_normals = (_padded([clouds[i] for i in chunk]) for clouds in (points, normals))
        histograms[chunk] = _histograms(padded_points, padded_normals, [sizes[i] for i in chunk])
    return histograms


def _keep_freed_memory() -> None:
    """Free one large, untouched block. Until it has seen one, glibc hands every chunk's memory back to the system."""
    torch.empty(2**24, dtype=torch.uint8, device="cpu")


def _chunks(largest_first: list[int], sizes: list[int], budget: int) -> Iterator[list[int]]:
    """Yield runs of clouds that come to about `budget` points once padded to the size of the first."""
    start = 0
    while start < len(largest_first):
        count = math.ceil(budget / max(sizes[largest_first[start]], VFH_SIZE))
        yield largest_first[start : start + count]
        start += count


def _padded(largest_first: list[Tensor]) -> Float[Tensor, "3 cloud point"]:
    width = max(largest_first[0].shape[1], 1)
    zeros = largest_first[0].new_zeros(3, width)
    pieces = []
    for cloud in largest_first:
        pieces.append(cloud)
        if missing := width - cloud.shape[1]:
            pieces.append(zeros[:, :missing])
    return torch.cat(pieces, dim=1).view(3, -1, width)


def _histograms(
    points: Float[Tensor, "3 cloud point"], normals: Float[Tensor, "3 cloud point"], sizes: list[int]
) -> Float[Tensor, "cloud 308"]:
    """Return the histograms of zero-padded clouds, overwriting `points`."""
    size = points.new_tensor(sizes)[:, None]
    present = (size - torch.arange(points.shape[2], device=size.device, dtype=size.dtype)).clamp_(0, 1)
    size.clamp_(min=1)
    centroid = points.sum(2, keepdim=True) / size
    mean_normal = normals.sum(2, keepdim=True) / size  # PCL leaves it shorter than 1
    offsets = points.addcmul_(centroid, present, value=-1)

    angles, sound = _pair_features(offsets, normals, mean_normal)
    angle_counts = [_count(angle, math.pi, ANGLE_BINS, sound) for angle in angles]
    # PCL normalises the centroid together with its homogeneous 1.
    to_camera = -centroid / (dot(centroid, centroid) + 1).sqrt()
    viewpoint_counts = _count(dot(normals, to_camera), 1, VIEWPOINT_BINS, present)

    pair_blocks = torch.cat([*angle_counts, torch.zeros_like(angle_counts[0])], dim=1)
    return 100 * torch.cat([pair_blocks / (size - 1).clamp(min=1), viewpoint_counts / size], dim=1)


def _pair_features(
    offsets: Float[Tensor, "3 cloud point"],
    normals: Float[Tensor, "3 cloud point"],
    mean_normal: Float[Tensor, "3 cloud 1"],
) -> tuple[list[Float[Tensor, "cloud point"]], Float[Tensor, "cloud point"]]:
    """Return PCL's f1, f2 and f3 for each point paired with the centroid, and 1 where the pair is not degenerate.

    Of the pair's two normals, u is the one nearer the line between them, t is the other, and e is the unit vector
    that leaves u along that line. PCL builds the frame v = e x u / |e x u|, w = u x v. Expanding those products
    leaves only scalars, as |e x u|^2 = u.u - (e.u)^2:

        f1 = atan2(e.t u.u - e.u u.t, u.t |e x u|)      f2 = e.(u x t) / |e x u|      f3 = e.u

    Masks are floats and steps are in place because booleans and fresh tensors cost more than the arithmetic.
    """
    distance = dot(offsets, offsets).sqrt_()
    apart = distance.sign()
    distance.clamp_(min=TINY)
    along_mean = dot(offsets, mean_normal).div_(distance)
    along_own = dot(offsets, normals).div_(distance)
    volume = _triple_product(offsets, mean_normal, normals).div_(distance)  # a swap flips its sign twice
    u_t = dot(normals, mean_normal)

    swapped = along_mean.abs().lt_(along_own.abs())
    shift = (along_mean + along_own).mul_(swapped)  # turns (mean, own) into (-own, -mean)
    e_u, e_t = along_mean.sub_(shift), along_own.sub_(shift)
    mean_square = dot(mean_normal, mean_normal)
    u_u = swapped.mul_(1 - mean_square).add_(mean_square)

    cross_square = u_u.addcmul(e_u, e_u, value=-1)
    sound = cross_square.sub(u_u, alpha=PARALLEL).gt_(0).mul_(apart)
    cross = cross_square.clamp_(min=TINY).sqrt_()
    f1 = e_t.mul_(u_u).addcmul_(e_u, u_t, value=-1).atan2_(u_t.mul_(cross))
    return [f1, volume.div_(cross), e_u], sound


def _triple_product(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Return a.(b x c)."""
    x, y, z = ((b[i] * c[j]).addcmul_(b[j], c[i], value=-1) for i, j in [(1, 2), (2, 0), (0, 1)])
    return x.mul_(a[0]).addcmul_(y, a[1]).addcmul_(z, a[2])


def _count(
    values: Float[Tensor, "cloud point"], limit: float, bins: int, weights: Float[Tensor, "cloud point"]
) -> Float[Tensor, "cloud bin"]:
    """Sum the weights in equal bins from -limit to limit, overwriting `values`."""
    index = values.add_(limit).mul_(bins / (2 * limit)).clamp_(0, bins - 1).long()
    return values.new_zeros(len(values), bins).scatter_add_(1, index, weights)
