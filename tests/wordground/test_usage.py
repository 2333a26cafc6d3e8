"""What training takes from a lab's sentences beside words: where they point, names, and its own use of relations."""

import json
import random
import shutil
from itertools import product

import pytest
from drawing import COLOURS, SHAPES, save, write_rows
from running import FIXED_CAMERA, answers, cli, train, training

import wordground
from groundcore.corpus.folder import read_folder
from groundcore.errors import WordgroundError
from wordground.evaluation.comparison import verdict

MODELS = {"gsem": (), "bayes": ("model=bayes", "model.cue=none", "model.chains=2", "model.sweeps=20", FIXED_CAMERA)}
each_model = pytest.mark.parametrize("settings", MODELS.values(), ids=MODELS)


@each_model
@pytest.mark.parametrize("columns", [("object",), ("x", "y")], ids=" ".join)
def test_pointing_teaches_what_the_scenes_alone_cannot(tmp_path, settings, columns):
    """Every scene holds the same four things, so a word goes with each of them equally often."""
    things, rng = list(product(("red", "blue"), SHAPES)), random.Random(0)
    words, rows = {"red": "fep", "blue": "zav", "ball": "dax", "stick": "wug"}, [("item", "text", *columns)]
    for number in range(16):
        rng.shuffle(things)
        save(tmp_path / f"data/{number}/view.png", *things, seed=number)
        for place, thing in enumerate(things):
            pointer = (place + 1,) if columns == ("object",) else (24 + 48 * place, 24)
            rows.append((number, "a {} {}".format(*map(words.get, thing)), *pointer))
    write_rows(tmp_path / "data/descriptions.csv", rows)
    run = train(tmp_path / "data", tmp_path / "run", *settings)
    lines = answers("describe", run.checkpoint, save(tmp_path / "new.png", *things, seed=99))
    assert [set(line["words"]) for line in lines] == [set(map(words.get, thing)) for thing in things]
    assert run.metrics["figures"]["choice"] > run.metrics["figures"]["choice_chance"]


def test_pointers_as_spreadsheets_write_them(tmp_path):
    save(tmp_path / "mug/1.png", ("red", "ball"))
    (tmp_path / "descriptions.csv").write_text(
        "Item;Text;Object;X;Y\nmug;a;3,0;;\nmug;b;; 24,5 ;7\nmug;c;;;\nmug;d;2;1;1"
    )
    said = read_folder(tmp_path).descriptions
    assert [(one.object, one.at) for one in said] == [(3, None), (None, (24.5, 7)), (None, None), (None, (1, 1))]
    write_rows(tmp_path / "descriptions.csv", [("item", "text", "object"), ("mug", "red", 1), ("mug", "red", "mug")])
    corpus = read_folder(tmp_path)
    assert [one.object for one in corpus.descriptions] == [None, None]
    assert "the column object is ignored" in corpus.problems[0].problem
    write_rows(
        tmp_path / "descriptions.csv", [("item", "text", "object"), *(("mug", "red", id) for id in (1, "n/a", 2))]
    )
    corpus = read_folder(tmp_path)
    assert [one.object for one in corpus.descriptions] == [1, None, 2]
    assert [one.problem for one in corpus.problems] == ["row 3 points at nothing: 'n/a' is no id"]
    write_rows(tmp_path / "descriptions.csv", [("item", "text", "x", "y"), ("mug", "red", 24, "")])
    with pytest.raises(WordgroundError, match=r"row 2: .* is not a pixel"):
        read_folder(tmp_path)
    for grouped in ("1,200", "1.200"):
        write_rows(tmp_path / "descriptions.csv", [("item", "text", "x", "y"), ("mug", "red", grouped, 40)])
        with pytest.raises(WordgroundError, match=r"row 2: .* may be thousands"):
            read_folder(tmp_path)


def test_check_lists_the_rows_that_point_at_nothing(tmp_path):
    save(tmp_path / "data/a/1.png", *[(colour, "ball") for colour in COLOURS])
    rows = [("a", "red", 1, "", ""), ("a", "red", 9, "", ""), ("a", "red", "", 48, 1)]
    write_rows(tmp_path / "data/descriptions.csv", [("item", "text", "object", "x", "y"), *rows])
    first, second = (line["problem"] for line in answers("check", tmp_path / "data", "--out", tmp_path / "check.html"))
    assert "row 3 is skipped: there is no object 9" in first
    assert "row 4 is skipped: no object is seen" in second


