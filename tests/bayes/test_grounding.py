"""The trained grounder, through the commands and the Python interface."""

import json
import shutil

import numpy as np
import pytest
import torch
from drawing import save, write_rows
from running import FIXED_CAMERA, answers, cli, refusal, train, training

import wordground
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.raycast import render
from groundcore.vision.pictures import Picture

BAYES = ("model=bayes", "model.cue=none", "model.chains=2", "model.sweeps=20")
SPANISH = {
    "ball": "pelota", "barrel": "barrica", "basket": "cesta", "book": "libreta", "bottle": "botella", "cage": "jaula",
    "canister": "lata", "car": "camioneta", "cone": "punta", "crate": "caja", "cube": "pieza", "cup": "taza",
    "cylinder": "columna", "flask": "redoma", "glass": "copa", "knife": "navaja", "pan": "sartén", "torus": "rosca",
    "toy": "muñeca", "red": "roja", "blue": "azul", "green": "verde", "yellow": "amarilla", "cyan": "celeste",
    "purple": "morada", "gray": "gris", "white": "blanca", "brown": "marrón", "orange": "naranja", "on": "sobre",
    "under": "debajo de", "inside": "dentro de", "beside": "junto a", "behind": "detrás de",
    "in front of": "delante de", "to the left of": "a la izquierda de", "to the right of": "a la derecha de",
}  # fmt: skip


@pytest.fixture(scope="module")
def scenes(many_scenes):
    return many_scenes


@pytest.fixture(scope="module")
def run(scenes, tmp_path_factory):
    return train(scenes, tmp_path_factory.mktemp("run"), *BAYES)


@pytest.fixture(scope="module")
def model(run):
    return wordground.load(run.checkpoint)


def first_clauses(scenes, items=None):
    """Yield each scene's picture, and its first clause as the key has it: the words of two objects, and a relation."""
    for row in map(json.loads, (scenes / "key.jsonl").read_text().splitlines()):
        spans = [
            (span["modality"], *span["objects"], row["text"][span["start"] : span["end"]]) for span in row["words"]
        ]
        _, referent, landmark, relation = next(span for span in spans if span[0] == "spatial")
        things = [
            {"id": id} | {span[0]: span[2] for span in spans if span[1:-1] == (id,)} for id in (referent, landmark)
        ]
        if (items is None or row["item"] in items) and all("color" in thing for thing in things):
            yield scenes / row["item"] / "view.png", things[0], relation, things[1]


@pytest.fixture(scope="module")
def unseen(scenes, model):
    return list(first_clauses(scenes, model.checkpoint.trials[0].items))


def share(outcomes):
    outcomes = list(outcomes)
    assert len(outcomes) >= 15
    return sum(outcomes) / len(outcomes)


def test_it_grounds_the_words_of_unseen_scenes_from_pictures_and_sentences_alone(run):
    figures = run.metrics["figures"]
    assert min(figures[name] for name in ("grounding", "color", "geometry", "size", "spatial")) > 0.93
    assert figures["function_words_grounded"] < 0.1
    assert figures["naming"] > 0.6
    assert len(figures["by_color"]) == 10


def test_evaluate_repeats_the_figures(run):
    assert answers("evaluate", run.checkpoint) == [run.metrics]


def test_offsets_are_into_the_text_as_given(run, unseen):
    picture, thing, _, _ = unseen[0]
    text = f"  😀 THE {thing['color'].upper()}   {thing['geometry']}!"
    (line,) = answers("ground", run.checkpoint, picture, text)
    assert [text[word["start"] : word["end"]] for word in line["words"]] == text[4:-1].split()
    assert [(word["modality"], word["objects"]) for word in line["words"]] == [
        ("other", []),
        ("color", [thing["id"]]),
        ("geometry", [thing["id"]]),
    ]


def test_find_needs_the_relation_to_hold_the_right_way_round(model, unseen):
    def status(picture, one, relation, other):
        match = model.find(picture, f"the {one['color']} {relation} the {other['color']}")
        return match.status, match.object

    directed = [clause for clause in unseen if clause[2] != "beside"]
    assert share(status(*clause) == ("found", clause[1]["id"]) for clause in directed) > 0.8
    assert share(status(picture, b, relation, a) == ("none", None) for picture, a, relation, b in directed) > 0.8


