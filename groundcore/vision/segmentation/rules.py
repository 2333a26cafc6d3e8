"""Reasons to think that two pieces are one object. Each returns a strength, and 0 for no reason."""

import cmath
import math

import numpy as np

from groundcore.vision.segmentation.arrays import dot, thin_out
from groundcore.vision.segmentation.patches import Seam
from groundcore.vision.segmentation.pieces import Piece

# Pixels
MIN_SEAM = 4
MIN_FACE_PIXELS = 30
# Metres and square metres
RIM_TOLERANCE = 0.015
DEEP_DENT = 0.012
MAX_HIDDEN_SPAN = 0.3
MAX_GAP = 0.05
SCRAP_AREA = 8e-4
DETAIL_AREA = 20e-4
# Shape: see the measures of `Piece`
MIN_HOLLOWNESS = 0.15
BULKY = 0.3
ROUNDED = 0.3
TANGLE_FACES, TANGLE_SMOOTHNESS = 6, 0.55
ALIGNED = math.cos(math.radians(15))
# Colour
NOT_UNLIKE, SIMILAR, SAME = 0.5, 0.65, 0.85
COLOURED = 0.4
SAME_HUE = math.cos(math.radians(10))


def convex_edge(small: Piece, large: Piece, seam: Seam) -> float:
    """Faces of one object meet in convex edges. Two objects meet in a concave crease or a jump."""
    return _above(seam.convex / (seam.length + MIN_SEAM), 0.5)


def hollow_vessel(small: Piece, large: Piece, seam: Seam) -> float:
    """The inside of a mug's far wall is concave, faces the near wall, and rises to the same rim."""
    is_vessel = any(
        inside.hollowness > MIN_HOLLOWNESS
        and abs(inside.summit - outside.summit) < RIM_TOLERANCE
        and inside.facing[:2] @ (outside.centre - inside.centre)[:2] > 0
        for inside, outside in [(small, large), (large, small)]
    )
    return 1 + small.likeness(large) if is_vessel else 0


def partly_convex_edge(small: Piece, large: Piece, seam: Seam) -> float:
    """An object may hide part of itself, so with similar colours only the stretch that touches counts."""
    strength = _above(seam.convex / (seam.touching + MIN_SEAM), 0.5)
    return strength if strength and small.likeness(large) > SIMILAR and not _are_two_bodies(small, large) else 0


def continues_behind(small: Piece, large: Piece, seam: Seam) -> float:
    """One surface comes out on both sides of something that stands in front of it."""
    if math.dist(small.centre, large.centre) > MAX_HIDDEN_SPAN:
        return 0
    strength = _above(small.likeness(large), SIMILAR)
    faces = ((one, other) for one in small.main_faces for other in large.main_faces)
    return strength if strength and any(_bridged(one, other) for one, other in faces) else 0


def scrap(small: Piece, large: Piece, seam: Seam) -> float:
    """What is too small to be an object belongs to whatever it touches most."""
    return seam.touching / len(small) if small.area < SCRAP_AREA else 0


def attachment(small: Piece, large: Piece, seam: Seam) -> float:
    """Handles, necks and brims join in a crease, but are lesser parts in the colour of the whole."""
    if small.area > large.area / 2:
        return 0
    if small.area < DETAIL_AREA:
        return _if_near(_above(small.likeness(large), SIMILAR), small, large, seam)
    return _above(small.likeness(large), SAME) if seam.touching >= MIN_SEAM and not _is_solid(small) else 0


def one_material(small: Piece, large: Piece, seam: Seam) -> float:
    """A pan's floor, a blade or a stem is no body of its own, and has the plain colour of the rest."""
    joined = seam.touching >= MIN_SEAM or math.dist(small.centre[:2], large.centre[:2]) < RIM_TOLERANCE
    not_a_part = _is_solid(small) or min(small.bulk, large.bulk) > BULKY
    if not joined or not_a_part or not (small.is_plain and large.is_plain):
        return 0
    if min(abs(small.chroma), abs(large.chroma)) < COLOURED:  # whites, greys and blacks have no hue to go by
        return _above(small.likeness(large), SAME)
    return _above(math.cos(cmath.phase(small.chroma / large.chroma)), SAME_HUE)


def tangle(small: Piece, large: Piece, seam: Seam) -> float:
    """Cables and machinery have no large faces to go by, so all of a heap of them is one thing."""
    if len(large.faces) < TANGLE_FACES or max(small.smoothness, large.smoothness) > TANGLE_SMOOTHNESS:
        return 0
    return _if_near(_above(small.likeness(large), NOT_UNLIKE), small, large, seam)


def _above(value: float, threshold: float) -> float:
    return value if value > threshold else 0


def _if_near(strength: float, small: Piece, large: Piece, seam: Seam) -> float:
    """Neighbours in the picture may stand far apart, one before the other."""
    return strength if strength and (seam.touching or small.gap(large) < MAX_GAP) else 0


def is_face(piece: Piece) -> bool:
    """Say whether a patch is large and smooth enough to extrapolate from."""
    return len(piece) >= MIN_FACE_PIXELS and piece.smoothness > 0.2


def _is_solid(piece: Piece) -> bool:
    """Say whether it looks like a whole block or ball."""
    return piece.bulk > BULKY and piece.hollowness < -ROUNDED


def _are_two_bodies(small: Piece, large: Piece) -> bool:
    """Two boxes that lie across one another meet in convex edges too, but together they leave a deep corner."""
    if len(small) < len(large) / 4 or small.likeness(large) > SAME:
        return False
    return (small + large).dent > max(DEEP_DENT, 1.5 * small.dent, 1.5 * large.dent)


def _bridged(one: Piece, other: Piece) -> bool:
    """Say whether straight lines run from one face to the other, along both, and hidden on the way."""
    if not (is_face(one) and is_face(other)) or one.facing @ other.facing < 0.5:
        return False
    top = one.top
    start, end = np.meshgrid(thin_out(one.members, 24), thin_out(other.members, 24))
    chord = top.points[end] - top.points[start]
    step = np.abs(dot(top.normals[start] + top.normals[end], chord)) / 2
    # The faces must line up to within 3 mm and 2 degrees.
    along_both = (dot(top.normals[start], top.normals[end]) > ALIGNED) & (
        step < 0.003 + 0.03 * np.sqrt(dot(chord, chord))
    )
    if min(along_both.any(0).mean(), along_both.any(1).mean()) < 0.5:
        return False

    way = np.linspace(0, 1, 32)[:, None]
    path = (1 - way[..., None]) * top.pixels[start[along_both]] + way[..., None] * top.pixels[end[along_both]]
    rows, columns = np.rint(path).astype(int).transpose(2, 0, 1)
    seen = top.frame.depth[rows, columns]
    relative = seen * ((1 - way) / seen[0] + way / seen[-1])  # a line's inverse depth is linear in the picture
    hidden = (relative < 1.01).all(0) & (relative < 0.99).any(0)
    return bool(hidden.mean() > 0.8)
