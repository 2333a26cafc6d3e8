"""Depth that reads cleanly, but would put things in the wrong place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from groundcore.errors import WordgroundError
from groundcore.vision.segmentation import segment
from groundcore.vision.view import View, resized

FAR, ARMS_LENGTH = 1.2, 0.6  # metres to the nearest twentieth of a scene
LARGEST_USUAL = 0.25  # metres: the root of the area that the middling thing shows. A large cereal box's is less.

SIDE = 160  # cells across, for comparing edges
JUMP = 0.04  # of the depth
LEAST_EDGES = 120
CHANCE, MARKEDLY = 3.6, 2.0  # in standard deviations over all the ways to move the depth


def check_unit(view: View) -> None:
    """With no unit stated, millimetres are believed unless they make the things on the table the size of furniture."""
    assert view.depth is not None and view.camera
    nearest = float(np.quantile(view.depth[view.depth > 0][::7], 0.05))
    if not view.unit_is_assumed or nearest < FAR:
        return
    mask = view.mask
    if mask is None:  # the segmenter looks for things of a usual size
        mask = segment(
            View(view.rgb, view.depth * (ARMS_LENGTH / nearest), replace(view.camera, size=view.rgb.shape[1::-1]))
        )
    depths = [own[own > 0] for own in (view.depth[mask == label] for label in np.unique(mask[mask > 0]))]
    sizes = [np.median(own) * np.sqrt(len(own) / view.camera.fx / view.camera.fy) for own in depths if len(own)]
    if sizes and (size := _middling(sizes)) > LARGEST_USUAL:
        raise WordgroundError(
            f"read as millimetres, the depth makes things {size:.1f} m across and {nearest:.1f} m away or more. "
            'State its unit in the camera: "depth_scale" is 4000 for quarter millimetres, 10000 for tenths, '
            "and 1000 if this is right."
        )


def check_alignment(view: View) -> None:
    """Jumps in depth should lie on edges in colour. Refuse depth whose jumps plainly do once it is moved or zoomed."""
    own, best = alignment(view)
    if own < CHANCE and best > max(own + MARKEDLY, CHANCE):
        raise WordgroundError(
            "the depth is not aligned to the colour: its edges fit far better when it is moved. "
            "Save the camera's aligned, or registered, depth of the same moment."
        )


def alignment(view: View) -> tuple[float, float]:
    """Return how well the colour's edges fit the depth's jumps: as they lie, and at best."""
    assert view.depth is not None
    height, width = view.depth.shape
    if width < SIDE or height < SIDE // 2:
        return 1, 1
    shape = round(SIDE * height / width), SIDE
    depth, colour = resized(view.depth, shape), resized(view.rgb, shape).astype(np.float32)
    # A shadow with no readings lies behind an edge, so it takes the furthest depth near it.
    filled = np.where(depth > 0, depth, ndimage.maximum_filter(depth, 7))
    own = []
    for axis in (0, 1):
        steps = np.abs(np.diff(filled, axis=axis, append=0)) * (filled > 0) * (np.roll(filled, -1, axis) > 0)
        jumps = (
            (steps > JUMP * filled)
            & (steps > 3 * ndimage.median_filter(steps, 5, axes=axis))
            & (filled < 2 * np.median(depth[depth > 0]))
        )
        edges = np.sqrt(np.abs(np.diff(colour, axis=axis, append=colour.take([-1], axis))).sum(-1))
        edges = ndimage.uniform_filter(edges, 3) - ndimage.uniform_filter(edges, 15)
        own.append((np.argwhere(jumps[:-1, :-1]), edges))
    count = sum(len(cells) for cells, _ in own)
    if count < LEAST_EDGES:
        return 1, 1
    shifts = np.stack(np.meshgrid(np.arange(-12, 13), np.arange(-20, 21), indexing="ij"), -1).reshape(-1, 1, 2)
    near = (np.abs(shifts[:, 0]) <= 2).all(1)
    middle, scores = np.divide(shape, 2), []
    for zoom in (1, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5):
        total = np.zeros(len(shifts))
        for cells, edges in own:
            moved = np.rint((cells[:: max(1, count // 400)] - middle) * zoom + middle).astype(int) + shifts + 1
            total += np.pad(edges, 1)[moved[..., 0].clip(0, shape[0] + 1), moved[..., 1].clip(0, SIDE + 1)].sum(1)
        scores.append(total)
        if scores[0][near].max() > CHANCE * scores[0].std():
            break  # it fits as it lies
    spread = np.std(scores) + 1e-6
    return float(scores[0][near].max() / spread), float(np.max(scores) / spread)


def _middling(sizes: Sequence[float]) -> float:
    """Specks are many, so each thing counts by its size."""
    ordered = np.sort(sizes)
    return float(ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)])