def test_one_object_s_colour_and_another_s_kind_is_not_found(model, unseen):
    phrases = [(picture, f"the {one['color']} {other['geometry']}") for picture, one, _, other in unseen]
    assert share(match.status != "found" for match in model.find_each(phrases)) > 0.9


@pytest.mark.parametrize(
    "phrase", ["the striped {color} {geometry}", "the {color} {geometry}, unless it is wet", "xyzzy plugh"]
)
def test_what_it_cannot_judge_is_never_found(model, unseen, phrase):
    matches = model.find_each((picture, phrase.format(**thing)) for picture, thing, _, _ in unseen)
    assert {match.status for match in matches} == {"unsure"}


def test_a_new_noun_is_bound_by_its_colour_and_listed(model, unseen):
    def bound(picture, thing):
        word = model.ground(picture, f"the {thing['color']} dax").words[-1]
        return (word.modality, word.objects) == ("geometry", (thing["id"],))

    assert share(bound(picture, thing) for picture, thing, _, _ in unseen) > 0.9
    assert model.find(unseen[0][0], "the red dax").unknown_words == ["dax"]


def test_answers_do_not_depend_on_the_batch(model, unseen):
    pairs = [(picture, f"a {a['geometry']} {relation} the {b['color']} one") for picture, a, relation, b in unseen[:6]]
    assert [match.object for match in model.find_each(pairs)] == [model.find(*pair).object for pair in pairs]
    together, apart = model.ground_each(pairs), [model.ground(*pair) for pair in pairs]
    assert list(map(repr, together)) == list(map(repr, apart))


def test_an_empty_scene_has_nothing_to_find_or_ground(model, tmp_path):
    empty = save(tmp_path / "empty.png")
    assert model.describe(empty) == []
    assert model.find(empty, "the red cup").status == "none"
    assert {word.modality for word in model.ground(empty, "the red cup").words} == {"other"}


def test_without_depth_colours_are_judged_and_relations_are_read_from_the_picture(model, unseen):
    picture, one, relation, other = unseen[0]
    whole = Picture.at(picture).read()
    flat = wordground.View(whole.rgb, mask=whole.mask)
    assert model.find(flat, f"the {one['color']}").object == one["id"]
    assert model.find(flat, f"the {one['color']} {relation} the {other['color']}").object == one["id"]


def test_a_taught_noun_works_in_a_sentence_and_the_old_model_is_unchanged(model, unseen, tmp_path):
    picture, one, relation, other = unseen[0]
    model.teach(picture, "my dax", object=one["id"]).save(tmp_path / "new.ckpt")
    match = wordground.load(tmp_path / "new.ckpt").find(picture, f"the dax {relation} the {other['color']}")
    assert (match.status, match.object, match.unknown_words) == ("found", one["id"], [])
    assert "dax" not in model.words()
    assert wordground.load(tmp_path / "new.ckpt").ground(picture, "the dax").words[1].objects == (one["id"],)


def test_a_taught_word_is_true_of_its_object_even_where_a_known_kind_claims_it(model, unseen):
    for picture, thing, _, _ in unseen[:8]:
        namings = model.teach(picture, "my dax", object=thing["id"]).describe(picture, ["dax"])
        assert next(one for one in namings if one.object == thing["id"]).words["dax"] > 0.5


def retold(scenes, folder, language, tell):
    shutil.copytree(scenes, folder, ignore=shutil.ignore_patterns("key.jsonl"))
    rows = [(picture.parent.name, tell(*clause), language) for picture, *clause in first_clauses(scenes)]
    write_rows(folder / "descriptions.csv", [("item", "text", "language"), *rows])
    return folder


def test_la_taza_roja(scenes, tmp_path):
    def noun_phrase(thing):
        return f"la {SPANISH[thing['geometry']]} {SPANISH[thing['color']]}"

    def tell(one, relation, other):
        return f"{noun_phrase(one)} está {SPANISH[relation]} {noun_phrase(other)}"

    folder = retold(scenes, tmp_path / "data", "es", tell)
    model = wordground.load(train(folder, tmp_path / "run", *BAYES, "model.cue=bert").checkpoint)
    assert "multilingual" in model.grounder.semantics.embedder.source.name

    def read(picture, text):
        return [(word.modality, *word.objects) for word in model.ground(picture, text).words]

    assert [modality for modality, *_ in read(scenes / "scene0000/view.png", "la taza roja")] == [
        "other",
        "geometry",
        "color",
    ]
    assert (
        share(
            read(picture, noun_phrase(thing)) == [("other",), ("geometry", thing["id"]), ("color", thing["id"])]
            for picture, thing, _, _ in first_clauses(scenes, model.checkpoint.trials[0].items)
        )
        > 0.9
    )