@each_model
def test_a_lab_that_swaps_front_and_behind_is_answered_in_its_own_way(many_scenes, tmp_path, settings):
    folder = shutil.copytree(many_scenes, tmp_path / "data", ignore=shutil.ignore_patterns("key.jsonl"))
    rows = [json.loads(line) for line in (many_scenes / "key.jsonl").read_text().splitlines()]
    for row in rows:
        row["said"] = row["text"].replace("in front of", "#").replace("behind", "in front of").replace("#", "behind")
    write_rows(folder / "descriptions.csv", [("item", "text"), *((row["item"], row["said"]) for row in rows)])
    status, out, _ = cli(*training(folder, tmp_path / "run", *settings))
    assert status == 0
    assert 'the relation "front" to mean "back"' in out
    model, outcomes = wordground.load(tmp_path / "run/model.ckpt"), []
    assert model.checkpoint.taught.conventions["en"].keys() == {"front", "back"}
    for row in (row for row in rows if row["item"] in model.checkpoint.trials[0].items):
        for span in row["words"]:
            if row["text"][span["start"] : span["end"]] == "behind":
                colours = {
                    one["objects"][0]: row["text"][one["start"] : one["end"]]
                    for one in row["words"]
                    if one["modality"] == "color"
                }
                if set(span["objects"]) <= colours.keys():
                    text = "the {} thing in front of the {} thing".format(*map(colours.get, span["objects"]))
                    match = model.find(folder / row["item"] / "view.png", text)
                    outcomes.append((match.status, match.object) == ("found", span["objects"][0]))
    assert len(outcomes) >= 5
    assert sum(outcomes) >= 0.8 * len(outcomes)


def test_a_lone_object_s_name_goes_to_no_other_of_its_kind(own_toys, toy_scene, tmp_path):
    with (own_toys / "descriptions.csv").open("a") as file:
        file.write("red_ball_0,this is Old Bertha\n")
    model = wordground.load(train(own_toys, tmp_path / "run", "data.test_fraction=0").checkpoint)
    assert [one.words["Old Bertha"] > 0.5 for one in model.describe(toy_scene, "Old Bertha")][1:] == [False, False]
    assert "old bertha" in model.words()


def test_usual_relations_are_left_alone(rendered_run):
    assert wordground.load(rendered_run.checkpoint).checkpoint.taught.conventions == {}


@pytest.mark.parametrize("model", ["gsem", "bayes"])
def test_names_are_learned_from_real_tables_without_pointing(shared_data, tmp_path, model):
    tables, folder = shared_data / "tables", tmp_path / "data"
    shutil.copytree(tables / "teach", folder, ignore=shutil.ignore_patterns("test[156]*", "learn14", "learn30"))
    settings = ("features.backbones=[facebook/dinov2-small]", "data.test_fraction=0", f"model={model}")
    trained = wordground.load(
        train(folder, tmp_path / "run", *settings, *["model.cue=none"] * (model == "bayes")).checkpoint
    )
    assert {"marek's mug", "priya's tin", "old bertha"} <= set(trained.words())
    frame = tables / "open/learn39/view.png"  # a tin, the plain mug, Marek's mug, a tub
    matches = [trained.find(frame, text) for text in ("Marek's mug", "Old Bertha")]
    assert [(match.status, match.object) for match in matches] == [("found", 3), ("none", None)]


@pytest.mark.parametrize(
    ("own", "said"),
    [(0.9, "is better than base"), (0.72, "not clearly better than base"), (0.6, "no better than base")],
)
def test_the_verdict_allows_for_luck(own, said):
    assert said in verdict({"choice": own, "choice_base": 0.7, "choice_error": 0.03}, has_prior=True)


def test_a_run_on_descriptions_of_other_things_says_that_it_is_no_good(own_toys, tmp_path):
    assert "is better than chance" in cli(*training(own_toys, tmp_path / "true")).out
    items, rng = sorted(path.name for path in own_toys.iterdir() if path.is_dir()), random.Random(0)
    rows = [(item, f"a {rng.choice(list(COLOURS))} {rng.choice(SHAPES)}") for item in items for _ in range(3)]
    write_rows(own_toys / "descriptions.csv", [("item", "text"), *rows])
    assert "is better than" not in cli(*training(own_toys, tmp_path / "false")).out
