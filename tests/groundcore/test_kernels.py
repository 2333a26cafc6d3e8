from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.signal import correlate2d
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

from groundcore.vision.camera import Camera
from groundcore.vision.clouds import backproject, window_normals
from groundcore.vision.kernels import kernel_descriptors
from groundcore.vision.kernels.bases import EDGE, SIZE, SPIN, canonical, components
from groundcore.vision.kernels.patches import lattice

CAMERA = Camera(300, 300, 20, 15)


@pytest.fixture(scope="module")
def spectra():
    return {pca: [part.numpy() for part in components(pca)] for pca in (SIZE, SPIN, EDGE)}


def crop(depth, inside, camera=CAMERA):
    points = backproject(depth, camera)
    return points, window_normals(points, inside), inside


def describe(*crops):
    return kernel_descriptors(*zip(*crops, strict=True))


def bumpy_crop():
    """A rippled disc with holes in its depth and its normals, cut by the crop's top border."""
    rows, columns = torch.tensor(np.indices((30, 44))).double()
    depth = 0.8 + 0.02 * (columns / 5).sin() + 0.001 * rows
    depth[10:13, 20:24] = 0
    normals = torch.stack([1.5 * (columns / 5).cos(), rows / 40, -torch.ones_like(rows)])
    normals[:, :, 30] = 0
    inside = (rows - 11) ** 2 + (columns - 22) ** 2 < 16**2
    return backproject(depth, CAMERA), torch.nn.functional.normalize(normals, dim=0) * (depth > 0), inside


def gaussian(x, basis, gamma):
    return np.exp(-gamma * cdist(np.atleast_2d(x), basis, "sqeuclidean"))


def grid(*axes):
    return np.array(list(product(*(np.linspace(*axis) for axis in axes))))


def plain_size(points, key, members):
    distances = [[np.linalg.norm(points[tuple(member)] - points[key])] for member in members]
    return gaussian(distances, grid((0, 1, 100)), 30).mean(0)


def plain_spin(points, normals, key):
    turn = np.linspace(0, 2 * np.pi, 50)
    away, tilts, places = -normals[key], [], []
    for down, across in grid((-20, 20, 15), (-20, 20, 15)).round().astype(int):
        row, column = key[0] + down, key[1] + across
        if 0 <= row < len(points) and 0 <= column < points.shape[1] and normals[row, column].any():
            offset = points[row, column] - points[key]
            if np.linalg.norm(offset) <= 0.05:
                angle = np.arccos(np.clip(away @ -normals[row, column], -1, 1))
                tilts.append([np.sin(angle), np.cos(angle)])
                places.append([away @ offset, np.linalg.norm(offset - (away @ offset) * away)])
    first = gaussian(tilts, np.c_[np.sin(turn), np.cos(turn)], 3)
    return (first.T @ gaussian(places, grid((-0.05, 0.05, 10), (0, 0.05, 5)), 300)).ravel() / len(tilts)


def plain_edge(depth, key):
    bell = gaussian([0, 0], grid((-2, 2, 5), (-2, 2, 5)), 1 / (2 * 0.8**2)).reshape(5, 5)
    slopes = [correlate2d(np.pad(depth, 8), 2 * f / np.abs(f).sum(), "same") for f in np.gradient(bell)]
    pixels = np.array(list(product(range(16), repeat=2)))
    gradients = np.array([[slope[key[0] + row, key[1] + column] for slope in slopes] for row, column in pixels])
    magnitudes = np.maximum(np.linalg.norm(gradients, axis=1, keepdims=True), 1e-5)
    weights = magnitudes / max(np.linalg.norm(magnitudes), 0.8)
    first = gaussian(gradients / magnitudes, grid((-1, 1, 10), (-1, 1, 10)), 5)
    return ((weights * first).T @ gaussian(pixels / 16, grid((0, 1, 5), (0, 1, 5)), 3)).ravel()


