import numpy as np
import pytest

import wordground
from groundcore.vision.motion import Glance, align
from groundcore.vision.pictures import Picture
from tests.groundcore.staging import BLUE, RED, ball, box, camera_axes, photograph

GREEN = (30, 160, 60)


@pytest.fixture(scope="module")
def base():
    return wordground.load("base", segmenter="geometry")


def table(red=-0.2, blue=0.2, **camera):
    """A red ball and a blue one, either of which may be away, and a green box between them."""
    things = {GREEN: box(0, 0.05, (0.09,) * 3, turn=30)}
    things |= {colour: ball(x, -0.08, 0.045) for colour, x in ((RED, red), (BLUE, blue)) if x is not None}
    return photograph(list(things.values()), list(things), **camera)[0]


def test_the_camera_s_motion_is_recovered():
    def pose(pitch, distance):
        return np.block([[camera_axes(pitch).T, -distance * camera_axes(pitch)[2:].T], [0, 0, 0, 1]])

    later, earlier = Glance.of(table(pitch=43, distance=0.83)), Glance.of(table())
    np.testing.assert_allclose(
        align(later, earlier, np.eye(4)), np.linalg.inv(pose(40, 0.8)) @ pose(43, 0.83), atol=0.006
    )


def test_ids_outlast_moves_and_a_short_absence(base):
    watcher = base.watch()
    frames = [table(), table(pitch=42), table(pitch=44), table(red=None, pitch=44), table(red=0.2, blue=-0.2, pitch=44)]
    matches = [base.find(watcher.see(frame), "the red ball") for frame in frames]
    assert [match.status for match in matches] == ["unsure", "unsure", "found", "none", "found"]
    assert {match.object for match in matches} == {1, None}
    assert matches[-1].centroid[0] == pytest.approx(0.2, abs=0.02)


def test_a_still_scene_is_not_looked_at_again_until_it_changes(base):
    watcher, keys = base.watch(), []
    for frame in (table(), table(noise=0.001), table(), table(red=-0.14)):
        match = base.find(watcher.see(frame), "the red ball")
        keys.append(watcher.key)
    assert keys[0] is keys[1] is keys[2] is not keys[3]
    assert (match.status, match.centroid[0]) == ("found", pytest.approx(-0.14, abs=0.02))


def test_a_real_stream(shared_data):
    model, ids = wordground.load("base"), []
    watcher = model.watch()
    for frame in sorted(shared_data.glob("video/*.jpg"))[:4]:
        seen = watcher.see(Picture.at(frame).read())
        matches = [model.find(seen, text) for text in ("the red cap", "the white cap", "the cereal box")]
        ids.append([match.object for match in matches])
        assert all(model.find(seen, text).status != "found" for text in ("the scissors", "a banana", "the blue mug"))
    assert ids == [ids[0]] * 4
    assert [match.status for match in matches] == ["found"] * 3
