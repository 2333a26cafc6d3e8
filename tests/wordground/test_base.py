"""The prior with no training, and what goes with it: the rig, `download`, and scoring a user's own requests."""

import json
import shutil

import numpy as np
import pytest
import torch
from drawing import CAMERA, draw, save
from PIL import Image
from running import answers, cli, refusal, train
from safetensors.torch import load_file

import wordground
from groundcore.parsing.encoder import ENCODER
from groundcore.prior.everyday import everyday
from groundcore.prior.siglip import SHIPPED, SIGLIP2, Siglip
from groundcore.vision.objects import cut_out

THINGS = [("red", "ball"), ("blue", "stick"), ("blue", "ball")]


@pytest.fixture(scope="module")
def base():
    return wordground.load("base")


@pytest.fixture(scope="module")
def table(base, shared_data):
    """A biscuit tin, two mugs and a tub, from left to right."""
    return next(base.see(shared_data / "tables/open/learn39/view.png"))


def test_pooling_the_whole_picture_is_the_network_run_plainly(monkeypatch):
    monkeypatch.setattr("groundcore.prior.siglip.SURROUNDINGS", 1.0)
    (cutout,) = cut_out(wordground.View(draw(("red", "ball"), seed=77)[0]))  # seen nowhere else, so not remembered
    pixels = torch.tensor(np.asarray(cutout.in_square()[0].resize((224, 224), Image.Resampling.BICUBIC))) / 127.5 - 1
    tokens = SIGLIP2.load_tokenizer()(["a photo of a ball."], padding="max_length", max_length=64, return_tensors="pt")
    with torch.no_grad():
        plain = SIGLIP2.load()(input_ids=tokens["input_ids"], pixel_values=pixels.permute(2, 0, 1)[None])
    assert float(Siglip().objects([cutout]) @ plain.image_embeds.T) > 0.999
    assert float(Siglip().phrases(["Ball"]) @ plain.text_embeds.T) > 0.999


def test_phrases_are_cut_into_the_same_tokens_as_transformers_gives():
    texts = ["a photo of a ball.", "la taza más grande", "लाल  कप ☕", "priya's 2nd_tin\t", "", "word " * 80]
    theirs = SIGLIP2.load_tokenizer()(texts, padding="max_length", truncation=True, max_length=64)
    assert Siglip().tokens(texts).tolist() == theirs["input_ids"]


def test_the_shipped_embeddings_are_the_networks_own_and_cover_the_kinds():
    shipped = load_file(SHIPPED)
    assert shipped.keys() >= set(everyday().distractors)
    sample = sorted(shipped)[::100]
    assert (Siglip()._embed(sample) * Siglip().phrases(sample)).sum(1).min() > 0.999


def test_real_things_get_everyday_names_in_each_language(base, table):
    tin, mug, *_ = base.describe(table)
    assert {"brown", "tin"} <= tin.words.keys()
    assert {"marrón", "lata"} <= base.describe(table, language="es")[0].words.keys()
    words = base.describe(table, ["mug", "hammer", "dax"])[mug.object - 1].words
    assert words["mug"] > 0.5 > max(words["hammer"], words["dax"])


@pytest.mark.parametrize(
    ("language", "text", "status", "unknown"),
    [
        ("en", "the stapler", "none", []),
        ("en", "my keys", "none", ["my"]),
        ("en", "the dax", "unsure", ["dax"]),
        ("en", "Priya's tin", "unsure", ["priya's"]),
        ("en", "the expensive one", "unsure", ["expensive"]),
        ("en", "the shiny tin", "unsure", []),
        ("en", "the heaviest tin", "unsure", ["heaviest"]),
        ("de", "nicht die Keksdose", "none", []),
    ],
)
def test_what_cannot_be_seen_is_not_found(base, table, language, text, status, unknown):
    match = base.find(table, text, language)
    assert (match.status, match.unknown_words) == (status, unknown)
    assert (match.question is None) == (status != "unsure")


def test_a_word_outside_the_glossary_is_scored_as_open_text(base, table):
    match = base.find(table, "die Keksdose", "de")
    assert (match.object, match.unknown_words) == (1, [])


def test_a_match_has_its_pixels_its_points_and_its_size(base, toy_scene):
    _, depth, mask = draw(*THINGS)
    for _ in range(2):  # the second comes from the cache
        match = base.find(toy_scene, "the rightmost thing")
        assert np.array_equal(match.mask, mask == 3)
        assert match.points[:, 2] == pytest.approx(depth[mask == 3] / 1000)
        assert match.points.mean(0) == pytest.approx(match.centroid, abs=1e-3)
    flat = base.find(wordground.View(draw(*THINGS)[0], mask=mask), "the rightmost thing")
    assert (flat.object, flat.points, flat.size, flat.yaw) == (3, None, None, None)


