"""The plane that the objects stand on, and the frame that is upright on it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import max_pool2d, normalize

THICKNESS = 0.008  # how far a point may lie from its plane, as a share of its depth
SAMPLE_SIZE = 2000
HYPOTHESES = 96
MAX_PLANES = 5
MIN_POINTS = 30
MIN_SHARE = 0.04  # of the points, for a plane to count
USUAL_UP = (0.0, -0.8, -0.6)  # as seen by an upright camera that looks down by 37 degrees
OTHER_WAY_UP = 0.1  # the prior odds of any other view of the table
MIN_UPNESS, LEAST_LOAD = 0.3, 0.002  # a plane that does not face up must have this share of the picture rising from it
PARALLEL = math.cos(math.radians(15))
LOWEST_TABLE = 0.3  # metres above the floor
TABLE_LENGTH = 0.7  # metres; a shorter plane may be the face of a box
FOOT = 0.04  # metres above a plane
LOOKING_DOWN = 0.4  # the sine of the angle from straight down, within which a picture has no right way up
SURVEY_SIDE = 120  # pixels


class Plane(NamedTuple):
    """A unit normal that points up, to the camera's side, and the camera's height above the plane."""

    normal: Float[Tensor, "3"]
    offset: float

    def height(self, points: Float[Tensor, "3 *pixels"]) -> Float[Tensor, "*pixels"]:
        return torch.tensordot(self.normal, points, dims=1) + self.offset


class Flat(NamedTuple):
    """A plane, with the sampled points that lie on it."""

    plane: Plane
    points: Float[Tensor, "3 point"]
    share: float  # of all the sampled points

    def sides(self) -> list[float]:
        """Return the shorter and the longer side, in metres, of a rectangle with the same spread."""
        return (12 * torch.linalg.eigvalsh(self.points.cov())[1:]).sqrt().tolist()

    def carries(self, other: Flat) -> bool:
        """Say whether the other is the top of something that lies on this, with this showing all round it."""
        offset = other.points.mean(1) - self.points.mean(1)
        rise, (width, length) = float(self.plane.normal @ offset), other.sides()
        is_parallel = self.plane.normal @ other.plane.normal > PARALLEL and 0.015 < rise < LOWEST_TABLE
        is_around = self.share > other.share / 3 and self.sides()[0] > width and self.sides()[1] > length
        return bool(is_parallel and is_around and (offset - rise * self.plane.normal).norm() < max(width / 2, 0.1))


def find_table(
    points: Float[Tensor, "3 height width"],
    candidates: Bool[Tensor, "height width"] | None = None,
    up: Sequence[float] | None = None,
) -> Plane | None:
    """Return the surface that the objects stand on, looking only at `candidates`, or None if there is no plane.

    A camera is aimed at its work, so that surface is near, central and long, and things rise from it. It tends to
    face up, and must where `up` is known.
    """
    step = math.ceil(math.sqrt(points[2].numel()) / SURVEY_SIDE)
    survey = points[:, ::step, ::step]
    # A plane through the camera is seen edge on: it is a row of pixels, not a surface.
    if not (flats := [flat for flat in find_flats(points, candidates) if flat.plane.offset > 0.02]):
        return None
    depth, heights = survey[2], torch.stack([flat.plane.height(survey) for flat in flats])
    on = (heights.abs() < THICKNESS * depth) & (depth > 0)
    down, across = (torch.linspace(-1, 1, size) for size in depth.shape)
    attention = (-(down[:, None] ** 2) - across**2).exp() / depth.clamp(min=0.1) ** 2 * (depth > 0)

    if candidates is not None:
        on &= candidates[::step, ::step]
    is_long = torch.tensor([min(1, flat.sides()[1] / TABLE_LENGTH) for flat in flats])
    beside = max_pool2d(-max_pool2d(-on.float(), 3, 1, 1), 9, 1, 4) > 0
    clear = heights - 2 * THICKNESS * depth
    feet = beside & ~on[is_long == 1].any(0) & (clear > 0) & (clear < FOOT)
    seen, load = ((own * attention).sum((1, 2)) / attention.sum() for own in (on, feet))
    upness = (torch.stack([flat.plane.normal for flat in flats]) @ torch.tensor(up or USUAL_UP)).clamp(min=0)
    prior = upness**8 if up else upness**4 + OTHER_WAY_UP
    scores = seen * (load + LEAST_LOAD) * prior * ((upness > MIN_UPNESS) | (load > LEAST_LOAD))
    if not scores.any():
        return None
    if candidates is not None:  # which leave out the objects' own faces
        return flats[int(scores.argmax())].plane
    best = flats[int((scores * is_long**3).argmax())]
    return next((flat for flat in flats if flat.carries(best)), best).plane


def find_flats(
    points: Float[Tensor, "3 height width"], candidates: Bool[Tensor, "height width"] | None = None
) -> Iterator[Flat]:
    """Yield the picture's large planes by RANSAC, taking away the points of each before looking for the next."""
    usable = points[2] > 0 if candidates is None else (points[2] > 0) & candidates
    pixels = usable.flatten().nonzero()[:, 0]
    generator = torch.Generator().manual_seed(0)
    if len(pixels) > SAMPLE_SIZE:
        pixels = pixels[torch.randint(len(pixels), (SAMPLE_SIZE,), generator=generator)]
    cloud = points.flatten(1)[:, pixels]
    enough = max(MIN_POINTS, MIN_SHARE * len(pixels))
    for _ in range(MAX_PLANES):
        if cloud.shape[1] < enough:
            return
        on_plane = _best_hypothesis(cloud, generator)
        for _ in range(2):
            if on_plane.sum() < enough:
                return
            plane = _fit(cloud[:, on_plane])
            on_plane = plane.height(cloud).abs() < THICKNESS * cloud[2]
        if on_plane.sum() < enough:
            return
        # Fit the closest points last, so that the feet of the objects do not lift or tilt the plane.
        members = cloud[:, on_plane]
        error = plane.height(members).abs()
        yield Flat(_fit(members[:, error <= 2 * error.median()]), members, members.shape[1] / len(pixels))
        cloud = cloud[:, ~on_plane]


