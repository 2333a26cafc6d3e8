from itertools import combinations

import numpy as np
import pytest
from drawing import draw
from PIL import ImageColor

from groundcore.interfaces import WordReading
from wordground import Grounding, Match, Naming, View, drawing

THINGS = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]


@pytest.fixture(scope="module")
def scene():
    rgb, _, mask = draw(*THINGS)
    return View(rgb), mask


@pytest.fixture
def labels(monkeypatch):
    """The text and box of each label, as it is drawn."""
    drawn, pill = [], drawing._pill
    monkeypatch.setattr(drawing, "_pill", lambda *given: drawn.append(given[1:3]) or pill(*given))
    return drawn


def naming(number, **words):
    return Naming(number, words, None, (0, 0, 1, 1))


def test_only_the_object_found_is_outlined_in_the_colour_of_its_status(scene):
    image = drawing.draw_match(*scene, Match("the stick", "found", 2, {1: 0.0, 2: 0.9, 3: 0.0}, None, None, [], [2]))
    picture = np.asarray(image)[: image.width // 3]
    columns = (picture == ImageColor.getrgb(drawing.STATUS_COLOURS["found"])).all(2).nonzero()[1]
    assert set(columns * 3 // image.width) == {1}


def test_a_relation_is_written_between_its_objects(scene, labels):
    said = [("red", "color", (1,)), ("beside", "spatial", (1, 3)), ("the", "other", ()), ("ball", "geometry", (3,))]
    words = [WordReading(word, 0, 0, modality, objects, 1.0) for word, modality, objects in said]
    drawing.draw_grounding(*scene, Grounding("red beside the ball", words))
    assert [text for text, box in sorted(labels, key=lambda label: label[1][0])] == ["1  red", "beside", "3  ball"]


def test_labels_in_a_crowd_stay_apart_and_inside_the_picture(labels):
    mask = np.pad(np.arange(1, 37).reshape(6, 6).repeat(12, 0).repeat(12, 1), ((84, 84), (124, 124)))
    namings = [naming(number, purple=0.9, stapler=0.8) for number in range(1, 37)]
    drawing.draw_namings(View(np.zeros((240, 320, 3), np.uint8)), mask, namings)
    boxes = [box for _, box in labels]
    assert len(boxes) == 36
    assert all((box >= 0).all() and (box[2:] <= (960, 720)).all() for box in boxes)
    assert not any((one[:2] < other[2:]).all() and (other[:2] < one[2:]).all() for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(("shape", "width"), [((1, 1), 960), ((3000, 4000), 1600), ((3, 5000), 1600), ((900, 2), 640)])
def test_any_size_is_scaled_to_a_readable_one(shape, width):
    mask = np.zeros(shape, np.int32)
    mask[0, 0], mask[shape[0] // 2 :, shape[1] // 2 :] = 1, 2**31 - 1
    namings = [naming(1, speck=0.9), naming(2**31 - 1, **{"long" * 100: 0.2, "new": None})]
    assert drawing.draw_namings(View(np.zeros((*shape, 3), np.uint8)), mask, namings).width == width


@pytest.mark.parametrize("words", [("año", "aéo"), ("लाल", "नाम")])
def test_letters_are_not_drawn_as_identical_boxes(scene, words):
    if not drawing._font_for(words[0]):
        assert words[0] == "लाल"
        pytest.skip("no Devanagari font is installed")
    one, other = (drawing.draw_namings(*scene, [naming(1, **{word: 0.9})]) for word in words)
    assert one != other
