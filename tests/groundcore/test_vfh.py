import numpy as np
import pytest
import torch

from groundcore.vision import vfh as module
from groundcore.vision.vfh import vfh


def plain_vfh(points, normals):
    """PCL's steps as written, a point at a time, with its frame of cross products."""
    histogram, count = np.zeros(308), len(points)
    centroid, mean = points.mean(0), normals.mean(0)
    for point, normal in zip(points, normals, strict=True):
        histogram[180 + int(64 * (1 - normal @ centroid / np.sqrt(centroid @ centroid + 1)))] += 100 / count
        if not (point - centroid).any():
            continue
        line = (point - centroid) / np.linalg.norm(point - centroid)
        u, t, e = (normal, mean, -line) if abs(mean @ line) < abs(normal @ line) else (mean, normal, line)
        if not np.cross(e, u).any():
            continue
        v = np.cross(e, u) / np.linalg.norm(np.cross(e, u))
        for block, value in enumerate([np.arctan2(np.cross(u, v) @ t, u @ t), v @ t, e @ u]):
            histogram[45 * block + min(44, int(45 * (value + np.pi) / (2 * np.pi)))] += 100 / (count - 1)
    return histogram


def random_cloud(count):
    rng = np.random.default_rng(count)
    normals = rng.normal([0, 0, -1], 0.7, (count, 3))
    return rng.normal([0.1, -0.2, 0.8], 0.05, (count, 3)), normals / np.linalg.norm(normals, axis=1, keepdims=True)


def vfh_of(clouds, dtype=torch.float64):
    return vfh(*([torch.tensor(array.T, dtype=dtype) for array in side] for side in zip(*clouds, strict=True))).numpy()


def test_matches_pcl(shared_data):
    references = [np.load(path) for path in sorted((shared_data / "pcl-vfh").glob("*.npz"))]
    actual = vfh_of([(cloud["points"], cloud["normals"]) for cloud in references], torch.float32)
    assert len(references) == 6
    for histogram, cloud in zip(actual, references, strict=True):
        one_point = 100 / len(cloud["points"])
        assert np.abs(histogram - cloud["vfh"]).sum() < 4.5 * one_point  # two points may cross a bin's edge


@pytest.mark.parametrize("budget", [1, 700, 10**6])
def test_clouds_of_mixed_sizes_match_a_plain_loop_however_they_are_chunked(monkeypatch, budget):
    monkeypatch.setattr(module, "CPU_CHUNK_POINTS", budget)
    clouds = [random_cloud(count) for count in (40, 2, 200, 7, 41)]
    np.testing.assert_allclose(vfh_of(clouds), [plain_vfh(*cloud) for cloud in clouds], atol=1e-9)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_degenerate_pairs_count_only_towards_the_viewpoint(dtype):
    # One point is the centroid, and two lie along the normal from it.
    points = np.array([[0, 0, 1], [0, 0, 0.75], [0, 0, 1.25], [0.5, 0, 1], [-0.5, 0, 1]])
    normals = np.tile([0, 0, -1.0], (5, 1))
    (histogram,) = vfh_of([(points, normals)], dtype)
    np.testing.assert_allclose(histogram, plain_vfh(points, normals))
    assert (histogram[:45].sum(), histogram[180:].sum()) == (50, 100)


def test_empty_clouds_single_points_and_unknown_normals_stay_finite():
    unknown = (random_cloud(9)[0], np.zeros((9, 3)))
    histograms = vfh_of([random_cloud(0), random_cloud(1), unknown], torch.float32)
    assert not histograms[:, :180].any()
    assert histograms.sum(1).tolist() == [0, 100, 100]
    assert not vfh_of([random_cloud(0)]).any()
    assert vfh([], []).shape == (0, 308)


def test_the_input_is_left_alone():
    points, normals = (torch.tensor(array.T.copy()) for array in random_cloud(30))
    before = torch.cat([points, normals])
    vfh([points], [normals])
    assert torch.equal(torch.cat([points, normals]), before)


def test_no_step_reads_values_back_from_the_device():
    clouds = [torch.empty(3, count, device="meta") for count in (5, 9)]
    assert vfh(clouds, clouds).shape == (2, 308)