def upright_axes(plane: Plane | None) -> Float[Tensor, "3 3"]:
    """Return the rows right, away and up, in the camera's coordinates. With no plane the camera is taken as level."""
    if plane is None:
        return torch.tensor([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    up = plane.normal
    # The camera's x axis, laid flat, is still "right" when the camera looks straight down.
    away = torch.linalg.cross(up, up.new_tensor([1.0, 0, 0]))
    if quarter_turns(plane) or away.norm() < 0.5:
        away = up.new_tensor([0, 0, 1.0]) - up[2] * up
    away = away / away.norm()
    return torch.stack([torch.linalg.cross(away, up), away, up])


def quarter_turns(plane: Plane | None) -> int:
    """Return how often to turn the picture anticlockwise, where the camera lies on its side or upside down."""
    if plane is None or plane.normal[:2].norm() < LOOKING_DOWN:
        return 0
    return round(math.atan2(plane.normal[0], -plane.normal[1]) / (math.pi / 2)) % 4


def _best_hypothesis(cloud: Float[Tensor, "3 point"], generator: torch.Generator) -> Bool[Tensor, " point"]:
    """Try planes through random triples, and return the points on the one that fits best."""
    triples = torch.randint(cloud.shape[1], (3, HYPOTHESES), generator=generator)
    a, b, c = cloud.T[triples]
    normals = normalize(torch.linalg.cross(b - a, c - a))
    errors = torch.addmm(-(normals * a).sum(1, keepdim=True), normals, cloud).abs_().div_(THICKNESS * cloud[2])
    costs = errors.clamp_(max=1).sum(1).masked_fill(~normals.any(1), math.inf)
    return errors[costs.argmin()] < 1


def _fit(cloud: Float[Tensor, "3 point"]) -> Plane:
    normal = torch.linalg.eigh(cloud.cov()).eigenvectors[:, 0]
    offset = -float(normal @ cloud.mean(1))
    return Plane(normal, offset) if offset > 0 else Plane(-normal, -offset)
