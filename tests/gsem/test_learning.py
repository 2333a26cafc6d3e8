import random

import pytest
import torch

from datamodules.uw_rgbd import UwData
from groundcore.corpus.examples import Correction
from groundcore.errors import WordgroundError
from groundcore.vision.features import Recipe
from gsem.baselines import LogisticLearner, PerCategoryLearner
from gsem.labels import labels_of
from gsem.negatives import dissimilar, paragraph_vectors
from gsem.training import GsemLearner
from tests.gsem.made_up import COLOURS, KINDS, World, catalogue, find, names, train
from wordground.training.settings import prepare, read_settings

SWITCHES = ["denoise", "colour_apart", "kind_codes", "share_within_kinds"]


def test_new_objects_get_their_own_words(world, model):
    for (shown,), _ in catalogue():
        assert names(model, world.see(shown)) == set(shown.split())


def test_an_object_unlike_any_seen_gets_no_word(world, model):
    assert names(model, world.see("red stapler")) == set()


@pytest.mark.parametrize(
    ("text", "status", "best"),
    [
        ("the red cup", "found", 0),
        ("the cup", "ambiguous", None),
        ("the green cup", "none", None),
        ("the shiny ball", "unsure", 2),
        ("the ball behind the red cup", "none", None),
        ("the cup next to the ball", "found", 1),
        ("the one that is not a ball", "ambiguous", None),
    ],
)
def test_find_never_passes_off_a_guess(world, model, text, status, best):
    choice = find(model, world.see("red cup", "blue cup", "green ball"), text)
    # The baselines' probabilities are too soft to be sure of more than the likeliest.
    assert choice.status == status or (choice.status == "unsure" and not hasattr(model, "encoder"))
    assert best is None or choice.fits.argmax() == best


@pytest.mark.parametrize("silenced", [None, "separability_weight", "kl_weight"])
def test_every_parameter_and_every_term_takes_part_in_training(silenced):
    training_set = World().training_set(catalogue())
    usual = train(training_set, hidden=16)
    other = train(training_set, hidden=16, **({silenced: 0} if silenced else {"epochs": 0}))
    for (name, one), two in zip(usual.encoder.named_parameters(), other.encoder.parameters(), strict=True):
        assert not torch.equal(one, two), name
    assert not torch.equal(usual.heads.weights, other.heads.weights)


def test_the_heads_learn_from_a_random_start():
    world = World()
    before, after = (
        train(world.training_set(catalogue()), start="random", epochs=n, hidden=64, encoder_learning_rate=1e-3)
        for n in (0, 10)
    )
    assert [names(model, world.see("red cup")) == {"red", "cup"} for model in (before, after)] == [False, True]


def test_the_sentences_of_a_scene_are_not_called_noise():
    world, rng, objects = World(), random.Random(0), [shown for (shown,), _ in catalogue()]
    scenes = [rng.sample(objects, 6) for _ in range(20)]
    assert (
        GsemLearner(world.training_set([(scene, [f"a {one}" for one in scene] * 2) for scene in scenes])).notes() == []
    )


def test_a_word_is_learned_by_its_share_or_by_any_mention():
    training_set = World().training_set([(["red cup"], ["a cup"] * 39 + ["a ball"]), (["red ball"], ["a ball"])])
    for rule, expected in (("share", 1 / 40), ("mention", 1)):
        labels = labels_of(training_set, rule, denoise=False)
        assert labels.shares[0, labels.vocabulary.number("ball", "en")] == pytest.approx(expected)


def test_descriptions_without_words_are_refused():
    with pytest.raises(WordgroundError, match=r"no word to learn\. Say what each object is, or looks like"):
        GsemLearner(World().training_set([(["red cup"], ["this is it"])]))


def test_an_item_is_no_negative_for_a_language_that_it_lacks():
    items, world = catalogue(), World()
    for (shown,), texts in items[::3]:
        texts.append(("una taza" if "cup" in shown else "un juguete", "es"))
    assert "taza" in names(train(world.training_set(items)), world.see("blue cup"))


def test_corrections_outrank_descriptions():
    world = World()
    corrections = [Correction(item, word, word == "mug") for item in "012" for word in ("cup", "mug")]
    assert names(train(world.training_set(catalogue(), corrections=corrections)), world.see("red cup")) == {
        "red",
        "mug",
    }


@pytest.mark.parametrize("shown", [["red cup"], ["red cup", "blue cup", "red ball", "green book", "blue pan"]])
def test_a_few_objects_described_once_get_their_own_words_back(shown):
    world = World()
    model = train(world.training_set([([one], [f"a {one}"]) for one in shown], views=1))
    assert [names(model, world.see(one)) for one in shown] == [set(one.split()) for one in shown]


