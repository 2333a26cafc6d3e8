"""Which candidates are objects: each gets a score, and a whole competes with its parts."""

import numpy as np
from scipy import ndimage

from groundcore.vision.segmentation.arrays import Flags, Floats, convex
from groundcore.vision.segmentation.candidates import BACKDROP, INSIDE, Candidates
from groundcore.vision.segmentation.setting import REACH

ENOUGH = 0.5  # the score of an object; scores are on the scale of SAM's quality
CLASH = 0.3  # of a mask, which another may cover before they are rivals
LONGEST = 0.42  # metres; longer things are increasingly likely to be furniture, unless they stand free on the table
OVERHEAD = 0.25  # metres above the table: what reaches into the picture from there is an arm
SHEET = 0.015  # of the depth: a height that ripples in the depth reach
SPECK = 30  # cells
BLURRED, CRISP = 0.7, 0.85  # how well the geometry's segments fit SAM's masks, with a poor depth camera and a good one
ALIKE = 0.12  # between the colours of one thing's parts
FAINT = 0.25  # a contrast with the table that shadows and patterns have

# What each sign adds to a score, or takes from it.
GEOMETRY = 0.85, 1.15  # times the quality of the masks that confirm a segment, where depth is blurred and crisp
AGREEMENT = 0.2  # between a mask and a segment
CONTINUES = 0.7  # the surface goes on beyond the outline, as that of a label or of a box's face does
PARTED = 0.3  # a crease or a jump runs through it
FLAT, TABLE_COLOURED, IN_BACKDROP = 0.15, 0.35, 0.3
CROPPED, SMALL = 0.7, 0.4
WHOLE = 0.08  # the lead of one object over several in its place
ONE_COLOUR = 0.35  # and more where they have one colour
UNCOVERED = 0.1  # the cost of leaving out some of a rival


def choose(candidates: Candidates) -> dict[int, float]:
    """Return the objects' rows and scores. From the smallest up, each candidate replaces its rivals if it is better."""
    if not len(candidates):
        return {}
    scores, areas, chosen = _wholeness(candidates) - _doubt(candidates), candidates.areas, list[int]()
    for row in sorted(np.flatnonzero(scores > ENOUGH).tolist(), key=areas.__getitem__):
        rivals = [other for other in chosen if candidates.shared[row, other] > CLASH * areas[other]]
        if not rivals or scores[row] > _to_beat(candidates, row, rivals, scores):
            chosen = [*(other for other in chosen if other not in rivals), row]
    return {row: float(scores[row]) for row in chosen if not _is_ground(candidates, row, chosen)}


def _is_ground(candidates: Candidates, row: int, chosen: list[int]) -> bool:
    """In a photo, what fills the picture is a close-up of one thing, unless others stand within its outline."""
    if candidates.setting.measured.any() or candidates.areas[row] < BACKDROP * candidates.masks[row].size:
        return False
    return bool((candidates.mean(convex(candidates.masks[row]))[chosen] > INSIDE).sum() > 2)


def _to_beat(candidates: Candidates, row: int, rivals: list[int], scores: Floats) -> float:
    areas, colours = candidates.areas[rivals], candidates.colours[rivals]
    theirs = float(np.average(scores[rivals], weights=areas))
    covered = min(1.0, float(areas.sum() / candidates.areas[row]))
    spread = np.average(((colours - np.average(colours, 0, areas)) ** 2).sum(1), weights=areas)
    lead = (WHOLE + ONE_COLOUR * np.exp(-spread / ALIKE**2)) * (1 - areas.max() / areas.sum()) ** 0.3
    return float(theirs - (1 - covered) * min(theirs - ENOUGH, UNCOVERED / covered) - lead)