def test_the_rig_comes_from_camera_json_or_from_the_mapping(base, tmp_path):
    picture = save(tmp_path / "scene.png", *THINGS)
    assert base.find(picture, "the thing furthest to your left").object == 1
    (tmp_path / "camera.json").write_text(json.dumps({**CAMERA, "listener": "opposite", "model": "D435"}))
    rgb, _, mask = draw(*THINGS)
    for source in (picture, wordground.View(rgb, camera={"listener": "opposite"}, mask=mask)):
        assert base.find(source, "the thing furthest to your left").object == 3
    for settings, message in [({"listner": "opposite"}, "Write 'listener'"), ({"speaker": "left"}, '"opposite"')]:
        (tmp_path / "camera.json").write_text(json.dumps(CAMERA | settings))
        assert message in refusal("find", "base", picture, "a ball")


def test_base_is_taught_names_and_corrections(base, table, tmp_path):
    tin, _, _, tub = table.ids.tolist()
    taught = base.teach(table, "a dax", tub).teach(table, "Priya's tin").teach(table, "This is not a tub.", tub)
    taught.save(tmp_path / "taught.ckpt")
    model = wordground.load(tmp_path / "taught.ckpt")
    assert [model.find(table, text).objects for text in ("the dax", "Priya's tin")] == [[tub], [tin]]
    assert model.find(table, "Priya's mug").status != "found"
    assert model.describe(table, "tub")[-1].words["tub"] < 0.5


def test_a_trained_model_is_taught_whose_a_thing_is(toy_run, toy_scene):
    model = wordground.load(toy_run.checkpoint)
    assert model.find(toy_scene, "my ball").status == "unsure"
    match = model.teach(toy_scene, "my ball", object=3).find(toy_scene, "my ball")
    assert (match.status, match.object) == ("found", 3)


def test_a_file_called_base_is_dot_slash_base(toy_run, toy_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(toy_run.checkpoint, "base")
    assert [repr(wordground.load(name)).split(",")[0] for name in ("base", "./base")] == ["Model(base", "Model(gsem"]
    assert "--requests" in refusal("evaluate", "base")
    assert "risk must be" in refusal("find", "base", toy_scene, "a ball", "--risk", 5)


@pytest.mark.parametrize(("prior", "networks"), [("siglip2", 4), ("none", 3)])
def test_training_keeps_the_prior_and_download_fetches_what_is_needed(toys, toy_scene, tmp_path, prior, networks):
    run = train(toys, tmp_path, "features.backbones=[facebook/dinov2-small]", f"prior={prior}", "model=logistic")
    assert len(answers("download", run.checkpoint)) == networks
    words = answers("describe", run.checkpoint, toy_scene, "--words", "red,hammer")[0]["words"]
    assert words["red"] > 0.5
    assert (words["hammer"] is None) == (prior == "none")


def test_download_always_fetches_the_parser_encoder(toy_run):
    assert [line["name"] for line in answers("download", toy_run.checkpoint)] == [ENCODER.name]


@pytest.fixture
def write_requests(tmp_path):
    save(tmp_path / "scene" / "view.png", *THINGS)
    save(tmp_path / "scene" / "sketch.png", depth=False)  # which comes first, but has no depth

    def write(*lines):
        (tmp_path / "requests.jsonl").write_text("\n".join(json.dumps({"item": "scene", **line}) for line in lines))
        return tmp_path

    return write


def test_evaluate_scores_a_users_own_requests_by_kind(toy_run, write_requests):
    red, stick, blue = [24, 24], [72, 24], [120, 24]
    folder = write_requests(
        {"text": "the red ball", "at": [red], "kind": "name"},
        {"text": "the blue stick", "at": [blue], "kind": "name"},  # so that the answer is wrong
        {"text": "both balls", "at": [red, blue], "kind": "plural"},
        {"text": "a blue thing", "at": [stick, blue], "any": True},
        {"text": "the green stick", "at": []},
    )
    (result,) = answers("evaluate", toy_run.checkpoint, "--requests", folder)
    figures = {"requests": 5, "right": 0.8, "settled": 0.8, "likeliest": 0.75, "found_wrong": 0.25, "found": 4}
    assert result["figures"] == figures
    assert result["kinds"]["name"]["right"] == 0.5
    assert [mistake["text"] for mistake in result["mistakes"]] == ["the blue stick"]
    assert "0.800" in cli("evaluate", toy_run.checkpoint, "--requests", folder).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"text": "a ball"}, "at: Field required"),
        ({"text": "a ball", "at": [24, 24]}, "at: "),
        ({"text": "a ball", "at": [[999, 2]]}, "outside the picture"),
        ({"text": "a ball", "at": [], "item": "other"}, "has no pictures"),
        ({"text": "?", "at": []}, "has no words"),
    ],
)
def test_a_bad_request_is_refused_by_its_line(toy_run, write_requests, line, message):
    folder = write_requests({"text": "a ball", "at": []}, line)
    error = refusal("evaluate", toy_run.checkpoint, "--requests", folder)
    assert "requests.jsonl, line 2" in error
    assert message in error
