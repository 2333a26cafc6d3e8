"""From patches to objects: join pieces by one rule after another, the strongest pair first."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from groundcore.vision.segmentation import rules
from groundcore.vision.segmentation.patches import Patches, Seam, measure_seams
from groundcore.vision.segmentation.pieces import Piece
from groundcore.vision.segmentation.tabletop import MIN_PIXELS, Tabletop

JoiningRule = Callable[[Piece, Piece, Seam], float]

MIN_AREA = 3e-4  # square metres: a die is about the smallest object


def group_patches(top: Tabletop, patches: Patches) -> list[Piece]:
    """Return the objects."""
    graph = PieceGraph(top, patches)
    graph.join(rules.convex_edge)
    graph.join(rules.hollow_vessel)
    graph.join(rules.partly_convex_edge)
    graph.join(rules.continues_behind, among=lambda piece: rules.is_face(piece.main_faces[0]))
    graph.join(rules.scrap)
    graph.join(rules.attachment)
    graph.join(rules.one_material)
    graph.join(rules.tangle)
    return [piece for key, piece in graph.pieces.items() if _is_object(piece, graph.border(key))]


class PieceGraph:
    """Pieces and the seams between them. Seams add up on joining, so one stray contact cannot fuse two objects."""

    def __init__(self, top: Tabletop, patches: Patches) -> None:
        ends = np.cumsum(np.bincount(patches.labels))
        members = np.split(np.argsort(patches.labels, kind="stable"), ends[:-1])
        self.pieces = {key: Piece(top, indices) for key, indices in enumerate(members)}
        self.seams: dict[int, dict[int, Seam]] = {key: {} for key in self.pieces}
        for (one, other), seam in measure_seams(top, patches).items():
            self.seams[one][other] = self.seams[other][one] = seam

    def border(self, key: int) -> float:
        return sum(seam.length for seam in self.seams[key].values())

    def join(self, rule: JoiningRule, among: Callable[[Piece], bool] | None = None) -> None:
        """Join neighbours by the rule or, given `among`, any two pieces that pass that test."""
        chosen = [key for key, piece in self.pieces.items() if among is None or among(piece)]

        def partners(key: int) -> Iterable[int]:
            return self.seams[key] if among is None else [k for k in chosen if k != key and k in self.pieces]

        strengths = self._rate(rule, ((one, other) for one in chosen for other in partners(one) if one < other))
        while strengths:
            kept, gone = max(strengths, key=strengths.__getitem__)
            self._merge(kept, gone)
            strengths = {pair: value for pair, value in strengths.items() if kept not in pair and gone not in pair}
            strengths |= self._rate(rule, ((kept, other) for other in partners(kept)))

    def _rate(self, rule: JoiningRule, pairs: Iterable[tuple[int, int]]) -> dict[tuple[int, int], float]:
        strengths = {}
        for one, other in pairs:
            small, large = sorted((self.pieces[one], self.pieces[other]), key=len)
            if strength := rule(small, large, self.seams[one].get(other, Seam())):
                strengths[one, other] = strength
        return strengths

    def _merge(self, kept: int, gone: int) -> None:
        self.pieces[kept] += self.pieces.pop(gone)
        for other, seam in self.seams.pop(gone).items():
            del self.seams[other][gone]
            if other != kept:
                self.seams[kept][other] = self.seams[other][kept] = seam.plus(self.seams[kept].get(other, Seam()))


def _is_object(piece: Piece, border: float) -> bool:
    """Tell an object from a speck, a glimpse between other objects, or a ripple in the table's depth."""
    min_area = rules.SCRAP_AREA if border > math.sqrt(len(piece)) else MIN_AREA
    clear_of_table = piece.points[:, 2] > 2 * piece.top.noise[piece.members]
    return len(piece) >= MIN_PIXELS and piece.area >= min_area and bool(clear_of_table.mean() > 0.25)