def test_a_word_that_cannot_be_seen_is_not_said_of_everything():
    world = World()
    items = [(shown, [texts[0] + " heavy" * (copy == 0)]) for shown, texts in catalogue() for copy in range(5)]
    model = train(world.training_set(items))
    assert sum("heavy" in names(model, world.see(*shown)) for shown, _ in catalogue()) <= 3


def test_words_said_of_scenes_find_their_objects():
    world, rng, objects = World(), random.Random(0), [shown for (shown,), _ in catalogue()]
    scenes = [rng.sample(objects, 3) for _ in range(100)]
    model = train(world.training_set([(scene, [f"the {scene[0]} beside the {scene[1]}"]) for scene in scenes], views=1))
    assert [names(model, world.see(one)) for one in objects] == [set(one.split()) for one in objects]


@pytest.mark.parametrize("rank", [30, 256])
def test_many_more_kinds_than_latent_dimensions(rank):
    world, objects = World(forms=256), [f"{COLOURS[n % 3]} kind{n}" for n in range(150)]
    axes = torch.randn(rank, 256, generator=world.generator) / rank**0.5
    world.centres = {f"kind{n}": torch.randn(rank, generator=world.generator) @ axes for n in range(150)}
    items = [([f"{colour} kind{n}"], [f"{colour} {n}"]) for n in range(150) for colour in COLOURS]
    model = train(world.training_set(items))
    right = [names(model, world.see(one)) == set(one.replace("kind", "").split()) for one in objects]
    assert sum(right) >= 145


def test_stray_descriptions_are_not_learned():
    world, rng = World(), random.Random(0)
    texts = [texts[0] for _, texts in catalogue()]
    items = [
        (shown, [own[0] if rng.random() > 0.3 else rng.choice(texts) for _ in range(150)]) for shown, own in catalogue()
    ]
    model = train(world.training_set(items))
    assert all(names(model, world.see(f"red {kind}")) == {"red", kind} for kind in KINDS)


@pytest.mark.parametrize(
    "overrides",
    [
        *([f"model.{switch}=false"] for switch in SWITCHES),
        ["model.separability_weight=0"],
        ["model.negatives=dissimilar"],
        ["model=logistic", "model.negatives=dissimilar"],
        ["experiment=gsem_paper", "model.epochs=10"],
    ],
    ids=" ".join,
)
def test_each_variant_learns(overrides):
    world, new_learner = World(), prepare("model", read_settings(["model.epochs=1", *overrides])["model"])
    model = train(world.training_set(catalogue()), new_learner)
    assert all(kind in names(model, world.see(f"red {kind}")) for kind in KINDS)
    assert "cup" not in names(model, world.see("blue shoe"))


@pytest.mark.parametrize("name", ["gsem", "logistic", "per_category"])
def test_the_configs_hold_the_classes_own_defaults(name):
    training_set = World().training_set(catalogue())
    configured = prepare("model", read_settings([f"model={name}"])["model"])
    first, second = (train(training_set, one).heads for one in (configured, configured.func))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_per_category_words_read_only_their_category():
    training_set = World().training_set(catalogue())
    for learner_class, apart in ((PerCategoryLearner, True), (LogisticLearner, False)):
        model = train(training_set, learner_class)
        on_form = model.heads.weights[model.gallery.standardiser.colours :, model.vocabulary.number("red", "en")]
        assert bool((on_form == 0).all()) == apart


def test_dissimilar_negatives_are_repeatable_and_spare_the_like():
    texts = ["a soft ripe sweet fruit", "a hard wooden toy block"]
    training_set = World().training_set([(["red cup"], [texts[n >= 4]] * 20) for n in range(10)])
    vectors = paragraph_vectors(training_set, seed=3)
    assert torch.equal(vectors, paragraph_vectors(training_set, seed=3))
    assert dissimilar(vectors, torch.arange(10)[:, None] < 1)[:, 0].tolist() == [False] * 4 + [True] * 6


def test_the_paper_learns_real_objects_from_kernel_features(shared_data):
    settings = read_settings(["experiment=gsem_paper", "model.epochs=5"])
    data = UwData(str(shared_data / "uw"), recipe=Recipe.choose(settings["features"]["descriptors"]))
    data.setup()
    model = train(data.training_set(sorted(data.seen)), prepare("model", settings["model"]))
    assert model.encoder.dimensions[:3] == (703, 500, 50)
    said = {item: names(model, views[0][1]) for item, views in data.seen.items()}
    assert "bowl" in said["bowl/bowl_1"] - said["cell_phone/cell_phone_1"]
