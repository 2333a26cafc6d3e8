"""Plain objects that fit together so closely that only colour shows where one ends."""

import numpy as np

from groundcore.vision.segmentation.arrays import Flags, Floats
from groundcore.vision.segmentation.pieces import Piece, opponent_colours

MIN_CONTRAST = 0.5  # between the two mean chromas
PLAIN = 0.85  # the share of the chroma's variance that the two colours explain; print and labels leave much more
MIN_SHARE = 0.15
MAX_STRAYS = 0.03
MAX_OVERLAP, MIN_EXTENT = 0.002, 0.025  # metres
MIN_BEND = 0.15  # radians, near enough


def split_two_tone(piece: Piece) -> list[Piece]:
    """Split a piece that has just two plain colours, if they stand side by side or one on the other."""
    chroma = opponent_colours(piece.top.sample(piece.top.frame.rgb, piece.members))[:, :2]
    chroma -= chroma.mean(0)
    tone = chroma @ np.linalg.eigh(chroma.T @ chroma).eigenvectors[:, -1]
    first = tone > np.quantile(tone, [0.1, 0.9]).mean()
    share = first.mean()
    if not MIN_SHARE < share < 1 - MIN_SHARE:
        return [piece]
    contrast = tone[first].mean() - tone[~first].mean()
    if contrast < MIN_CONTRAST or share * (1 - share) * contrast**2 < PLAIN * chroma.var(0).sum():
        return [piece]

    if _side_by_side(piece, first) or _stacked(piece, first):
        return [Piece(piece.top, piece.members[side]) for side in (first, ~first)]
    return [piece]


def _side_by_side(piece: Piece, first: Flags) -> bool:
    angles = np.radians(np.arange(0, 180, 5))
    return _parted(np.stack([np.cos(angles), np.sin(angles)], axis=1) @ piece.points[:, :2].T, first)


def _stacked(piece: Piece, first: Flags) -> bool:
    """A level change of colour could be a label or a lid, so the surface must also bend there."""
    heights = piece.points[:, 2]
    if not _parted(heights[None], first):
        return False
    lower, upper = sorted((first, ~first), key=lambda side: heights[side].mean())
    below = lower & (heights >= np.quantile(heights[lower], 1 - MAX_STRAYS) - MIN_EXTENT / 2)
    above = upper & (heights <= np.quantile(heights[upper], MAX_STRAYS) + MIN_EXTENT / 2)
    return bool(abs(piece.normals[above, 2].mean() - piece.normals[below, 2].mean()) > MIN_BEND)


def _parted(positions: Floats, first: Flags) -> bool:
    """Say whether, in any row's direction, each colour has a stretch of its own, and so is more than one face."""
    (low, high), (other_low, other_high) = (
        np.quantile(positions[:, side], [MAX_STRAYS, 1 - MAX_STRAYS], axis=1) for side in (first, ~first)
    )
    overlap = np.minimum(high - other_low, other_high - low)
    extent = np.minimum(high - low, other_high - other_low)
    return bool(((overlap < MAX_OVERLAP) & (extent > MIN_EXTENT)).any())
