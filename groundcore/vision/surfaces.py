"""Each object's own pixels and points, packed small enough to keep with a percept and in the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from torch import Tensor

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject, without_strays
from groundcore.vision.cutouts import Cutout
from groundcore.vision.view import View

THUMBNAIL_SIDE = 224


class Surfaces(NamedTuple):
    shape: Int[Tensor, "2"]
    corners: Int[Tensor, "object 4"]
    bits: UInt8[Tensor, " byte"]  # which pixels of each box are the object's, box after box
    depths: Float[Tensor, " pixel"]  # of those pixels; empty for a picture with none
    intrinsics: Float[Tensor, " value"]
    thumbnail: UInt8[Tensor, "side side 3"]  # the whole image, squeezed to a square

    @classmethod
    def of(cls, view: View, cutouts: Sequence[Cutout]) -> Surfaces:
        inside = np.concatenate([np.zeros(0, bool), *(cutout.inside.ravel() for cutout in cutouts)])
        depths = [np.zeros(0, np.float32)]
        if view.depth is not None:
            depths += [view.depth[_window(cutout.box)][cutout.inside] for cutout in cutouts]
        return cls(
            torch.tensor(view.rgb.shape[:2]),
            torch.tensor([cutout.box for cutout in cutouts], dtype=torch.long).view(-1, 4),
            torch.from_numpy(np.packbits(inside)),
            torch.from_numpy(np.concatenate(depths)),
            torch.tensor(view.camera.figures if view.camera else (), dtype=torch.float64),
            torch.tensor(np.array(Image.fromarray(view.rgb).resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BICUBIC))),
        )

    def mask(self, row: int) -> Bool[np.ndarray, "height width"]:
        box, mask = self.corners[row].tolist(), np.zeros(self.shape.tolist(), bool)
        window = mask[_window(box)]
        window[:] = self._up_to(row + 1)[-window.size :].reshape(window.shape)
        return mask

    def labels(self, ids: Sequence[int]) -> Int[np.ndarray, "height width"]:
        """Return the mask of all the objects."""
        labels, bits = np.zeros(self.shape.tolist(), np.int32), self._up_to(len(ids))
        for number, box in zip(ids, self.corners.tolist(), strict=True):
            window = labels[_window(box)]
            window[bits[: window.size].reshape(window.shape)], bits = number, bits[window.size :]
        return labels

    def points(self, row: int) -> Float[np.ndarray, "point 3"] | None:
        """Return the measured points, in metres in the camera's frame."""
        if not len(self.depths):
            return None
        mask, start = torch.from_numpy(self.mask(row)), int(self._up_to(row).sum())
        depth = torch.zeros(mask.shape).masked_scatter_(mask, self.depths[start:])
        points = backproject(depth, Camera(*self.intrinsics.tolist()))[:, depth > 0]
        return without_strays(points).T.numpy() if points.numel() else None

    def _up_to(self, row: int) -> Bool[np.ndarray, " pixel"]:
        areas = (self.corners[:row, 2:] - self.corners[:row, :2]).prod(1)
        return np.unpackbits(self.bits.numpy())[: int(areas.sum())].astype(bool)


def _window(box: Sequence[int]) -> tuple[slice, slice]:
    x0, y0, x1, y1 = box
    return slice(y0, y1), slice(x0, x1)
