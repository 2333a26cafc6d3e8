import csv
import json
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from drawing import save, write_rows, write_toys
from running import QUICK, Run, answers, cli, refusal, train, training

import wordground
from wordground.training import run


def held_out(trained):
    return wordground.load(trained.checkpoint).checkpoint.trials[0].items


def test_a_run_writes_its_files_and_beats_chance(toy_run):
    metrics, config = toy_run.metrics, yaml.safe_load((toy_run.out / "config.yaml").read_bytes())
    assert (metrics["items"], metrics["problems"], config["seed"]) == ({"train": 18, "test": 6}, [], 0)
    assert metrics["figures"]["word_f1"] > 0.9 > metrics["figures"]["word_f1_chance"]
    assert metrics["figures"]["retrieval"] > 2 * metrics["figures"]["retrieval_chance"]
    assert type(torch.load(toy_run.checkpoint, weights_only=True)) is dict
    (log,) = toy_run.out.rglob("metrics.csv")
    assert "test/word_f1" in next(csv.reader(log.read_text().splitlines()))


def test_by_default_a_run_has_a_new_folder_and_ends_with_a_command_that_works(toys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli(*training(toys, "null", "data.test_fraction=0"))
    (folder,) = (tmp_path / "checkpoints").iterdir()
    assert (status, list(tmp_path.iterdir())) == (0, [folder.parent])
    assert (Run(folder).metrics["items"], Run(folder).metrics["figures"]) == ({"train": 24, "test": 0}, {})
    assert answers(*next(line for line in out.splitlines() if line.startswith("  wordground ")).split()[1:])
    assert "data=folder" in refusal("evaluate", Run(folder).checkpoint)


def test_a_run_is_never_overwritten(toys, toy_run):
    before = toy_run.checkpoint.read_bytes()
    assert "resume=true" in refusal(*training(toys, toy_run.out))
    assert "seed=0, not 1" in refusal(*training(toys, toy_run.out, "resume=true", "seed=1"))
    assert toy_run.checkpoint.read_bytes() == before


def test_a_folder_taken_by_another_run_meanwhile_is_left_alone(toys, toy_run, tmp_path, monkeypatch):
    data_of = run.data_of
    monkeypatch.setattr(run, "data_of", lambda *given: shutil.copytree(toy_run.out, tmp_path / "o") and data_of(*given))
    assert "already exists" in refusal(*training(toys, tmp_path / "o", "seed=1"))
    assert (tmp_path / "o" / "config.yaml").read_bytes() == (toy_run.out / "config.yaml").read_bytes()


def test_the_same_seed_gives_the_same_model_and_nothing_held_out_is_fitted(toy_run, own_toys, toy_scene, tmp_path):
    again = train(own_toys, tmp_path / "again")
    assert again.metrics == toy_run.metrics

    hidden = held_out(toy_run)
    for item in hidden:
        save(own_toys / item / "1.png", ("green", "stick"), ("red", "stick"))
    with (own_toys / "descriptions.csv").open("a") as file:
        file.writelines(f"{item},a mauve zebra\n" for item in hidden)
    write_rows(own_toys / "labels.csv", [("item", "word", "true"), (hidden[0], "striped", "true")])
    changed = train(own_toys, tmp_path / "changed")
    assert changed.metrics["figures"] != toy_run.metrics["figures"]
    models = [wordground.load(one.checkpoint) for one in (toy_run, again, changed)]
    first, *others = (model.grounder.word_probabilities(*model.see([toy_scene])) for model in models)
    torch.testing.assert_close(others, [first, first], rtol=0, atol=0, equal_nan=True)


def test_the_key_is_scored_but_never_learned_from(rendered, rendered_run, tmp_path):
    keyless = shutil.copytree(rendered, tmp_path / "scenes", ignore=shutil.ignore_patterns("key.jsonl"))
    blind = train(keyless, tmp_path / "run")
    assert "target" in rendered_run.metrics["figures"].keys() - blind.metrics["figures"].keys()
    assert answers("find", blind.checkpoint, rendered) == answers("find", rendered_run.checkpoint, rendered)


@pytest.mark.parametrize(("fraction", "items"), [("0.25", [18, 6]), ("null", [24, 24])])
def test_evaluate_repeats_the_figures_from_another_directory(own_toys, tmp_path, monkeypatch, fraction, items):
    monkeypatch.chdir(tmp_path)
    metrics = train("toys", Path("run"), f"data.test_fraction={fraction}").metrics
    assert list(metrics["items"].values()) == items
    monkeypatch.chdir(own_toys)
    monkeypatch.setenv("WORDGROUND_CACHE", str(tmp_path / "another cache"))
    assert answers("evaluate", "../run/model.ckpt") == [metrics]


def test_evaluate_follows_moved_data_and_leaves_out_what_was_trained_on(toy_run, own_toys):
    assert answers("evaluate", toy_run.checkpoint, f"data.root={own_toys}") == [toy_run.metrics]
    (other,) = answers("evaluate", toy_run.checkpoint, "data=folder", f"data.root={own_toys}")
    assert (other["items"], other["figures"]) == (toy_run.metrics["items"], toy_run.metrics["figures"])


def test_a_corrupt_picture_is_skipped_and_listed(own_toys, tmp_path):
    corrupt = own_toys / "red_ball_0" / "1.png"
    corrupt.write_bytes(corrupt.read_bytes()[:100])
    status, _, err = cli(*training(own_toys, tmp_path / "run"))
    assert status == 0
    assert "red_ball_0/1.png: skipped" in err
    assert [one["file"] for one in Run(tmp_path / "run").metrics["problems"]] == [str(corrupt)]


def test_a_correction_outranks_the_descriptions(own_toys, toy_scene, tmp_path):
    rows = [(f"red_{shape}_{copy}", "red", "false") for shape in ("ball", "stick") for copy in range(3)]
    rows += [(item, "crimson", "true") for item, *_ in rows]
    write_rows(own_toys / "labels.csv", [("item", "word", "true"), *rows])
    words = wordground.load(train(own_toys, tmp_path / "run").checkpoint).describe(toy_scene)[0].words
    assert words.keys() == {"crimson", "ball"}


def test_five_objects_described_once_under_awkward_paths_and_without_depth(toy_scene, tmp_path):
    root = tmp_path / "my things, café (1) ${x}=2"
    things = [("red", "ball"), ("red", "stick"), ("blue", "ball"), ("blue", "stick"), ("green", "ball")]
    for number, thing in enumerate(things):
        save(root / f"{number:03}" / "IMG 1.JPG", thing, depth=False)
    write_rows(root / "descriptions.csv", [("item", "text"), *enumerate(" ".join(thing).upper() for thing in things)])
    before = sorted(root.rglob("*"))
    trained = train(root, tmp_path / "2024_01, año [1]", "data.test_fraction=null")
    assert (trained.metrics["items"]["train"], sorted(root.rglob("*"))) == (5, before)
    red, _, blue = answers("describe", trained.checkpoint, toy_scene, "--words", "red")  # which has depth
    assert red["words"]["red"] > 0.5 > blue["words"]["red"]


def test_the_pretrained_backbone_sees_shape_without_depth(tmp_path):
    root = write_toys(tmp_path / "toys", copies=1, depth=False)
    for second_view in root.glob("*/2.png"):
        second_view.unlink()
    answers(
        "train", "data=folder", f"data.root={root}", f"out={tmp_path / 'run'}", "data.test_fraction=0", "logger=csv"
    )
    stick = save(tmp_path / "new.png", ("green", "stick"), depth=False)
    (line,) = answers("describe", tmp_path / "run" / "model.ckpt", stick, "--words", "stick,ball")
    assert line["words"]["stick"] > 0.5 > line["words"]["ball"]


def test_kernel_features_learn_from_the_real_rgbd_objects(shared_data, tmp_path):
    settings = ["data=uw_rgbd", f"data.root={shared_data / 'uw'}", "features=kernel", f"out={tmp_path}", "logger=csv"]
    status, _, err = cli("train", *settings)
    assert (status, sum(Run(tmp_path).metrics["items"].values())) == (0, 13)
    assert "287 described objects have no pictures" in err


@pytest.mark.parametrize(("language", "red"), [("es", "rojas"), ("hi", "लाल")])
def test_real_descriptions_in_other_languages(shared_data, tmp_path, language, red):
    root = shared_data / "umbc"
    answers("train", "data=umbc", f"data.root={root}", f"data.language={language}", f"out={tmp_path}", *QUICK)
    model = wordground.load(tmp_path / "model.ckpt")
    pictures = (min(root.glob(f"*/{kind}/*/*.png")) for kind in ("tomato", "cucumber"))
    tomato, cucumber = (model.describe(picture, [red])[0].words[red] for picture in pictures)
    assert tomato > cucumber


def test_generated_scenes_are_the_default_and_are_rendered_once(tmp_path, empty_cache):
    (metrics,) = answers("train", "data.scenes=10", f"out={tmp_path / 'run'}", *QUICK)
    dates = {file: file.stat().st_mtime_ns for file in empty_cache.rglob("*.png")}
    assert (metrics["items"], len(dates)) == ({"train": 7, "test": 3}, 30)
    assert answers("evaluate", tmp_path / "run" / "model.ckpt") == [metrics]
    assert {file: file.stat().st_mtime_ns for file in empty_cache.rglob("*.png")} == dates


def test_clevrs_own_scenes_are_restaged_and_again_when_edited(shared_data, tmp_path):
    scenes = json.loads((shared_data / "clevr/scenes/CLEVR_val_scenes.json").read_bytes())["scenes"]
    for count in (3, 4):
        (tmp_path / "scenes.json").write_text(json.dumps({"scenes": scenes[:count]}))
        (metrics,) = answers("train", f"data.root={tmp_path / 'scenes.json'}", f"out={tmp_path / str(count)}", *QUICK)
        assert sum(metrics["items"].values()) == count


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data.root=nowhere", "nowhere: there is no such folder"),
        ("data.root=null", "Add data.root="),
        ("data.root=", "needs a path"),
        ("data=clevr", "Add data=folder"),
        ("data=coco", "Choose one of clevr, folder"),
        ("data.test_fraction=25", "data.test_fraction must be"),
        ("data.language=español", "--show"),
        ("data.language=klingon", "'klingon' is not a language"),
        ("model.epoch=3", "model.epoch"),
        ("model.epochs=many", "model.epochs=many"),
        ("+model.depth=3", "model.depth is not a setting"),
        ("gsem", "name=value"),
        ("seed=-1", "seed=-1"),
        ("resume=no", "resume=no"),
        ("~seed", "seed is missing"),
        ("features.descriptors=palette", "features.descriptors=palette"),
        ("features.descriptors=[smell]", "smell is not one of"),
        ("features.descriptors=[]", "both empty"),
        ("logger.mode=loud", "logger.mode"),
        ("trainer.accelerator=abacus", "abacus"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_written(toys, tmp_path, setting, message):
    assert message in refusal(*training(toys, tmp_path / "run", setting))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "descriptions.csv: no row names the columns"),
        ("item,text\n", "descriptions.csv: there are no descriptions"),
        ("item,text\nstapler,red\n", "no item has both a description and a picture"),
        ("item,text\nred_ball_0,this is it\nred_ball_1,a thing\n", "no word to learn"),
    ],
)
def test_descriptions_that_teach_nothing_are_refused(own_toys, tmp_path, text, message):
    (own_toys / "descriptions.csv").write_text(text)
    assert message in refusal(*training(own_toys, tmp_path / "run"))


def test_a_folder_that_cannot_be_made_is_refused(toys, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in refusal(*training(toys, tmp_path / "file" / "run"))
