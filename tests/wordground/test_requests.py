"""One table of requests, put to every kind of model. The scene generator says what is true."""

from collections import defaultdict
from statistics import mean

import pytest
from requesting import requests_about, scenes
from running import train

import wordground

TRAINED = {"gsem": (), "logistic": ("model=logistic",), "bayes": ("model=bayes", "model.cue=none", "model.chains=2")}
NAMED_BY_COLOUR = ("colour", "exclusion")


@pytest.fixture(scope="module")
def tables():
    return list(scenes(9))


@pytest.fixture(scope="module", params=["base", *TRAINED])
def checkpoint(request, many_scenes, tmp_path_factory):
    if request.param == "base":
        return "base"
    return train(
        many_scenes, tmp_path_factory.mktemp("run"), "data.test_fraction=0", *TRAINED[request.param]
    ).checkpoint


def test_no_kind_of_request_sends_a_robot_to_the_wrong_object(checkpoint, tables):
    model, wrong, found = wordground.load(checkpoint), defaultdict(list), defaultdict(list)
    for view, things in tables:
        (seen,) = model.see(view)
        for kind, text, allowed, answerable in requests_about(things):
            match = model.find(seen, text)
            wrong[kind].append(match.status == "found" and not set(match.objects) <= allowed)
            if answerable:
                found[kind].append(match.status == "found")
    assert len(wrong) == 14
    assert {kind: mean(own) for kind, own in wrong.items() if mean(own) > 0.05} == {}
    # With no backbone, the trained models know colours far better than kinds.
    expected = found if checkpoint == "base" else {kind: found[kind] for kind in NAMED_BY_COLOUR}
    assert {kind: mean(own) for kind, own in expected.items() if mean(own) < 0.8} == {}


@pytest.mark.parametrize("family", ["gsem", "logistic", "bayes"])
@pytest.mark.parametrize(
    ("text", "objects"),
    [("the blue one", [1]), ("can you get the orange one", [2]), ("the thing in front of the blue one", [3])],
)
def test_released_checkpoints_gain_the_parser_and_the_relations(family, text, objects, request):
    folder = request.config.rootpath / "tests/released/format-1"
    match = wordground.load(folder / f"{family}.ckpt").find(folder / "view.png", text)
    assert (match.status, match.objects) == ("found", objects)
