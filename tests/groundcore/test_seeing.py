"""The geometry joined with SAM, and the checks on a frame's depth."""

import numpy as np
import pytest
import torch
from PIL import Image

from groundcore.errors import WordgroundError
from groundcore.prior.siglip import Siglip
from groundcore.vision.camera import Camera
from groundcore.vision.objects import cut_out, is_bare_table, object_mask
from groundcore.vision.pictures import Picture
from groundcore.vision.segmentation import Segmenter
from groundcore.vision.segmentation.sam import MEAN, SIDE, STD, Sam
from groundcore.vision.table import upright_axes
from groundcore.vision.view import View
from tests.groundcore.staging import BLUE, RED, ball, box, camera_axes, photograph, room, table
from tests.groundcore.test_segmentation import CUBE, PILE, best_overlaps

JOINED = Segmenter(Sam(), Siglip())
GREEN = (30, 160, 60)
ROW = [ball(-0.18, 0, 0.05), box(0, 0, CUBE, turn=30), ball(0.18, 0, 0.04)]


def lab(shared_data, name):
    folder = shared_data / "labs" / name
    return Picture.at(folder / "view.png").read(), np.asarray(Image.open(folder / "truth.png"))


def assert_finds(view, truth, extra=0):
    mask = object_mask(view, JOINED) * (truth != 255)
    assert best_overlaps(truth * (truth != 255), mask).min() > 0.5
    assert len(np.unique(mask)) <= len(np.unique(truth * (truth != 255))) + extra


def test_our_decoding_is_the_library_s():
    rgb = photograph(ROW, [RED, BLUE, GREEN], size=(SIDE, SIDE))[0].rgb
    sight, click = Sam().look(rgb), torch.tensor([[[0.5, 0.46]]])
    pixels = (torch.from_numpy(rgb) / 255 - torch.tensor(MEAN)) / torch.tensor(STD)
    reference = Sam().source.load("Sam2Model")
    reference.backbone_feature_sizes, reference.prompt_encoder = (
        sight.network.backbone_feature_sizes, sight.network.prompt_encoder,
    )  # fmt: skip
    with torch.no_grad():
        theirs = reference(pixels.permute(2, 0, 1)[None], input_points=click[None] * SIDE - 0.5)
    ours = sight.outline(click)
    torch.testing.assert_close(ours.quality, theirs.iou_scores[0], atol=0.05, rtol=0)
    best = ours.quality.argmax()
    assert ((ours.logits[0, best] > 0) != (theirs.pred_masks[0, 0, best] > 0)).sum() < 0.1 * (
        ours.logits[0, best] > 0
    ).sum()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("cleargrasp_080_transparent", id="clear bottles"),
        pytest.param("m2t2_02", id="a robot's arm"),
        pytest.param("ucn_5", id="a table's warped rim"),
    ],
)
def test_other_labs(shared_data, name):
    assert_finds(*lab(shared_data, name))


def test_a_can_is_no_part_of_the_machinery_behind_it(shared_data):
    view, truth = lab(shared_data, "uw_table_45")
    mask, can = object_mask(view, JOINED), (300, 572)
    assert np.mean(truth[mask == mask[can]] == truth[can]) > 0.8


def test_a_corner_of_the_table_that_things_cut_off_is_no_object(shared_data):
    mask = object_mask(Picture.at(shared_data / "tables/open/test64/view.png").read(), JOINED)
    assert (mask[170, 120], bool(mask[170, 180])) == (0, True)


def test_noise_does_not_move_the_table(shared_data):
    view, _ = lab(shared_data, "ucn_4")
    first = object_mask(view)
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(0, 0.0005, first.shape) * (view.depth > 0)
        mask = object_mask(View(view.rgb, view.depth + noise, view.camera))
        assert (mask.max(), best_overlaps(first, mask).min() > 0.8) == (4, True)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_on_its_side_or_upside_down_sees_the_same_layout(turns):
    view, truth = photograph(PILE, setting=room(), pitch=35, distance=1.1)
    rgb, depth, turned = (np.rot90(own, turns) for own in (view.rgb, view.depth, truth))
    other = View(rgb, depth, Camera(view.camera.fx, view.camera.fy, (rgb.shape[1] - 1) / 2, (rgb.shape[0] - 1) / 2))
    assert best_overlaps(turned, object_mask(other)).min() > 0.7
    places = [
        sorted((upright_axes(one.table) @ one.body.mean(1)).tolist() for one in cut_out(own)) for own in (view, other)
    ]
    np.testing.assert_allclose(*places, atol=0.01)


