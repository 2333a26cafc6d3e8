"""The hand-made descriptors, by the names that `features.descriptors` takes."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.vision import colours, extents
from groundcore.vision.clouds import normals_of_each
from groundcore.vision.cutouts import Cutout
from groundcore.vision.kernels import KERNEL_SIZE, kernel_descriptors
from groundcore.vision.samples import colours_of, points_of, upright_points_of
from groundcore.vision.vfh import VFH_SIZE, vfh

Aspect = Literal["color", "shape", "appearance", "place"]


class Descriptor(NamedTuple):
    aspect: Aspect
    size: int
    compute: Callable[[Sequence[Cutout]], Float[Tensor, "object size"]]


def describe(name: str, cutouts: Sequence[Cutout]) -> Float[Tensor, "object size"]:
    """Compute one descriptor. An object that lacks the depth that it needs gets NaN."""
    aspect, size, compute = DESCRIPTORS[name]
    able = [row for row, cutout in enumerate(cutouts) if aspect == "color" or cutout.has_depth]
    values = torch.full((len(cutouts), size), torch.nan)
    if able:
        values[able] = compute([cutouts[row] for row in able]).float()
    return values


def _vfh(cutouts: Sequence[Cutout]) -> Tensor:
    normals = normals_of_each([cutout.points for cutout in cutouts])
    return vfh([cutout.cloud for cutout in cutouts], list(map(Cutout.of_points, cutouts, normals, strict=True)))


def _kernels(cutouts: Sequence[Cutout]) -> Tensor:
    points = [cutout.points for cutout in cutouts]
    return kernel_descriptors(points, normals_of_each(points), [cutout.measured for cutout in cutouts])


DESCRIPTORS = {
    "palette": Descriptor("color", colours.PALETTE_SIZE, lambda cutouts: colours.palette(colours_of(cutouts))),
    "histogram": Descriptor("color", 3 * colours.BINS, lambda cutouts: colours.rgb_histogram(colours_of(cutouts))),
    "mean_rgb": Descriptor("color", 3, lambda cutouts: colours_of(cutouts).mean(1)),
    "extents": Descriptor("shape", 6, lambda cutouts: extents.size_and_shape(points_of(cutouts))),
    "vfh": Descriptor("shape", VFH_SIZE, _vfh),
    "kernels": Descriptor("shape", KERNEL_SIZE, _kernels),
    "placement": Descriptor("place", 9, lambda cutouts: extents.placement(upright_points_of(cutouts))),
}


def aspect_of(block: str) -> Aspect:
    """Return what a block of features is about. Any block that is not a descriptor is a backbone's."""
    return DESCRIPTORS[block].aspect if block in DESCRIPTORS else "appearance"