def test_it_learns_that_a_language_puts_its_relation_last(scenes, tmp_path):
    def tell(one, relation, other):
        word = relation.replace(" ", "")
        return f"{one['color']} {one['geometry']} wa {other['color']} {other['geometry']} no {word} desu"

    model = wordground.load(train(retold(scenes, tmp_path / "data", "xx", tell), tmp_path / "run", *BAYES).checkpoint)
    assert (
        share(
            model.ground(picture, tell(one, relation, other)).words[-2].objects == (one["id"], other["id"])
            for picture, one, relation, other in first_clauses(scenes, model.checkpoint.trials[0].items)
        )
        > 0.9
    )


@pytest.mark.parametrize("cue", ["none", "position", "pos", "bert"])
def test_the_paper_s_cases_beat_guessing_at_colours(scenes, tmp_path, cue):
    paper = ("experiment=bayes_paper", "model.encoder=sentence-transformers/all-MiniLM-L6-v2", "model.sweeps=40")
    run = train(scenes, tmp_path, *paper, f"model.cue={cue}", "model.chains=2")
    assert run.metrics["figures"]["color"] > 0.45
    assert run.metrics["figures"]["size"] == 0
    assert answers("evaluate", run.checkpoint) == [run.metrics]


def test_lone_objects_teach_colours_and_names_and_the_run_says_that_it_learned_no_relations(toys, toy_scene, tmp_path):
    status, out, _ = cli(*training(toys, tmp_path, *BAYES, FIXED_CAMERA))
    assert status == 0
    assert "No relations were learned" in out
    model = wordground.load(tmp_path / "model.ckpt")
    outcomes = [model.find(toy_scene, text) for text in ("a red ball", "the ball", "a red stick")]
    assert [match.status for match in outcomes] == ["found", "ambiguous", "none"]


@pytest.mark.parametrize(("word", "pick"), [("leftmost", min), ("rightmost", max)])
def test_a_ranking_grounds_the_phrase_on_the_twin_that_it_picks(model, word, pick):
    scene = sample_scene(np.random.default_rng(3), objects=5, twins=True)
    rgb, depth, mask, camera = render(scene)
    twins = [thing.id for thing in scene.things if thing.color == "cyan"]
    *_, colour, _ = model.ground(wordground.View(rgb, depth, camera, mask), f"the {word} cyan one").words
    assert len(twins) == 2
    assert colour.objects == (pick(twins, key=lambda id: np.nonzero(mask == id)[1].mean()),)


def test_a_resumed_run_ends_as_an_unbroken_one(rendered, tmp_path):
    unbroken = train(rendered, tmp_path, *BAYES, "model.sweeps=60")
    metrics, state = unbroken.metrics, torch.load(unbroken.checkpoint)["model"]["state"]["lexicon"]
    assert (tmp_path / "resume.ckpt").exists()
    unbroken.checkpoint.unlink()
    resumed = train(rendered, tmp_path, *BAYES, "model.sweeps=60", "resume=true")
    assert resumed.metrics == metrics
    assert torch.load(resumed.checkpoint)["model"]["state"]["lexicon"]["counts"].equal(state["counts"])


def test_corrections_outrank_the_descriptions(own_toys, toy_scene, tmp_path):
    rows = [(item.name, word, word == "scarlet") for item in own_toys.glob("red_*") for word in ("red", "scarlet")]
    write_rows(own_toys / "labels.csv", [("item", "word", "true"), *rows])
    model = wordground.load(train(own_toys, tmp_path / "run", *BAYES).checkpoint)
    words = model.describe(toy_scene, ["red", "scarlet"])[0].words
    assert words["red"] is None
    assert words["scarlet"] > 0.5


def test_bad_settings_and_the_wrong_model_are_refused_by_name(toys, toy_run, toy_scene, tmp_path):
    assert "model.cue" in refusal(*training(toys, tmp_path / "a", "model=bayes", "model.cue=elmo"))
    missing = ("model=bayes", "model.cue=fasttext", f"model.vectors={tmp_path / 'none.bin'}")
    assert "none.bin" in refusal(*training(toys, tmp_path / "b", *missing))
    assert "model=bayes" in refusal("ground", toy_run.checkpoint, toy_scene, "a ball")
