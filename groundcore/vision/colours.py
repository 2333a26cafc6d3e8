"""Colour descriptors of batches of objects, each given as a sample of its pixels from 0 to 1."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

HUES = 16
GREYS = 5
VIVID = 0.06  # the Oklab chroma from which a pixel counts wholly as a hue, and not as a grey
PALETTE_SIZE = HUES + GREYS + 4
BINS = 5

# Ottosson's Oklab, in which equal steps look about equally large.
_RGB_TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
_CONES_TO_LAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


def oklab(rgb: Float[Tensor, "*pixel 3"]) -> Float[Tensor, "*pixel 3"]:
    linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return (linear @ rgb.new_tensor(_RGB_TO_CONES).T) ** (1 / 3) @ rgb.new_tensor(_CONES_TO_LAB).T


def palette(pixels: Float[Tensor, "object pixel 3"]) -> Float[Tensor, "object 25"]:
    """Return the shares of 16 hues and 5 greys, the median colour and the mean chroma, all on one scale."""
    lab = oklab(pixels)
    lightness, green_red, blue_yellow = lab.split(1, dim=-1)
    chroma = torch.hypot(green_red, blue_yellow)
    vivid = (chroma / VIVID).clamp(max=1) ** 2
    angles = torch.arange(HUES, device=pixels.device) * (2 * math.pi / HUES)
    hues = (12 * (torch.atan2(blue_yellow, green_red) - angles).cos()).softmax(-1) * vivid
    levels = torch.linspace(0.15, 0.95, GREYS, device=pixels.device)
    greys = (-50 * (lightness - levels) ** 2).softmax(-1) * (1 - vivid)
    median = lab.median(1).values * lab.new_tensor([1.5, 3, 3])
    return torch.cat([hues.mean(1), greys.mean(1), median, 3 * chroma.mean(1)], dim=1)


def rgb_histogram(pixels: Float[Tensor, "object pixel 3"]) -> Float[Tensor, "object 15"]:
    """Return five bins for each of red, green and blue; each five sum to 1."""
    bins = (pixels * BINS).long().clamp(max=BINS - 1)
    return torch.nn.functional.one_hot(bins, BINS).float().mean(1).flatten(1)