def test_descriptors_match_a_loop_over_the_formulas(spectra):
    planes, normal_planes, inside = bumpy_crop()
    seen = inside & (planes[2] > 0)
    points, normals = (values.permute(1, 2, 0).numpy() for values in (planes, normal_planes * seen))
    spin_keys = [tuple(key) for key in lattice(torch.tensor(normals.any(2)), 49).tolist()]
    keys, members = [tuple(key) for key in lattice(seen, 49).tolist()], lattice(seen, 256).tolist()
    raw = {
        SIZE: [plain_size(points, key, members) for key in keys],
        SPIN: [plain_spin(points, normals, key) for key in spin_keys],
        EDGE: [plain_edge(points[..., 2] * seen.numpy(), key) for key in keys],
    }
    patches = [np.array(vectors) @ spectra[pca][1] for pca, vectors in raw.items()]
    expected = np.concatenate([pool(values, axis=0) for values in patches for pool in (np.mean, np.std)])
    np.testing.assert_allclose(describe((planes, normal_planes, inside))[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("pca", "published"),
    [(SIZE, [25.113, 19.492, 12.204]), (SPIN, [221.646, 211.503, 167.231]), (EDGE, [87.202, 87.202, 70.278])],
)
def test_components_are_eigenvectors_of_the_whole_centred_gram_matrix(spectra, pca, published):
    values, vectors = spectra[pca]
    gram = np.ones((1, 1))
    for kernel in pca.kernels:
        gram = np.kron(gram, gaussian(kernel.basis.numpy(), kernel.basis.numpy(), kernel.gamma))
    gram -= gram.mean(0)
    gram -= gram.mean(1, keepdims=True)
    np.testing.assert_allclose(values[:3], published, atol=1e-3)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(pca.kept), atol=1e-9)
    assert np.linalg.norm(gram @ vectors / values - vectors, axis=0).max() < 0.02


def test_the_solvers_choice_of_signs_and_rotations_makes_no_difference():
    values = torch.tensor([9.0, 5, 5, 5, 2, 1, 1]).double()
    vectors = torch.tensor(ortho_group.rvs(20, random_state=0)[:, :7])
    three, two = (torch.tensor(ortho_group.rvs(size, random_state=size)) for size in (3, 2))
    other = vectors @ torch.block_diag(-torch.eye(1), three, torch.eye(1), two)
    torch.testing.assert_close(canonical(values, other), canonical(values, vectors))


def test_the_values_are_the_same_on_every_machine():
    # Recorded from this code. If they change on purpose, cached features and checkpoints go stale.
    checksums = [part.sum() for part in describe(bumpy_crop())[0].split([10, 10, 170, 170, 170, 170])]
    np.testing.assert_allclose(checksums, [1.48191, 0.24147, 0.75248, 13.3944, 2.89264, 162.60618], atol=1e-4)


def test_the_background_and_the_crops_margin_make_no_difference():
    points, normals, inside = bumpy_crop()
    wider = [torch.nn.functional.pad(values, (7, 2, 3, 9)) for values in (points, normals, inside)]
    wider[0][:, ~wider[2]] = 1.5
    torch.testing.assert_close(describe(wider), describe((points, normals, inside)))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 400), (400, 1)])
def test_tiny_and_thin_crops_are_finite(shape):
    points, normals, inside = crop(torch.ones(shape), torch.ones(shape, dtype=torch.bool))
    features = describe((points, normals, inside), (points, 0 * normals, inside))
    assert features.shape == (2, 700)
    assert features.isfinite().all()
    assert features.any(1).all()


def test_nothing_to_see_gives_zeros():
    everywhere = torch.ones(9, 9, dtype=torch.bool)
    assert not describe(crop(torch.zeros(9, 9), everywhere), crop(torch.ones(9, 9), ~everywhere)).any()
    assert kernel_descriptors([], [], []).shape == (0, 700)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(1000, 1500),
        lambda: torch.ones(1, 5000),
        lambda: torch.eye(900),
        lambda: torch.nn.functional.pad(torch.zeros(500, 600), (1, 1, 1, 1), value=1),
    ],
    ids=["huge", "line", "diagonal", "frame"],
)
def test_any_shape_gets_a_bounded_number_of_patches(make):
    mask = make().bool()
    pixels = lattice(mask, 49)
    assert 24 < len(pixels.unique(dim=0)) == len(pixels) <= 98
    assert mask[pixels[:, 0], pixels[:, 1]].all()


def read_uw_crop(stem):
    left, top = map(int, stem.with_name(f"{stem.name}loc.txt").read_text().split(","))
    depth, mask = (np.array(Image.open(f"{stem}{kind}crop.png")) for kind in ("depth", "mask"))
    return crop(torch.tensor(depth / 1000).float(), torch.tensor(mask > 0), Camera(570.3, 570.3, 320 - left, 240 - top))


def test_views_of_one_real_object_are_nearest_each_other(shared_data):
    paths = sorted((shared_data / "uw" / "rgbd-dataset").glob("*/*/*_crop.png"))
    features = describe(*(read_uw_crop(path.with_name(path.name.removesuffix("crop.png"))) for path in paths))
    nearest = torch.cdist(features, features).fill_diagonal_(torch.inf).argmin(1)
    assert len(paths) == 27
    assert sum(path.parent == paths[other].parent for path, other in zip(paths, nearest, strict=True)) >= 25
