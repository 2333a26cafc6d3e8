"""The resolver on rows of blocks, with a model that is told the truth."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from groundcore.interfaces import Opinion
from groundcore.parsing.parser import get_parser
from groundcore.prior.combination import Judge
from groundcore.reference.expression import Looks, Mention, Ranked, Word
from groundcore.reference.interpretation import interpret_requests
from groundcore.reference.resolve import Resolver
from groundcore.reference.scene import Scene
from groundcore.reference.status import answer
from groundcore.reference.worlds import Worlds
from groundcore.vision.features import Percept
from groundcore.vision.rig import Rig

WORDS = ["red", "blue", "cup", "cups", "box", "boxes"]


class Told:
    gallery = None

    def __init__(self, probabilities):
        self.probabilities = torch.tensor(probabilities)

    def describing(self, word, language):
        return WORDS.index(word) if word in WORDS else None

    def word_opinions(self, percept):
        return Opinion(self.probabilities, torch.full_like(self.probabilities, 1000))

    def relation_opinion(self, percept, words, language):
        return None


def scene_of(*things, rig=None, probabilities=None):
    """Each thing is its words, then x, y, z and its side in centimetres. It is seen as a cube's surface."""
    surface = torch.rand(3, 384, generator=torch.Generator().manual_seed(0))
    surface[torch.arange(384) % 3, torch.arange(384)] = (torch.arange(384) // 3 % 2).float()
    centred = surface - torch.tensor([[0.5], [0.5], [0]])
    clouds = torch.stack([(centred * side + torch.tensor([[x], [y + 80], [z]])) / 100 for _, x, y, z, side in things])
    count = len(things)
    places = torch.zeros(count, 4).long(), torch.zeros(count, 3), clouds, clouds[:, :2], torch.zeros(count, 13)
    percept = Percept(torch.arange(1, count + 1), *places, {}, rig=rig or Rig())
    truths = [[0.999 if word[:3] in words else 0.001 for word in WORDS] for words, *_ in things]
    return Scene(Judge(percept, "en", None, Told(probabilities or truths)))


def parse(text, language):
    return interpret_requests([text], language)[0]


def ask(scene, text, **options):
    result = answer(parse(text, "en"), scene, **options)
    return result.status, sorted(result.objects)


TABLE = [
    ("red cup", -30, 0, 0, 6),
    ("blue cup", -15, 0, 0, 9),
    ("red box", 5, 0, 0, 14),
    ("blue box", 5, 0, 14, 8),
    ("blue cup", 30, -20, 0, 5),
]


@pytest.mark.parametrize(
    ("text", "status", "objects"),
    [
        ("the blue cup", "ambiguous", [1, 4]),
        ("both blue cups", "found", [1, 4]),
        ("both red cups", "none", []),
        ("all the cups", "found", [0, 1, 4]),
        ("the two biggest cups", "found", [0, 1]),
        ("the second cup from the left", "found", [1]),
        ("the fourth cup from the left", "none", []),
        ("the smallest thing", "found", [4]),
        ("the big box", "found", [2]),
        ("the cup bigger than the red cup", "found", [1]),
        ("the cup nearest to me", "found", [4]),
        ("the cup furthest from the red cup", "found", [4]),
        ("the cup between the red cup and the red box", "found", [1]),
        ("the box on the other box", "found", [3]),
        ("the red box on the blue box", "none", []),
        ("the box with a box on top", "found", [2]),
        ("the bottom of the stack", "found", [2]),
        ("the cup left of the cup left of the red box", "found", [0]),
        ("everything except the cups", "found", [2, 3]),
        ("the red cup and the red box", "found", [0, 2]),
        ("a cup, but not a blue one", "found", [0]),
        ("don't touch the red cup", "none", []),
        ("the red cup, unless it is wet", "unsure", [0]),
        ("my red cup", "found", [0]),
        ("Priya's red cup", "unsure", [0]),
        ("the red cup on the table", "found", [0]),
        ("the red cup in the fridge", "unsure", [0]),
        ("the red cup is on the left", "unsure", [0]),
    ],
)
def test_a_request_about_a_known_table(text, status, objects):
    assert ask(scene_of(*TABLE), text) == (status, objects)


@pytest.mark.parametrize(("text", "meant"), [("on your left", 4), ("on my left", 0), ("nearest to me", 4)])
def test_left_is_from_where_each_person_stands(text, meant):
    assert ask(scene_of(*TABLE, rig=Rig(listener="opposite")), f"the cup {text}") == ("found", [meant])


def test_the_destination_is_given_apart():
    result = answer(parse("put the red cup on the blue box", "en"), scene_of(*TABLE))
    assert (result.status, result.objects, result.destination) == ("found", [0], 3)


def test_with_nothing_to_go_on_the_objects_are_equally_likely():
    result = answer(parse("xyzzy plugh", "en"), scene_of(*TABLE))
    assert (result.status, result.unknown_words) == ("unsure", ["xyzzy", "plugh"])
    assert result.fits.tolist() == pytest.approx([0.2] * 5)


def test_many_words_that_are_each_probably_true_do_not_add_up_to_nothing():
    scene = scene_of(*TABLE[:2], probabilities=[[0.5, 0.5, 0.5, 0, 0.5, 0], [0.0] * 6])
    assert ask(scene, "the red blue cup box")[1] == [0]


def test_a_lower_risk_needs_more_confidence():
    scene = scene_of(*TABLE[:2], probabilities=[[0, 0, 0.95, 0, 0, 0.0], [0, 0, 0.6, 0, 0, 0]])
    assert [ask(scene, "the cup", risk=risk)[0] for risk in (0.1, 0.005)] == ["found", "unsure"]


def test_draws_have_the_probabilities_asked_for():
    probabilities = np.array([0.02, 0.3, 0.5, 0.9])
    likeness = np.full((4, 4), 0.6) + 0.4 * np.eye(4)
    assert Worlds(4, Rig(), likeness).true("cup", probabilities, looks=True).mean(0) == pytest.approx(
        probabilities, abs=0.025
    )


def test_an_ordinal_among_doubtful_objects_matches_enumeration(monkeypatch):
    monkeypatch.setattr(Worlds.true, "__defaults__", (False, 0.0))  # independent truths, which can be enumerated
    chances = [0.7, 0.4, 0.9, 0.5]
    scene = scene_of(*(("", 20 * n, 0, 0, 5) for n in range(4)), probabilities=[[0, 0, p, 0, 0, 0] for p in chances])
    expected = np.zeros(4)
    for truths in product([False, True], repeat=4):
        if len(cups := np.flatnonzero(truths)) > 1:
            expected[cups[1]] += np.prod(np.where(truths, chances, 1 - np.array(chances)))
    second = Mention((Looks((Word("cup"),)), Ranked("left", place=2)))
    members, fits = Resolver(scene.judge, scene.relations, scene.worlds, None).denote(second)
    assert members.mean(0) == pytest.approx(expected, abs=0.03)
    assert fits.mean(0) == pytest.approx(expected, abs=0.03)


def test_the_upright_box_is_that_of_a_turned_slab():
    scene, turn = scene_of(("red box", 0, -80, 0, 10)), np.radians(30)
    rotation = torch.tensor([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]]).float()
    clouds = scene.judge.percept.clouds
    clouds[0] = rotation @ (clouds[0] * torch.tensor([[2], [1], [0.5]]))
    (size,), (yaw,) = scene.judge.layout.boxes
    assert [*size, yaw] == pytest.approx([0.2, 0.1, 0.05, turn], abs=0.005)


@pytest.mark.parametrize("language", ["en", "es", "hi", "zh"])
@given(data=st.data())
def test_any_jumble_of_words_gets_a_coherent_answer(language, data):
    vocabulary = sorted(get_parser().known_words[language])[::7]
    words = st.sampled_from(vocabulary) | st.sampled_from(
        ["the cup", "red", "cups", ",", ".", "dax", "on", "left", "not"]
    )
    interpretation = parse(" ".join(data.draw(st.lists(words, max_size=14))), language)
    result = answer(interpretation, scene_of(*TABLE[: data.draw(st.integers(1, 5))]))
    assert sum(interpretation.readings.values()) == pytest.approx(1)
    assert 0 <= result.confidence <= 1
    assert ((result.fits >= 0) & (result.fits <= 1 + 1e-6)).all()
    assert bool(result.objects) == (result.status != "none")
    assert (result.reason is None) == (result.status == "found")
