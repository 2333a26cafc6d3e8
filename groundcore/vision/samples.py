"""Even samples of each object's pixels and points, so that objects of all sizes make one batch."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.vision.cutouts import Cutout
from groundcore.vision.table import upright_axes

SAMPLE = 1024
LAYOUT_SAMPLE = 384  # for relations, which compare every point of one object with every point of another


def colours_of(cutouts: Sequence[Cutout]) -> Float[Tensor, "object pixel 3"]:
    own = ((cutout.rgb.reshape(-1, 3), np.flatnonzero(cutout.inside)) for cutout in cutouts)
    return torch.from_numpy(np.stack([rgb[inside[_spread(len(inside))]] for rgb, inside in own])) / 255


def points_of(cutouts: Sequence[Cutout]) -> Float[Tensor, "object 3 point"]:
    return torch.stack([cutout.cloud[:, _spread(cutout.cloud.shape[1])] for cutout in cutouts])


def upright_points_of(cutouts: Sequence[Cutout]) -> Float[Tensor, "object 3 point"]:
    """Return the points as right, away and up, from the point of the table that is under the camera."""
    return _upright(points_of(cutouts), cutouts)


def silhouettes_of(cutouts: Sequence[Cutout]) -> Float[Tensor, "object 2 pixel"]:
    """Return the columns and rows of the objects' pixels."""
    pixels = [np.argwhere(cutout.inside)[:, ::-1] + cutout.box[:2] for cutout in cutouts]
    return torch.from_numpy(np.stack([own[_spread(len(own))[:LAYOUT_SAMPLE]].T for own in pixels])).float()


def clouds_of(cutouts: Sequence[Cutout]) -> Float[Tensor, "object 3 point"]:
    """Return upright points for relations. An object with no depth is stood on the table, or else is NaN."""
    clouds = [one.body[:, _spread(one.body.shape[1])[:LAYOUT_SAMPLE]] for one in cutouts]
    return _upright(torch.stack(clouds), cutouts)


def _spread(count: int) -> np.ndarray:
    # Steps of the golden ratio cover the object evenly, and never fall into step with its rows.
    return (np.arange(SAMPLE) * 0.6180339887 % 1 * count).astype(np.int64)


def _upright(points: Float[Tensor, "object 3 point"], cutouts: Sequence[Cutout]) -> Float[Tensor, "object 3 point"]:
    axes = torch.stack([upright_axes(cutout.table) for cutout in cutouts])
    camera_heights = torch.tensor([[0, 0, cutout.table.offset if cutout.table else 0] for cutout in cutouts])
    return axes @ points + camera_heights[..., None]
