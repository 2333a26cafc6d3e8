"""Where objects are and how large, for batches of objects given as samples of their points."""

import torch
from jaxtyping import Float
from torch import Tensor

STRAY = 0.02  # masks leak onto the background, so the outermost points at each end are not believed
SMALLEST = 0.002  # metres


def bounds(coordinates: Float[Tensor, "object 3 point"]) -> Float[Tensor, "2 object 3"]:
    return coordinates.quantile(coordinates.new_tensor([STRAY, 1 - STRAY]), dim=-1)


def placement(upright: Float[Tensor, "object 3 point"]) -> Float[Tensor, "object 9"]:
    """Return the centroid, the low corner and the high corner of points given as right, away and up."""
    low, high = bounds(upright)
    return torch.cat([upright.clamp(low[..., None], high[..., None]).mean(-1), low, high], dim=1)


def size_and_shape(points: Float[Tensor, "object 3 point"]) -> Float[Tensor, "object 6"]:
    """Return the log extents along the cloud's own axes, their two log ratios, and how hollow the cloud is."""
    low, high = bounds(points)
    points = points.clamp(low[..., None], high[..., None])
    centred = points - points.mean(-1, keepdim=True)
    axes = torch.linalg.eigh(centred @ centred.mT).eigenvectors
    low, high = bounds(axes.mT @ centred)
    extents = (high - low).clamp(min=SMALLEST).log()
    radii = centred.norm(dim=1)
    hollowness = radii.mean(-1) / radii.std(-1).clamp(min=SMALLEST / 10)
    return torch.cat([extents, extents.diff(dim=1), hollowness.log1p()[:, None]], dim=1)
