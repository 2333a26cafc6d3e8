"""Seconds a cloud for VFH, and for the whole way from a masked depth picture, beside PCL (Debian's libpcl-dev)."""

import ctypes
import math
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from bench import Row, timed
from torch import Tensor

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject, window_normals
from groundcore.vision.cutouts import Cutout
from groundcore.vision.descriptors import describe
from groundcore.vision.vfh import ANGLE_BINS, VFH_SIZE, vfh

CLOUDS = {2_000: 256, 20_000: 64}  # by points
REPEATS = 9
FOCAL = 570.0
NEIGHBOUR_SAMPLE = 4  # pictures; this kind of normals is slow
STRAY_POINTS = 5  # rounding puts a point at the edge of a bin on either side
FURTHEST_BINS = 1.0  # between histograms whose normals were estimated in different ways


def compiled_peer() -> ctypes.CDLL:
    source = Path(__file__).with_name("pcl_peer.cpp")
    headers = [f"-I{folder}" for name in ("pcl-*", "eigen3") for folder in Path("/usr/include").glob(name)]
    libraries = [f"-lpcl_{name}" for name in ("features", "search", "kdtree", "common")]
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/peer.so"
        options = ["-std=c++17", "-O2", "-DNDEBUG", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["c++", *options, *headers, source, "-o", built, *libraries], check=True)
        peer = ctypes.CDLL(built)
    floats, whole = np.ctypeslib.ndpointer(np.float32, flags="C"), ctypes.c_int
    peer.from_clouds.argtypes = [floats, whole, whole, floats]
    peer.from_depths.argtypes = [floats, whole, whole, ctypes.c_float, ctypes.c_bool, floats]
    peer.from_clouds.restype = peer.from_depths.restype = ctypes.c_double
    return peer


def bumps(count: int, points: int) -> Tensor:
    """Return depth pictures of tilted, uneven domes, each masked to the `points` pixels nearest the middle."""
    generator, radius = torch.Generator().manual_seed(0), math.sqrt(points / math.pi)
    side = 2 * math.ceil(radius) + 2
    across = (torch.arange(side) - side / 2) / radius
    x, y = across, across[:, None]
    tilt, wide, tall, distance = torch.rand(4, count, 1, 1, generator=generator)
    relief = (tilt - 0.5) * x + (0.2 + wide / 2) * x**2 + (0.2 + tall / 2) * y**2 + 0.03 * (5 * x + 3 * y).sin()
    inside = (x**2 + y**2).flatten().argsort().argsort().view(side, side) < points
    return (0.6 + 0.4 * distance) * (1 + relief * radius / FOCAL) * inside


def cutouts_of(depths: Tensor) -> list[Cutout]:
    side = depths.shape[-1]
    camera, rgb = Camera(FOCAL, FOCAL, side / 2, side / 2), np.zeros((side, side, 3), np.uint8)
    box = (0, 0, side, side)
    return [Cutout(1, box, rgb, one.numpy() > 0, backproject(one, camera), None, camera, rgb, 1.0) for one in depths]


def by_peer(function: Callable[..., float], batch: Tensor, *settings: float, repeats: int) -> tuple[float, Tensor]:
    """Return the seconds a cloud of the quickest run, and the histograms."""
    histograms = torch.empty(len(batch), VFH_SIZE)
    runs = (function(batch.numpy(), *batch.shape[:2], *settings, histograms.numpy()) for _ in range(repeats))
    return min(runs) / len(batch), histograms


def bins_apart(ours: Tensor, theirs: Tensor) -> float:
    """Return the earth mover's distance of the block that differs most, averaged over the clouds."""
    blocks = [histograms.tensor_split([ANGLE_BINS * n for n in (1, 2, 3)], dim=1) for histograms in (ours, theirs)]
    return max(float((a - b).cumsum(1).abs().sum(1).mean()) for a, b in zip(*blocks, strict=True)) / 100


def vfh_row(peer: ctypes.CDLL, depths: Tensor, size: int) -> Row:
    cutouts = cutouts_of(depths)
    points, normals = [one.cloud for one in cutouts], [one.of_points(window_normals(one.points)) for one in cutouts]
    rows = torch.cat([torch.stack(points), torch.stack(normals)], dim=1).mT.contiguous()
    their_seconds, theirs = by_peer(peer.from_clouds, rows, repeats=REPEATS)
    our_seconds, ours = timed(lambda: vfh(points, normals), REPEATS)
    torch.testing.assert_close(ours, theirs, atol=100 * STRAY_POINTS / size, rtol=0.002)
    return f"VFH a cloud, {size:,} points", "PCL", their_seconds, our_seconds / len(depths)


def depth_row(peer: ctypes.CDLL, depths: Tensor, size: int) -> Row:
    kinds = {
        "integral-image": by_peer(peer.from_depths, depths, FOCAL, True, repeats=REPEATS),
        "nearest-neighbour": by_peer(peer.from_depths, depths[:NEIGHBOUR_SAMPLE], FOCAL, False, repeats=2),
    }
    our_seconds, ours = timed(lambda: describe("vfh", cutouts_of(depths)), REPEATS)
    for kind, (_, theirs) in kinds.items():
        apart = bins_apart(ours[: len(theirs)], theirs)
        assert apart < FURTHEST_BINS, f"with {kind} normals the histograms are {apart:.2f} bins apart"
    faster = min(kinds, key=lambda kind: kinds[kind][0])
    work = f"Masked depth to normals and VFH, {size:,} points"
    return work, f"PCL, {faster} normals", kinds[faster][0], our_seconds / len(depths)


def run() -> list[Row]:
    peer = compiled_peer()
    return [row(peer, bumps(count, size), size) for row in (vfh_row, depth_row) for size, count in CLOUDS.items()]