@pytest.mark.parametrize("missing", ["table", "object", "all"])
def test_missing_depth(missing):
    view, truth = photograph(ROW, [RED, BLUE, GREEN])
    depth = {"table": view.depth * (truth > 0), "object": view.depth * (truth != 2), "all": None}[missing]
    assert_finds(View(view.rgb, depth, view.camera), truth)


def test_two_shelves():
    shelves = [table(0.9, 0.3), box(0, 0, (0.9, 0.3, 0.02), z=-0.22), box(0, 0.16, (0.9, 0.02, 1), z=-0.5)]
    things = [ball(-0.15, 0, 0.05), box(0.12, 0, CUBE, turn=30), ball(0.05, -0.1, 0.04, z=-0.2)]
    assert_finds(*photograph(things, [RED, BLUE, GREEN], setting=shelves, pitch=20, distance=0.9))


def test_a_close_up_and_a_cut_out_stay_one_object(shared_data):
    for crop in sorted(shared_data.glob("uw/rgbd-dataset/cereal_box/*/*_crop.png"))[:1]:
        rgb = np.asarray(Image.open(crop))
        assert object_mask(View(rgb), JOINED).max() == 1
    view, truth = photograph(PILE[1:3], [RED, BLUE])
    np.testing.assert_array_equal(object_mask(View(view.rgb * (truth > 0)[..., None]), JOINED), truth > 0)


def test_the_workspace_is_in_the_robot_s_frame():
    view, truth = photograph(ROW)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = camera_axes(40).T, -0.8 * camera_axes(40)[2]
    camera = dict(zip(("fx", "fy", "cx", "cy"), view.camera.figures, strict=False))
    for workspace, kept in (({"x": [-0.1, 0.5]}, [2, 3]), ({"pixels": [0, 0, 130, 240]}, [1])):
        mask = object_mask(View(view.rgb, view.depth, camera | {"pose": pose, "workspace": workspace}))
        assert [np.bincount(truth[mask == label]).argmax() for label in range(1, mask.max() + 1)] == kept


def test_a_bare_table_is_told_from_a_frame_that_shows_nothing():
    view, _ = photograph([], setting=room(), distance=0.7)
    rgb = np.random.default_rng(0).integers(100, 160, view.rgb.shape, dtype=np.uint8)
    assert is_bare_table(View(rgb, view.depth, view.camera))
    assert not is_bare_table(View(rgb * 0, view.depth, view.camera))
    assert not is_bare_table(View(rgb, np.random.default_rng(0).uniform(0.4, 2, view.depth.shape), view.camera))


def test_depth_in_another_unit(shared_data):
    view, _ = lab(shared_data, "ucn_4")
    for scale in (4000, 10000):
        depth = (view.depth * scale).clip(0, 65535).astype(np.uint16)
        with pytest.raises(WordgroundError, match="State its unit"):
            object_mask(View(view.rgb, depth, Camera(*view.camera.figures[:4])))
        assert object_mask(View(view.rgb, depth, Camera(*view.camera.figures[:4], scale))).max() == 4


def test_a_table_that_is_really_far_away():
    view, truth = photograph(ROW, [RED, BLUE, GREEN], distance=2.5, size=(960, 720))
    millimetres = np.nan_to_num(view.depth * 1000).astype(np.uint16)
    assert_finds(View(view.rgb, millimetres, Camera(*view.camera.figures[:4])), truth)


def test_depth_that_is_not_aligned(shared_data):
    view, _ = lab(shared_data, "ucn_0")
    with pytest.raises(WordgroundError, match="not aligned"):
        object_mask(View(view.rgb, np.roll(view.depth, 30, 1), view.camera))


def test_stray_far_points_do_not_move_an_object():
    view, truth = photograph(ROW)
    depth = np.where(np.random.default_rng(0).random(truth.shape) < 0.2, 9, view.depth)
    clean, strayed = (cut_out(View(view.rgb, own, view.camera, truth)) for own in (view.depth, depth))
    for one, other in zip(clean, strayed, strict=True):
        torch.testing.assert_close(one.body.mean(1), other.body.mean(1), atol=0.002, rtol=0)


@pytest.mark.parametrize("length", [0.5, 0.8])
def test_a_long_thing_that_stands_free_on_the_table_is_no_furniture(length):
    assert_finds(*photograph([box(0, 0.1, (length, 0.12, 0.06)), ball(-0.2, -0.15, 0.04)], [RED, BLUE], distance=1.2))


def test_the_table_of_a_photo_is_not_taken_for_a_close_up(shared_data):
    mask = object_mask(View(Picture.at(shared_data / "tables/open/test35/view.png").read().rgb), JOINED)
    assert mask.max() >= 3
    assert (mask > 0).mean() < 0.2
