from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from groundcore.errors import WordgroundError
from groundcore.vision.camera import Camera
from groundcore.vision.segmentation import segment
from groundcore.vision.view import View
from tests.groundcore.staging import BLUE, GREY, RED, ball, box, photograph, room, vessel

CUBE = (0.08, 0.08, 0.08)
PILE = [
    ball(-0.2, 0, 0.05),
    box(0, 0, (0.2, 0.16, 0.05), turn=20),
    box(0.02, 0, CUBE, z=0.05, turn=50),
    vessel(0.22, -0.05, 0.045, 0.1),
]


def best_overlaps(truth, mask):
    """Each true object's best intersection over union with a segment."""
    segments = [mask == label for label in range(1, mask.max() + 1)]
    objects = [truth == label for label in np.unique(truth) if label]
    return np.array([max(((a & b).sum() / (a | b).sum() for b in segments), default=0) for a in objects])


def assert_segments(view, truth, overlap=0.8):
    mask = segment(view)
    assert mask.max() == truth.max()
    assert best_overlaps(truth, mask).min() > overlap


@pytest.mark.parametrize(
    ("objects", "colours"),
    [
        pytest.param(PILE, None, id="a pile in one colour"),
        pytest.param([box(0, 0, CUBE), ball(0, 0, 0.035, z=0.08)], [RED, RED], id="ball on cube"),
        pytest.param([ball(-0.04, 0, 0.04), ball(0.04, 0, 0.04)], None, id="touching balls"),
        pytest.param([vessel(-0.045, 0, 0.045, 0.1), vessel(0.045, 0, 0.045, 0.1)], None, id="touching mugs"),
        pytest.param([vessel(0, 0, 0.11, 0.05, foot=0.06)], [BLUE], id="bowl with a low floor"),
        pytest.param([vessel(0, 0, 0.12, 0.04, foot=0.09), ball(0, 0, 0.04)], [BLUE, RED], id="ball in bowl"),
        pytest.param([box(0, 0.06, (0.3, 0.06, 0.05)), box(0, -0.05, (0.06, 0.06, 0.25))], [RED, GREY], id="hidden"),
        pytest.param([box(-0.04, 0, CUBE), box(0.04, 0, CUBE)], [RED, BLUE], id="flush cubes"),
    ],
)
def test_separates_objects_and_keeps_each_whole(objects, colours):
    assert_segments(*photograph(objects, colours))


@pytest.mark.parametrize(
    "conditions",
    [{"size": (640, 480), "noise": 0.003}, {"size": (1920, 1080)}, {"size": (641, 479)}, {"pitch": 20}, {"pitch": 65}],
    ids=str,
)
def test_other_cameras(conditions):
    assert_segments(*photograph(PILE, **conditions), overlap=0.7)


def test_two_boxes_with_a_visible_gap_are_not_bridged():
    assert_segments(*photograph([box(-0.06, 0, CUBE), box(0.06, 0, CUBE)], [RED, RED]))


def test_a_two_tone_body_stays_whole():
    view, truth = photograph([box(0, 0, CUBE), box(0, 0, CUBE, z=0.08)], [RED, BLUE])
    assert_segments(view, np.minimum(truth, 1))


def test_leaves_out_walls_floor_and_furniture():
    assert_segments(*photograph(PILE, setting=room(), pitch=35, distance=1.1), overlap=0.7)


def test_fills_a_hole_in_the_depth():
    view, truth = photograph([ball(0, 0, 0.08)])
    view.depth[95:103, 155:163] = 0
    assert truth[95:103, 155:163].all()
    assert segment(view)[95:103, 155:163].all()


def test_copes_with_speckled_depth():
    view, truth = photograph(PILE, size=(640, 480))
    view.depth[np.random.default_rng(0).random(truth.shape) < 0.1] = 0
    assert_segments(view, truth, overlap=0.7)


def test_numbers_from_left_to_right_alike_in_every_thread():
    view, truth = photograph([ball(x, 0.1 * x, 0.05 - 0.05 * x) for x in (-0.2, 0, 0.2)], noise=0.001)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(segment, [view] * 3)
    assert first.dtype == np.int32
    assert (first == truth).mean() > 0.99
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("setting", [None, room(), room()[2:3]], ids=["table", "room", "wall"])
def test_nothing_to_find(setting, noise):
    assert not segment(photograph([], setting=setting, noise=noise)[0]).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (7, 5), (120, 160)])
def test_random_depth_of_any_size_is_background(shape):
    depth = np.random.default_rng(0).uniform(0.4, 2, shape)
    mask = segment(View(np.zeros((*shape, 3), np.uint8), depth, Camera(525, 525, 0, 0, size=shape[::-1])))
    np.testing.assert_array_equal(mask, np.zeros(shape))


def test_needs_depth():
    with pytest.raises(WordgroundError, match="no depth"):
        segment(View(np.zeros((4, 4, 3), np.uint8)))


def read(path):
    return np.asarray(Image.open(path))


@pytest.mark.parametrize("direction", [1, -1], ids=["as taken", "mirrored"])
def test_real_tabletops(shared_data, direction):
    camera = Camera.read(shared_data / "osd" / "camera.json")
    found = total = 0
    for path in (shared_data / "osd").glob("*/view.png"):
        rgb, depth, truth = (
            read(path.with_name(n))[:, ::direction] for n in (path.name, "view_depth.png", "truth.tif")
        )
        mask, judged = segment(View(rgb, depth, camera)), truth != 255
        overlaps = best_overlaps(truth * judged, mask * judged)
        found += (overlaps > 0.5).sum()
        total += len(overlaps) + sum(judged[mask == label].mean() >= 0.5 for label in range(1, mask.max() + 1))
    assert 2 * found / total > 0.95


@pytest.mark.parametrize(
    ("frame", "objects", "background"),
    [
        (
            20,
            [(200, 150), (240, 270), (60, 340), (358, 370)],
            [(100, 50), (100, 160), (580, 150), (250, 430), (10, 465)],
        ),
        (90, [(380, 230), (110, 360), (470, 360)], [(150, 80), (100, 270), (600, 60), (300, 400)]),
    ],
)
def test_whole_kinect_frames(shared_data, frame, objects, background):
    """The x, y points lie on the cereal box, caps, bowl and can, and on the blinds, walls and table."""
    stem = shared_data / "uw" / "rgbd-scenes" / "table" / "table_1" / f"table_1_{frame}"
    mask = segment(View(read(f"{stem}.png"), read(f"{stem}_depth.png"), Camera(570.3, 570.3, 319, 239)))
    assert len({mask[y, x] for x, y in objects} - {0}) == len(objects)
    assert not any(mask[y, x] for x, y in background)
    assert (mask > 0).mean() < 0.3


def test_a_small_thing_is_no_part_of_one_of_its_colour_that_stands_well_behind_it():
    things = [box(0, 0.06, (0.2, 0.06, 0.2)), box(0, -0.06, (0.03, 0.03, 0.03))]
    assert_segments(*photograph(things, [RED, RED], pitch=20))
