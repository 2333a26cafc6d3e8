"""From depth to organised point clouds and normals. Coordinates lie in three planes: x right, y down, z forward."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import pad

from groundcore.vision.camera import Camera

DEPTH_JUMP = 0.025  # a neighbour further off than this share of the depth is on another surface
BATCH_PIXELS = 2**16  # which stay in the processor's cache


def backproject(depth: Float[Tensor, "*batch height width"], camera: Camera) -> Float[Tensor, "*batch 3 height width"]:
    """Return each pixel's point in metres; one with no reading lands on the origin."""
    height, width = depth.shape[-2:]
    across = (torch.arange(width, device=depth.device) - camera.cx) / camera.fx
    down = (torch.arange(height, device=depth.device)[:, None] - camera.cy) / camera.fy
    return torch.stack([across * depth, down * depth, depth], dim=-3)


def without_strays(cloud: Float[Tensor, "3 point"]) -> Float[Tensor, "3 point"]:
    """Drop what a mask has caught beyond its object: the points past a gap in depth of half the object's width."""
    depths = cloud[2].sort().values
    middle = len(depths) // 2
    slopes = cloud[:2] / cloud[2]
    width = (slopes.amax(1) - slopes.amin(1)).mean() * depths[middle]
    gaps = (depths.diff() > max(width / 2, DEPTH_JUMP * depths[middle])).nonzero()[:, 0]
    nearest = max((depths[gap + 1] for gap in gaps if gap < middle), default=depths[0])
    furthest = min((depths[gap] for gap in gaps if gap >= middle), default=depths[-1])
    # Depth may also trail off behind an edge with no gap.
    return cloud[:, (cloud[2] >= nearest) & (cloud[2] <= min(furthest, depths[middle] + 2 * width + 0.02))]


def window_normals(
    points: Float[Tensor, "*batch 3 height width"],
    inside: Bool[Tensor, "*batch height width"] | None = None,
    radius: int = 2,
) -> Float[Tensor, "*batch 3 height width"]:
    """Return unit normals that face the camera, and zero for pixels with no depth or not `inside`.

    Each is the cross product of two tangents, fitted along the rows and the columns of the pixel's window.
    Neighbours beyond a depth jump are left out, and a pixel with none left faces down the optical axis.
    """
    # Rows are laid end to end with a gap between them, so that every shift is one contiguous slice.
    height, width = points.shape[-2:]
    line = pad(points if inside is None else points * inside.unsqueeze(-3), (0, radius)).flatten(-2)
    along_row, along_column = _Shifts(1, radius), _Shifts(width + radius, radius)
    depth = line[..., 2:, :]
    reach = DEPTH_JUMP * depth
    row_tangent, in_row = _tangent(line, reach, along_row)
    column_tangent, in_column = _tangent(line, reach, along_column)
    ax, ay, az = _window_sum(column_tangent, in_row, along_row).unbind(-2)
    bx, by, bz = _window_sum(row_tangent, in_column, along_column).unbind(-2)
    ay, bx = ay + 1e-7, bx + 1e-7

    # Written out by plane: torch's cross and norm are several times slower over a leading axis.
    cross = [(a * b).addcmul_(c, d, value=-1) for a, b, c, d in [(ay, bz, az, by), (az, bx, ax, bz), (ax, by, ay, bx)]]
    length = dot(cross, cross).sqrt_().clamp_(min=1e-20).copysign_(dot(cross, line.unbind(-2)).neg_())
    normals = torch.stack(cross, dim=-2).mul_(depth.sign().clamp_(min=0).div_(length.unsqueeze(-2)))
    return normals.unflatten(-1, (height, width + radius))[..., :width].contiguous()


def normals_of_each(crops: Sequence[Float[Tensor, "3 _height _width"]]) -> list[Float[Tensor, "3 _height _width"]]:
    """Return `window_normals` of each crop. Small ones go together, since for them a call costs more than its sums."""
    normals, waiting = list(crops), sorted(range(len(crops)), key=lambda number: -max(crops[number].shape))
    while waiting:
        count = max(1, BATCH_PIXELS // max(crops[waiting[0]].shape) ** 2)
        batch, waiting = waiting[:count], waiting[count:]
        height, width = (max(crops[number].shape[axis] for number in batch) for axis in (1, 2))
        padded = crops[0].new_zeros(len(batch), 3, height, width)
        for number, place in zip(batch, padded, strict=True):
            place[:, : crops[number].shape[1], : crops[number].shape[2]] = crops[number]
        for number, own in zip(batch, window_normals(padded), strict=True):
            normals[number] = own[:, : crops[number].shape[1], : crops[number].shape[2]]
    return normals


def dot(a: Tensor | Sequence[Tensor], b: Tensor | Sequence[Tensor]) -> Tensor:
    """Return the dot products of vectors given as three planes."""
    return (a[0] * b[0]).addcmul_(a[1], b[1]).addcmul_(a[2], b[2])


class _Shifts(NamedTuple):
    """The moves from a pixel to its neighbours in one direction."""

    stride: int
    radius: int

    def of(self, line: Tensor) -> dict[int, Tensor]:
        """Return every pixel's neighbour, by its signed distance."""
        margin = self.radius * self.stride
        views = pad(line, (margin, margin)).unfold(-1, line.shape[-1], self.stride).unbind(-2)
        return {shift: view for shift, view in enumerate(views, -self.radius) if shift}


def _tangent(line: Tensor, reach: Tensor, shifts: _Shifts) -> tuple[Tensor, list[Tensor]]:
    """Return the least-squares direction, the sum of shift x (neighbour - point), and which neighbours counted."""
    tangent, offset, same_surface = torch.zeros_like(line), torch.empty_like(line), []
    depth_offset = offset[..., 2:, :]
    for shift, neighbour in shifts.of(line).items():
        torch.sub(neighbour, line, out=offset)
        same_surface.append(depth_offset.abs().lt_(reach))
        tangent.addcmul_(offset, same_surface[-1], value=shift)
    return tangent, same_surface


def _window_sum(values: Tensor, weights: list[Tensor], shifts: _Shifts) -> Tensor:
    """Add each pixel's neighbours to it, in place."""
    for neighbour, weight in zip(shifts.of(values).values(), weights, strict=True):
        values.addcmul_(neighbour, weight)
    return values