def _wholeness(candidates: Candidates) -> Floats:
    """Say how much each looks like all of one thing. Depth counts as far as it proves sharp in this frame."""
    geometric, overlaps, quality = candidates.geometric, candidates.overlaps, candidates.quality
    with_sam = overlaps[geometric][:, ~geometric]
    fits = with_sam[:, quality > ENOUGH].max(1, initial=0)
    trust = np.interp(np.median(fits), (BLURRED, CRISP), (0, 1)) if len(fits) else 0
    confirmed = (with_sam * quality).max(1, initial=0)
    look = np.r_[quality, np.interp(trust, (0, 1), GEOMETRY) * (confirmed + trust * (0.9 - confirmed).clip(min=0) / 2)]
    continues = candidates.along_outline(candidates.setting.seams[0])
    by_depth = AGREEMENT * overlaps[:, geometric].max(1, initial=0) ** 2 - CONTINUES * continues
    parted = (candidates.parts * candidates.parted * (look * ~geometric * (1 - continues))).max(1)
    return look + trust * by_depth - PARTED * parted


def _doubt(candidates: Candidates) -> Floats:
    """Say how much each looks like a part of the table, the room or the robot."""
    setting = candidates.setting
    rise, ripple = np.abs(setting.points[..., 2]), SHEET * setting.depth * setting.level.any()
    faint = np.exp(-((candidates.contrast / FAINT) ** 2))
    flat = candidates.mean(rise < ripple) ** 2 * (
        FLAT + TABLE_COLOURED * np.maximum(faint, 2 * candidates.among_things)
    )
    # A low thing lies within the table's outline. Beyond it are the table's warped rim and its cut-off corners.
    flat += faint * candidates.mean((rise < 2 * ripple) & (setting.overhang > 0))
    if candidates.backdrop is not None:
        things = setting.segments > 0
        has_holes = 1 - candidates.backdrop[things].mean() if things.any() else 1
        flat += IN_BACKDROP * has_holes * candidates.mean(candidates.backdrop) ** 2
    doubt = flat + CROPPED * candidates.cropped + SMALL * np.exp(-candidates.areas / SPECK)
    doubt += candidates.mean(setting.known) > CLASH
    doubt += 1.5 * (0.6 - _over_table(candidates)).clip(min=0)
    if not setting.measured.any():
        return doubt + (candidates.bordering > 0.15)
    height = candidates.mean(setting.points[..., 2], setting.measured) * setting.level.any()
    doubt += 5 * (-height - 0.02).clip(min=0) * ~candidates.on_other_surface
    doubt += 3 * (height - OVERHEAD).clip(min=0) * candidates.reaches_in
    return (
        doubt
        + 10 * (candidates.lengths - LONGEST).clip(min=0) * ~_stands_free(candidates)
        + (candidates.distances / setting.usual_depth - REACH).clip(min=0)
    )


def _stands_free(candidates: Candidates) -> Flags:
    """Say which both depth and colour take for one thing, that is all in view and all within the table's outline."""
    overlaps, geometric = candidates.overlaps, candidates.geometric
    is_confirmed = (overlaps * (geometric != geometric[:, None])).max(1) > CRISP
    return is_confirmed & ~candidates.reaches_in & (candidates.mean(candidates.setting.overhang < 0) > 0.95)


def _over_table(candidates: Candidates) -> Floats:
    """Return the share of each that is over the table by depth, or within its outline in the picture."""
    setting, shares = candidates.setting, list[Floats]()
    if setting.level.any():
        has_depth = candidates.mean(setting.measured) > 0.2
        measured = candidates.mean(setting.overhang < 0.02, setting.measured)
        guessed = candidates.mean(setting.overhang < 0)
        shares += [np.where(has_depth, measured, guessed), candidates.mean(setting.segments > 0)]
    if candidates.backdrop is not None:
        within = candidates.mean(ndimage.binary_dilation(convex(candidates.backdrop), iterations=2))
        shares.append(within * candidates.mean(setting.measured) if setting.level.any() else within**0.25)
    return np.max(shares, axis=0) if shares else np.ones(len(candidates))
