import numpy as np
import pytest

from datamodules.scenes.kinds import KINDS
from datamodules.scenes.meshes import box, join, ring, rod, sphere


@pytest.mark.parametrize(
    ("solid", "volume"),
    [
        (box(2, 3, 1, 5), 24),
        (box(2, 3, 1, 5).turned("y", 25).mirrored(), 24),
        (rod(2, 0, 3, sides=200), np.pi * 12),
        (sphere(2, sides=200), 4 / 3 * np.pi * 8),
        (ring(3, 1, sides=200, facets=200), 2 * np.pi**2 * 3),
        (join(box(1, 1, 0, 1), box(1, 2, 0, 1).moved(x=5)), 3),
    ],
)
def test_solids_are_closed_and_face_outwards(solid, volume):
    assert np.linalg.det(solid.vertices[solid.triangles]).sum() / 6 == pytest.approx(volume, rel=1e-3)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_stands_on_the_table_and_its_sizes_never_overlap(name):
    rng = np.random.default_rng(0)
    small, big = ([KINDS[name].vary(size, rng)[0].vertices[:, 2] for _ in range(20)] for size in ("small", "big"))
    assert max(abs(heights.min()) for heights in small + big) < 0.001
    assert 1.2 * max(map(np.max, small)) < min(map(np.max, big))
