"""The size, spin and edge descriptors of the patches around an object's key pixels."""

import math

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn import functional

from groundcore.vision.kernels.bases import ANGLE, DISTANCE, EDGE, HEIGHT_AND_RADIUS, ORIENTATION, POSITION, SIZE, SPIN

SPIN_RADIUS = 0.05  # metres
SPIN_STEPS = [round(20 * step / 7) for step in range(-7, 8)]  # a 15 x 15 lattice over 41 x 41 pixels
EDGE_SIDE = 16
FILTER_REACH = 2
FILTER_SIGMA = 0.8
LEAST_GRADIENT = 1e-5
LEAST_CONTRAST = 0.8


def lattice(among: Bool[Tensor, "height width"], count: int) -> Int[Tensor, "pixel 2"]:
    """Return the rows and columns of about `count` true pixels, and at most twice that, on a square lattice.

    The lattice is centred on the true pixels and scaled to their area, so that it moves with the object.
    """
    pixels = among.nonzero()
    if len(pixels) <= count:
        return pixels
    centre, step = [total / len(pixels) for total in pixels.sum(0).tolist()], math.sqrt(len(pixels) / count)
    rows, columns = (_ticks(middle, step, length) for middle, length in zip(centre, among.shape, strict=True))
    nodes = torch.cartesian_prod(rows, columns).to(among.device)
    chosen = nodes[_at(among, nodes)]
    # A thin object can slip between the lattice's lines, or lie along one.
    if count / 2 <= len(chosen) <= count * 2:
        return chosen
    return pixels[torch.arange(count, device=among.device) * len(pixels) // count]


def size_descriptors(
    points: Float[Tensor, "3 height width"], keys: Int[Tensor, "patch 2"], members: Int[Tensor, "member 2"]
) -> Float[Tensor, "patch component"]:
    """Describe the distances from each key point to members from all over the object."""
    offsets = _at(points, members)[:, None] - _at(points, keys)[..., None]
    return SIZE(DISTANCE(offsets.square().sum(0).sqrt()[..., None]).mean(1))


def spin_descriptors(
    points: Float[Tensor, "3 height width"],
    normals: Float[Tensor, "3 height width"],
    oriented: Bool[Tensor, "height width"],
    keys: Int[Tensor, "patch 2"],
) -> Float[Tensor, "patch component"]:
    """Describe where the nearby surface lies, and how it tilts, about the normal of each key point."""
    pixels, usable = _windows(keys, SPIN_STEPS, oriented)
    offsets = _at(points, pixels) - _at(points, keys)[..., None]
    square_distance = offsets.square().sum(0)
    member = usable & (square_distance <= SPIN_RADIUS**2)

    axis = _at(normals, keys)[..., None]
    height = -(axis * offsets).sum(0)  # the authors' normals point away from the camera, and ours towards it
    radius = (square_distance - height.square()).clamp(min=0).sqrt()
    cosine = (axis * _at(normals, pixels)).sum(0)
    sine = (1 - cosine.square()).clamp(min=0).sqrt()

    # Far pixels are moved to the origin, as their kernel values would be slow subnormal numbers.
    places = HEIGHT_AND_RADIUS(torch.stack([height, radius], dim=-1) * member[..., None])
    tilts = ANGLE(torch.stack([sine, cosine], dim=-1)).mul_((member / member.sum(1, keepdim=True))[..., None])
    return SPIN(tilts.mT @ places)


def edge_descriptors(
    points: Float[Tensor, "3 height width"], seen: Bool[Tensor, "height width"], keys: Int[Tensor, "patch 2"]
) -> Float[Tensor, "patch component"]:
    """Describe the depth gradients around each key pixel. Outside `seen` the depth is 0, so outlines are edges."""
    reach = EDGE_SIDE // 2 + FILTER_REACH
    pixels, usable = _windows(keys, list(range(-reach, reach)), seen)
    depth = (_at(points[2], pixels) * usable).view(-1, 1, 2 * reach, 2 * reach)
    # Not conv2d: on a GPU it rounds to TF32, which would cost the depth its millimetres.
    neighbourhoods = functional.unfold(depth, 2 * FILTER_REACH + 1)
    gradient = _gradient_filters().to(depth).flatten(1) @ neighbourhoods
    magnitude = gradient.square().sum(1, keepdim=True).sqrt().clamp(min=LEAST_GRADIENT)
    weight = magnitude / magnitude.norm(dim=2, keepdim=True).clamp(min=LEAST_CONTRAST)

    ticks = torch.arange(EDGE_SIDE).to(depth) / EDGE_SIDE
    places = POSITION(torch.cartesian_prod(ticks, ticks)) * weight.mT
    return EDGE(ORIENTATION((gradient / magnitude).mT).mT @ places)


def _ticks(middle: float, step: float, length: int) -> Int[Tensor, "tick"]:
    """Return the pixels of an axis that lie a whole number of steps from `middle`."""
    places = (middle + 0.5) % step + step * torch.arange(math.ceil(length / step), dtype=torch.float64)
    return places[places < length].long()


def _gradient_filters() -> Float[Tensor, "2 side side"]:
    """Return a Gaussian's differences down the rows and across the columns."""
    bell = (-torch.arange(-FILTER_REACH, FILTER_REACH + 1).double().square() / (2 * FILTER_SIGMA**2)).exp()
    filters = torch.stack(torch.gradient(torch.outer(bell, bell)))
    return 2 * filters / filters.abs().sum((1, 2), keepdim=True)


def _windows(
    keys: Int[Tensor, "patch 2"], steps: list[int], among: Bool[Tensor, "height width"]
) -> tuple[Int[Tensor, "patch member 2"], Bool[Tensor, "patch member"]]:
    """Return the square lattice of pixels around each key, held within the crop, and which of them are `among`."""
    ticks = keys.new_tensor(steps)
    wanted = keys[:, None] + torch.cartesian_prod(ticks, ticks)
    pixels = wanted.clamp(min=0).minimum(keys.new_tensor(among.shape) - 1)
    return pixels, _at(among, pixels) & (pixels == wanted).all(-1)


def _at(planes: Tensor, pixels: Int[Tensor, "*pixel 2"]) -> Tensor:
    return planes[..., pixels[..., 0], pixels[..., 1]]
