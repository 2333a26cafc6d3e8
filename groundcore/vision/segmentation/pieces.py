"""A piece of surface, and the measures by which it is compared with others."""

from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from groundcore.vision.segmentation.arrays import Floats, Indices, dot, thin_out
from groundcore.vision.segmentation.tabletop import Tabletop

CHROMA_BINS = np.linspace(-2, 2, 21)
LIGHTNESS_BINS = np.linspace(2.8, 5.6, 5)  # coarse, since the faces of one object are lit differently


class Piece:
    """Some of the tabletop's points. `faces` are the smooth patches that it was joined from."""

    def __init__(self, top: Tabletop, members: Indices, faces: tuple[Piece, ...] = ()) -> None:
        self.top, self.members, self._faces = top, members, faces

    def __len__(self) -> int:
        return len(self.members)

    def __add__(self, other: Piece) -> Piece:
        return Piece(self.top, np.concatenate([self.members, other.members]), self.faces + other.faces)

    @property
    def faces(self) -> tuple[Piece, ...]:
        return self._faces or (self,)

    @cached_property
    def main_faces(self) -> list[Piece]:
        return sorted(self.faces, key=len, reverse=True)[:3]

    @cached_property
    def points(self) -> Floats:
        return self.top.points.take(self.members, axis=0)

    @cached_property
    def normals(self) -> Floats:
        return self.top.normals.take(self.members, axis=0)

    @cached_property
    def smoothness(self) -> float:
        return float(self.top.smooth[self.members].mean())

    @cached_property
    def area(self) -> float:
        """The square metres that it covers, as seen from the camera."""
        frame = self.top.frame
        depth = self.top.sample(frame.depth, self.members)
        return float(depth @ depth) / (frame.camera.fx * frame.camera.fy)

    @cached_property
    def centre(self) -> Floats:
        return self.points.mean(0)

    @cached_property
    def facing(self) -> Floats:
        return self.normals.mean(0)

    @cached_property
    def summit(self) -> float:
        """Its greatest height, stray points apart."""
        return float(np.quantile(self.points[:, 2], 0.98))

    @cached_property
    def hollowness(self) -> float:
        """How its normals converge: positive inside a bowl, 0 on a plane, negative on a ball."""
        offsets = self.points - self.centre
        return float(-dot(offsets, self.normals).mean() / (np.sqrt(dot(offsets, offsets).mean()) + 1e-9))

    @cached_property
    def bulk(self) -> float:
        """Its least extent over its greatest: 0 for a sheet or a rod, about a half for a ball or a mug."""
        offsets = self.points - self.centre
        least, _, greatest = np.linalg.eigvalsh(offsets.T @ offsets)
        return float(np.sqrt(abs(least) / (greatest + 1e-12)))

    @cached_property
    def dent(self) -> float:
        """How far its surface sinks into its convex hull, stray points apart."""
        points = self.top.points[thin_out(self.members, 400)]
        if len(points) < 5:
            return 0.0
        faces = ConvexHull(points, qhull_options="QJ").equations
        return float(np.quantile(-(points @ faces[:, :3].T + faces[:, 3]).max(1), 0.9))

    @cached_property
    def chroma(self) -> complex:
        """Its typical colour: the angle is the hue, and the size the saturation."""
        return complex(np.median(self._chromas.real), np.median(self._chromas.imag))

    @cached_property
    def is_plain(self) -> bool:
        """Whether most of it has one colour. Highlights and shadows wash a strong colour out by more."""
        return bool(np.mean(np.abs(self._chromas - self.chroma) < 0.05 + 0.4 * abs(self.chroma)) > 0.75)

    @property
    def _chromas(self) -> np.ndarray:
        red, blue, _ = self._colours.T
        return red - blue / 2 + 0.866j * blue  # with the three primaries at equal angles

    def gap(self, other: Piece) -> float:
        """Return the least distance between the two, in metres."""
        return float(KDTree(self.points).query(other.points)[0].min())

    def likeness(self, other: Piece) -> float:
        """Return the overlap of the two colour histograms (Bhattacharyya's), from 0 to 1."""
        return float(self._root_histogram @ other._root_histogram)

    @cached_property
    def _colours(self) -> Floats:
        return opponent_colours(self.top.sample(self.top.frame.rgb, thin_out(self.members, 300)))

    @cached_property
    def _root_histogram(self) -> Floats:
        red, blue, light = (
            np.maximum(0, 1 - np.abs(values[:, None] - bins) / (bins[1] - bins[0]))
            for values, bins in zip(self._colours.T, (CHROMA_BINS, CHROMA_BINS, LIGHTNESS_BINS), strict=True)
        )
        histogram = red.T @ (blue[:, :, None] * light[:, None]).reshape(len(light), -1)
        return np.sqrt(histogram.ravel() / max(histogram.sum(), 1e-9))


def opponent_colours(rgb: np.ndarray) -> Floats:
    """Return log red over green, log blue over green and log lightness. Shading changes only the last."""
    red, green, blue = np.log(rgb.T + np.float32(16))
    return np.stack([red - green, blue - green, (red + green + blue) / 3]).T
