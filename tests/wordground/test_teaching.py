"""Teaching on real frames, and from a data folder."""

import json

import pytest
from drawing import save, write_rows
from running import answers, cli, refusal

import wordground
from groundcore.reference.interpretation import interpret_description
from groundcore.reference.names import find_names

MUG, RED_CAP, WHITE_CAP = "white mug", "red cap", "white cap"
TOYS = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]


@pytest.fixture(scope="module")
def base():
    return wordground.load("base")


@pytest.fixture(scope="module")
def frames(base, shared_data):
    return list(base.see(shared_data / f"video/{number}.jpg" for number in ("040", "060")))


@pytest.mark.parametrize(
    ("language", "text", "shown"),
    [
        ("en", "this is my mug", ["my mug"]),
        ("en", "someone left Ingrid's big blue book on Priya’s tin", ["ingrid's book", "priya's tin"]),
        ("en", "Old Bertha is behind the crisps", ["old bertha"]),
        ("en", "that tall canister at the back is Old Bertha", ["old bertha"]),
        ("en", "we call this the spare box", ["spare box"]),
        ("es", "la taza de Marek", ["taza de marek"]),
        ("hi", "मेरा कप", ["मेरा कप"]),
        ("en", "this is a dax", []),
        ("en", "The dax is on the red box.", []),
        ("en", "a Toppas box", []),
        ("en", "a child's toy", []),
        ("en", "THE DAX", []),
        ("en", "the cup on my left", []),
        ("de", "die Tasse", []),
    ],
)
def test_which_phrases_name_one_thing(language, text, shown):
    names = find_names(interpret_description(text, language).reading, text, language)
    assert [name.shown for name in names] == shown


def test_a_name_follows_its_thing_and_goes_to_no_other_of_its_kind(base, frames, shared_data):
    first, later = frames
    model = base
    for text, looks in [("this is my mug", MUG), ("Priya's cap", RED_CAP), ("Old Bertha", WHITE_CAP)]:
        model = model.teach(first, text, base.find(first, f"the {looks}").object)
    for text, looks in [("my cup", MUG), ("Priya's cap", RED_CAP), ("bertha", WHITE_CAP)]:
        match = model.find(later, text)
        assert (match.status, match.object) == ("found", base.find(later, f"the {looks}").object)
    assert model.find(shared_data / "tables/open/learn39/view.png", "my mug").status == "none"
    assert model.find(later, "Priya's mug").status == "unsure"


def test_a_kind_spreads_from_one_picture(base, shared_data):
    def picture(item):
        return sorted((shared_data / "umbc/UMBC-RGB-DATASET" / item.partition("_")[0] / item).glob("*.png"))[0]

    model = base.teach(picture("carrot_1"), "This thing is called a dax.")
    said = [
        model.describe(picture(item), "dax")[0].words["dax"] > 0.5 for item in ("carrot_2", "banana_1", "cucumber_1")
    ]
    assert said == [True, False, False]


def test_a_name_can_be_taken_back(base, frames):
    cap = base.find(frames[0], f"the {RED_CAP}").object
    model = base.teach(frames[0], "my cap", cap).teach(frames[0], "no, this is not my cap", cap)
    assert model.find(frames[0], "my cap").status == "none"


@pytest.mark.parametrize("text", ["a dax", "my ball", "this is not a ball", "a pink ball"])
@pytest.mark.parametrize("trained", [True, False])
def test_a_teaching_repeated_says_so_and_grows_nothing(toy_run, toy_scene, tmp_path, text, trained):
    once, twice = tmp_path / "1.ckpt", tmp_path / "2.ckpt"
    start = toy_run.checkpoint if trained else "base"
    first = answers("teach", start, toy_scene, text, "--at", "24,24", "--out", once)[0]
    status, out, err = cli("teach", once, toy_scene, text, "--object", 1, "--out", twice, "--json")
    assert (first["changed"], status, json.loads(out)["changed"]) == (True, 0, False)
    assert "changed nothing" in err
    assert twice.stat().st_size < once.stat().st_size + 200
    with pytest.warns(UserWarning, match="changed nothing"):
        wordground.load(once).teach(toy_scene, text, at=(24, 24))


@pytest.mark.parametrize(
    ("at", "message"), [("24", "not a pixel"), ("a,b", "not a pixel"), ("999,2", "outside"), ("48,2", "no object")]
)
def test_a_bad_pixel_is_refused(toy_run, toy_scene, tmp_path, at, message):
    assert message in refusal("teach", toy_run.checkpoint, toy_scene, "a dax", "--at", at, "--out", tmp_path / "new")


def test_a_folder_s_rows_may_point_and_its_corrections_need_no_pointer(toy_run, tmp_path):
    picture = save(tmp_path / "data/scene/view.png", *TOYS)
    rows = [("item", "text", "object", "x", "y"), ("scene", "a dax", 2, "", ""), ("scene", "my ball", "", 120, 24)]
    write_rows(tmp_path / "data/descriptions.csv", [*rows, ("scene", "a red gizmo", "", "", "")])
    write_rows(tmp_path / "data/labels.csv", [("item", "word", "true"), ("scene", "blue", "no")])
    answers("teach", toy_run.checkpoint, tmp_path / "data", "--out", tmp_path / "new.ckpt")
    said = [set(line["words"]) for line in answers("describe", tmp_path / "new.ckpt", picture)]
    assert said == [{"red", "ball", "gizmo"}, {"stick", "dax"}, {"ball", "gizmo", "my ball"}]


def test_a_correction_that_fits_no_one_object_is_refused_by_its_row(toy_run, tmp_path):
    save(tmp_path / "data/scene/view.png", *TOYS)
    write_rows(tmp_path / "data/descriptions.csv", [("item", "text"), ("scene", "a red ball")])
    write_rows(tmp_path / "data/labels.csv", [("item", "word", "true"), ("scene", "heavy", "yes")])
    assert "labels, row 2" in refusal("teach", toy_run.checkpoint, tmp_path / "data", "--out", tmp_path / "new.ckpt")
