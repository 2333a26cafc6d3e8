"""Questions, replies and naming, on staged tables whose answers are known."""

import json
import re

import numpy as np
import pytest
from running import answers, refusal

import wordground
from groundcore.vision.pictures import Picture
from tests.groundcore.staging import BLUE, RED, ball, box, photograph

GREEN, YELLOW = (30, 160, 60), (230, 210, 40)


@pytest.fixture(scope="module")
def base():
    return wordground.load("base")


def staged(model, objects, colours):
    view, truth = photograph(objects, colours)
    (percept,) = model.see(wordground.View(view.rgb, view.depth, view.camera, truth))
    return percept


@pytest.fixture(scope="module")
def row(base):
    """1 and 3 are red balls, 2 is a blue ball, and 4 a green box."""
    return staged(
        base,
        [*(ball(x, 0, 0.045) for x in (-0.25, -0.08, 0.08)), box(0.25, 0, (0.09,) * 3, turn=30)],
        [RED, BLUE, RED, GREEN],
    )


def test_the_question_names_each_candidate_and_yes_means_the_first(base, row):
    match = base.find(row, "the red ball")
    sides = re.findall("left|right", match.question)
    assert (match.status, match.asked) == ("ambiguous", [match.object])
    assert [{"left": 1, "right": 3}[side] for side in sides] == match.objects


@pytest.mark.parametrize(
    ("request_", "replies", "language", "meant"),
    [
        ("the red ball", ["the right one"], "en", [3]),
        ("the red ball", ["Left, please."], "en", [1]),
        ("the red ball", ["not the left one"], "en", [3]),
        ("the red ball", ["both"], "en", [1, 3]),
        ("the red ball", ["no, the blue one"], "en", [2]),
        ("the red ball", ["no, the green thing"], "en", [4]),
        ("the red ball", ["neither"], "en", []),
        ("the ball", ["the red one", "the left one"], "en", [1]),
        ("the blue ball", ["no"], "en", []),
        ("la pelota roja", ["la de la derecha"], "es", [3]),
        ("la pelota roja", ["no, la azul"], "es", [2]),
        ("लाल गेंद दो", ["बाईं ओर वाली"], "hi", [1]),
    ],
)
def test_replies(base, row, request_, replies, language, meant):
    match = base.find(row, request_, language)
    for reply in replies:
        match = base.reply(match, reply)
    assert (match.status, sorted(match.objects), match.question) == ("found" if meant else "none", meant, None)


@pytest.mark.parametrize("meant", [1, 2, 3, 4])
def test_two_true_replies_tell_four_apart(base, row, meant):
    match = base.find(row, "the thing")
    for _ in range(2):
        if match.question:
            match = base.reply(match, "yes" if meant in match.asked else "no")
    assert (match.status, match.objects) == ("found", [meant])


def test_an_unknown_word_is_never_found_by_elimination_and_is_taught_once_settled(base, row):
    match = base.find(row, "pass me the dax")
    with pytest.raises(wordground.WordgroundError, match="Reply to its question"):
        base.teach(match)
    refused = match
    while refused.question:
        refused = base.reply(refused, "no")
    assert refused.status == "none"
    taught = base.teach(base.reply(match, "the green one"))
    assert (taught.find(row, "a dax").status, taught.find(row, "a dax").objects) == ("found", [4])


def test_a_reply_keeps_the_destination(base, row):
    match = base.reply(base.find(row, "put the red ball on the green thing"), "the left one")
    assert (match.object, match.destination) == (1, 4)
    assert np.argwhere(match.mask)[:, 1].mean() < 120


def test_refer_agrees_in_gender_and_uses_a_taught_name(base, row):
    assert [base.refer(row, 2, language) for language in ("en", "es", "hi")] == [
        "the blue ball",
        "la pelota azul",
        "नीली गेंद",
    ]
    assert base.teach(row, "this is Priya's ball", 2).refer(row, 2) == "Priya's ball"


@pytest.mark.parametrize("language", ["en", "es", "hi"])
def test_refer_leads_find_back_on_a_real_table(base, shared_data, language):
    (percept,) = base.see(shared_data / "tables/open/test49/view.png")
    matches = {one: base.find(percept, base.refer(percept, one, language), language) for one in percept.ids.tolist()}
    assert (
        sum(match.status == "found" and match.objects == [one] for one, match in matches.items())
        >= len(matches) - 1
        > 4
    )


def test_the_commands_with_no_prior(toy_run, toy_scene, tmp_path):
    phrases = {line["object"]: line["text"] for line in answers("refer", toy_run.checkpoint, toy_scene)}
    assert [answers("find", toy_run.checkpoint, toy_scene, phrases[one])[0]["object"] for one in (1, 2, 3)] == [1, 2, 3]
    (line,) = answers("find", toy_run.checkpoint, toy_scene, "the ball", "--reply", "the blue one")
    assert (line["status"], line["object"]) == ("found", 3), json.dumps(line)
    (line,) = answers(
        "teach", toy_run.checkpoint, toy_scene, "my ball", "--reply", "the red one", "--out", tmp_path / "new"
    )
    assert answers("find", tmp_path / "new", toy_scene, "my ball")[0]["object"] == 1
    assert "no object 9" in refusal("refer", toy_run.checkpoint, toy_scene, "--object", 9)


def test_an_answer_about_a_photo_is_checked_at_a_risk_that_its_confidence_does_not_meet(shared_data):
    model, view = wordground.load("base"), Picture.at(shared_data / "tables/open/test33/view.png").read()
    (photo,), text = model.see(wordground.View(view.rgb)), "the tallest thing"
    bold = model.find(photo, text, risk=0.35)
    match = model.find(photo, text, risk=(1 - bold.confidence) / 2)
    confirmed = model.reply(match, "yes")
    assert match.status == "unsure"
    assert (confirmed.status, confirmed.object) == (bold.status, bold.object) == ("found", match.object)
