import colorsys

import numpy as np
import pytest
import torch
from drawing import CAMERA, draw
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from groundcore.vision import colours, extents
from groundcore.vision.descriptors import DESCRIPTORS, describe
from groundcore.vision.objects import cut_out
from groundcore.vision.view import View


def filled_box(sides):
    steps = np.linspace(-0.5, 0.5, 40)
    return torch.tensor(np.stack(np.meshgrid(steps, steps, steps)).reshape(3, -1) * np.c_[sides]).float()


def test_oklab_matches_its_published_values():
    rgb = torch.tensor([[1.0, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    published = [[1, 0, 0], [0.628, 0.2249, 0.1258], [0.8664, -0.2339, 0.1795], [0.452, -0.0325, -0.3115]]
    assert_allclose(colours.oklab(rgb), published, atol=1e-3)


def test_the_histogram_matches_numpy():
    pixels = torch.randint(256, (2, 500, 3), generator=torch.Generator().manual_seed(0)) / 255
    expected = [[np.histogram(channel, 5, (0, 1))[0] / 500 for channel in one.T] for one in pixels.numpy()]
    assert_allclose(colours.rgb_histogram(pixels), np.reshape(expected, (2, 15)), atol=1e-6)


def test_the_palette_tells_hues_apart_in_light_and_shade_and_greys_have_none():
    def shares(saturation, value):
        rgb = [[colorsys.hsv_to_rgb(hue / 6, saturation, value)] for hue in range(6)]
        return colours.palette(torch.tensor(rgb))[:, : colours.HUES + colours.GREYS]

    lit, shaded, grey = shares(0.9, 0.9), shares(0.9, 0.5), shares(0, 0.5)
    assert torch.cdist(shaded, lit).argmin(1).tolist() == list(range(6))
    assert_allclose(torch.cat([lit, shaded, grey]).sum(1), 1, atol=1e-5)
    assert grey[:, : colours.HUES].sum(1).max() < 0.01


@pytest.mark.parametrize("degrees", [(0, 0, 0), (30, 50, 10)])
def test_extents_are_a_boxs_sides_however_it_is_turned(degrees):
    turn = torch.tensor(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()).float()
    values = extents.size_and_shape((turn @ filled_box([0.2, 0.05, 0.1]) + 1)[None])[0].exp()
    assert_allclose(values[:5], [0.05, 0.1, 0.2, 2, 2], rtol=0.08)


def test_placement_is_not_moved_by_a_mask_that_leaks():
    points = filled_box([0.2, 0.1, 0.4]) + torch.tensor([[1], [2], [0.2]])
    points[:, ::101] = 5
    assert_allclose(extents.placement(points[None])[0], [1, 2, 0.2, 0.9, 1.95, 0, 1.1, 2.05, 0.4], atol=0.006)


def test_a_flat_card_is_measured_in_metres():
    mask = np.zeros((100, 100), int)
    mask[10:90, 30:70] = 7  # at 1 m, 40 cm by 20 cm
    (card,) = cut_out(View(np.full((100, 100, 3), (255, 51, 0), np.uint8), np.ones((100, 100)), CAMERA, mask))
    assert (card.id, card.box) == (7, (30, 10, 70, 90))
    assert_allclose(describe("extents", [card])[0, :3].exp(), [extents.SMALLEST, 0.2, 0.4], rtol=0.07)
    assert_allclose(describe("mean_rgb", [card])[0], [1, 0.2, 0], atol=1e-5)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_an_object_without_depth_gets_colour_alone_and_leaves_its_batch_unchanged(name):
    rgb, depth, mask = draw(("red", "ball"), ("blue", "ball"))
    blind, seen = cut_out(View(rgb, depth * (mask != 1), CAMERA, mask))
    values = describe(name, [blind, seen])
    assert values[0].isfinite().all() if DESCRIPTORS[name].aspect == "color" else values[0].isnan().all()
    torch.testing.assert_close(values[1:], describe(name, [seen]))
