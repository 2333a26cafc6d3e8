"""What a trained model does afterwards: it is saved, taught and asked what to describe next."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import wordground
from groundcore.errors import WordgroundError
from groundcore.vision.features import Recipe
from wordground.checkpoint import Checkpoint
from wordground.teaching import Teaching


@pytest.fixture
def model(model):
    return wordground.Model(Checkpoint(model, Recipe(()), ["en"], {"model": {"name": "made up"}}, []))


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        model.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.ckpt")
        return wordground.load(path)

    return reload


def names(model, percept, row=0, language=None):
    return set(model.describe(percept, language=language)[row].words)


def test_a_new_word_names_the_new_kind_and_nothing_else_changes(world, model):
    taught = model.teach(world.see("red stapler"), "a red stapler")
    assert names(taught, world.see("red stapler")) == {"red", "stapler"}
    assert {"stapler"} <= names(taught, world.see("blue stapler")) <= {"blue", "stapler"}
    assert names(taught, world.see("blue cup")) == {"blue", "cup"}
    assert names(taught, world.see("green fork")) == names(model, world.see("red stapler")) == set()


@pytest.mark.parametrize(("text", "word", "language"), [("this is a dax", "dax", "en"), ("una taza", "taza", "es")])
def test_a_new_word_covers_a_kind_that_had_a_name(world, model, text, word, language):
    taught = model.teach(world.see("red cup"), text, language=language)
    assert word in names(taught, world.see("blue cup"), language=language)
    assert word not in names(taught, world.see("red pan"), language=language)
    assert {"blue", "cup"} <= names(taught, world.see("blue cup"))


def test_teaching_can_be_repeated_across_saves(world, model, reloaded):
    once = reloaded(model.teach(world.see("red stapler"), "a stapler"))
    twice = reloaded(once.teach(world.see("blue fork"), "a fork").teach(world.see("blue mug"), "a cup"))
    scene = world.see("blue fork", "red stapler", "blue mug", "red ball")
    matches = [twice.find(scene, text) for text in ("a fork", "staplers", "the cup")]
    assert [(match.status, match.object) for match in matches] == [("found", number) for number in (1, 2, 3)]


def test_corrections_outrank_the_model_and_the_sentence_for_that_object_alone(world, model):
    cup, corrections = world.see("red cup"), [("red", "en", False), ("pink", "en", True)]
    taught = model.teach_each([Teaching([cup], [("a red cup", "en")], corrections=corrections)])
    assert names(taught, cup) == {"pink", "cup"}
    assert names(taught, world.see("blue cup")) == {"blue", "cup"}


def test_a_later_teaching_outranks_an_earlier_one(world, model):
    cup = world.see("red cup")
    mistaken = model.teach(cup, "This is not a cup.")
    assert names(mistaken, cup) == {"red"}
    assert names(mistaken.teach(cup, "a cup"), cup) == {"red", "cup"}


@pytest.mark.parametrize(
    ("text", "pointed", "row"),
    [("a gizmo", 2, 1), ("a gizmo", None, 2), ("a blue gizmo beside the cup", None, 1)],
    ids=["pointed out", "the nameless one", "by its known words"],
)
def test_the_object_meant_in_a_scene(world, model, text, pointed, row):
    scene = world.see("red cup", "blue ball", "green stapler")
    taught = model.teach(scene, text, pointed)
    assert ["gizmo" in names(taught, scene, one) for one in range(3)] == [one == row for one in range(3)]
    assert "cup" not in names(taught, scene, row)


@pytest.mark.parametrize(
    ("text", "pointed", "message"),
    [
        ("a gizmo", None, "--object, which may be 1, 2"),
        ("a striped cup", None, "--object"),
        ("a gizmo", 7, "no object 7"),
        ("this is it", 1, "no word to teach"),
        ("not a red ball", 1, "no word to teach"),
    ],
)
def test_an_unclear_teaching_is_refused(world, model, text, pointed, message):
    with pytest.raises(WordgroundError, match=message):
        model.teach(world.see("red cup", "blue cup"), text, pointed)


def test_suggestions_put_each_new_kind_before_duplicates_and_known_kinds(world, model):
    pictures = [world.see("red cup", "red fork", "red fork"), world.see("red fork"), world.see("red stapler")]
    first, second, *rest = [(one.picture, one.object) for one in model.suggest(pictures)]
    assert first in [(0, 2), (0, 3), (1, 1)]
    assert (second, len(rest)) == ((2, 1), 3)
    assert model.teach(world.see("red fork"), "a fork").suggest(pictures)[0].picture == 2


def test_a_picture_without_objects(world, model):
    empty = replace(world.see("red cup"), ids=torch.empty(0), blocks={})
    assert model.grounder.word_probabilities(empty).shape == (0, len(model.words()))
    assert model.suggest([empty]) == model.suggest([]) == []
    with pytest.raises(WordgroundError, match="no object can be seen"):
        model.teach(empty, "a cup")


def test_a_reloaded_model_answers_alike_and_leaves_random_state_alone(world, model, reloaded):
    scene, random_state = world.see("red cup", "green stapler"), torch.get_rng_state()
    taught = model.teach(scene, "my green stapler", 2)
    assert reloaded(taught).describe(scene) == taught.describe(scene)
    reloaded(model).suggest([scene])
    assert torch.equal(torch.get_rng_state(), random_state)


def test_answering_imports_nothing_that_only_training_needs():
    script = "import sys, gsem.state, bayes.state; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"lightning", "torch_geometric", "gensim"} & set(modules)
