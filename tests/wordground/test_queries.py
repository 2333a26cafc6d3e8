"""Intents, queries and open descriptions, through the public interface, on a real frame."""

import json

import pytest
from running import answers, cli, refusal

import wordground

FRAME = "video/060.jpg"  # a white mug, a red cap, a white cap and a bowl, among other objects on a table
CAP_PIXEL = (230, 180)


@pytest.fixture(scope="module")
def base():
    return wordground.load("base")


@pytest.fixture(scope="module")
def frame(base, shared_data):
    return next(base.see(shared_data / FRAME))


@pytest.fixture(scope="module")
def cap_id(base, frame):
    x, y = CAP_PIXEL
    return int(frame.surfaces.labels(frame.ids.tolist())[y, x])


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("I already have the red cap", "statement"),
        ("thanks for getting the red cap", "statement"),
        ("is the mug empty?", "question"),
        ("go around the red cap", "command"),
        ("don`t touch the red cap", "prohibition"),
        ("stop!", "stop"),
        ("good morning", "other"),
    ],
)
def test_what_is_not_a_request_moves_no_robot(base, frame, text, intent):
    match = base.find(frame, text)
    assert (match.status, match.intent, match.objects) == ("none", intent, [])
    assert match.reason


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "get the red cap while I hold the bowl"),
        ("en", "uh can you get the the white sorry the red cap"),
        ("en", "the red cap on the table"),
        ("en", "where is the red cap?"),
        ("en", "the crimson baseball hat"),
        ("de", "Gib mir bitte die rote Kappe."),
        ("fr", "Passe-moi la casquette rouge."),
        ("pt", "Pega o boné vermelho."),
        ("it", "Prendi il cappellino rosso."),
        ("es", "Dame la gorra roja."),
        ("hi", "लाल टोपी उठाओ"),
        ("zh", "把红色的帽子给我"),
        ("ja", "赤い帽子を取って"),
    ],
)
def test_the_same_object_is_found_in_any_wording(base, frame, cap_id, language, text):
    match = base.find(frame, text, language)
    assert (match.status, match.objects, match.reason) == ("found", [cap_id], None)


@pytest.mark.parametrize(
    "text", ["the red cap on the floor", "the red cap in the fridge", "the red cap, unless it is wet"]
)
def test_no_constraint_is_dropped(base, frame, text):
    assert base.find(frame, text).status != "found"


def test_a_statement_that_locates_is_checked_unless_it_is_a_description(base, frame, cap_id):
    text = "the red cap is on the table"
    match = base.find(frame, text)
    assert (match.status, match.object, match.intent) == ("unsure", cap_id, "statement")
    assert (
        base.reply(match, "yes").status == base.find_each([(frame, text)], are_descriptions=True)[0].status == "found"
    )


def test_a_request_with_several_steps_has_each_in_order(base):
    query = base.parse_request("Put the red cup to the left of the bowl, then hand me the tape.")
    placing, giving = query.steps
    assert (query.intent, placing.action, placing.target.description) == ("command", "place", "red cup")
    assert (placing.destination.relation, placing.destination.landmarks[0].description) == ("left_of", "bowl")
    assert (giving.action, giving.target.description, giving.destination) == ("give", "tape", None)


def test_a_position_on_a_surface_keeps_the_surface(base):
    (step,) = base.parse_request("put the bread on the right side of the table").steps
    assert [landmark.description for landmark in step.destination.landmarks] == ["table"]


def test_a_corrected_destination_is_not_a_new_target(base):
    (step,) = base.parse_request("Put the spoon in the bowl. No, in the mug.").steps
    assert (step.target.description, [one.description for one in step.destination.landmarks]) == ("spoon", ["mug"])


def test_a_wish_implies_the_objects_that_would_serve(base):
    (step,) = base.parse_request("I have to cut this").steps
    assert {"scissors", "knife"} & set(step.target.categories)


@pytest.mark.parametrize("text", ["pass me the red cap", "the cap that is not white", "the leftmost cap", "both caps"])
def test_a_parsed_query_has_the_answer_of_its_text(base, frame, text):
    query = wordground.Query.model_validate_json(base.parse_request(text).model_dump_json())
    expected, actual = base.find(frame, text), base.find(frame, query)
    assert (actual.objects, actual.action) == (expected.objects, expected.action)


def test_the_commands_print_and_take_a_query(shared_data, cap_id, tmp_path):
    (line,) = answers("parse", "base", "pick up the red cap")
    assert json.loads(cli("parse", "base", "pick up the red cap").out)["steps"][0]["target"]["description"] == "red cap"
    (path := tmp_path / "query.json").write_text(json.dumps(line), "utf-8-sig")
    for argument in (path, '{"steps": [{"action": "pick", "target": {"description": "red cap"}}]}'):
        (match,) = answers("find", "base", shared_data / FRAME, "--query", argument)
        assert (match["status"], match["object"], match["action"], match["text"]) == (
            "found",
            cap_id,
            "pick",
            "red cap",
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--query", '{"steps": [{"action": "juggle"}]}'], "steps.0.action"),
        (["--query", '{"step": []}'], "Extra inputs"),
        (["--query", "{"], "Invalid JSON"),
        (["--query", "missing.json"], "missing.json"),
        (["a ball", "--query", "{}"], "one or the other"),
    ],
)
def test_an_invalid_query_is_refused(toy_scene, arguments, message):
    assert message in refusal("find", "base", toy_scene, *arguments)
