import re
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from datamodules.scenes.kinds import KINDS
from datamodules.scenes.relations import relations_between
from datamodules.scenes.sentences import Clause, describe, readings


@pytest.fixture(scope="module")
def sentences(scenes):
    rng = np.random.default_rng(0)
    return [describe(scene.things, rng) for scene in scenes]


def said(sentences, modality):
    return Counter(s.text[w.start : w.end].lower() for s in sentences for w in s.words if w.modality == modality)


def test_every_keyed_word_is_true_of_its_objects(scenes, sentences):
    for scene, sentence in zip(scenes, sentences, strict=True):
        for span in sentence.words:
            word, things = sentence.text[span.start : span.end].lower(), [scene.things[id - 1] for id in span.objects]
            if span.modality == "spatial":
                assert word in relations_between(*things, clearly=True)
            else:
                (thing,) = things
                assert word == {"geometry": thing.kind, "color": thing.color, "size": thing.size}[span.modality]
        for material, kind in re.findall(r"(matte|metallic) (\w+)", sentence.text):
            assert (material, kind) in {(thing.material, thing.kind) for thing in scene.things}


def test_the_target_is_named_first_and_every_noun_is_keyed(scenes, sentences):
    for scene, sentence in zip(scenes, sentences, strict=True):
        nouns = [word for word in re.findall(r"\w+", sentence.text) if word in KINDS]
        assert nouns[0] == scene.things[sentence.target - 1].kind
        assert len(nouns) == said([sentence], "geometry").total() == 2 * said([sentence], "spatial").total()


def test_sentences_are_tidy_english(sentences):
    for sentence in sentences:
        assert re.fullmatch(r"[A-Z][a-z]*(,? ([a-z]+|I))+\.", sentence.text)
        assert not re.search(r"\ba [aeiou]|\ban [^aeiou]", sentence.text.lower())


def test_the_whole_vocabulary_is_used_about_evenly(sentences):
    for modality, words in {"geometry": 19, "color": 10, "spatial": 8, "size": 2}.items():
        counts = said(sentences, modality)
        assert len(counts) == words and min(counts.values()) >= 15
    assert said(sentences, "color").total() / said(sentences, "geometry").total() == pytest.approx(0.9, abs=0.04)
    assert np.mean([sentence.resolvable for sentence in sentences]) >= 0.9


def test_ids_say_nothing_about_the_sentence(scenes, sentences):
    targets = Counter(s.target for scene, s in zip(scenes, sentences, strict=True) if len(scene.things) == 4)
    assert len(targets) == 4 and chisquare(list(targets.values())).pvalue > 0.01


def test_readings_are_every_pair_that_fits(block):
    left, middle, right = block(-0.3), block(0), block(0.3, color="blue")
    red, blue, things = {"color": "red"}, {"color": "blue"}, [left, middle, right]
    assert readings(Clause(red, "to the left of", blue), things) == [(left, right), (middle, right)]
    assert readings(Clause(red, "to the left of", red), things) == [(left, middle)]
    assert readings(Clause(blue, "to the left of", red), things) == []


def test_look_alikes_that_no_wording_separates_are_not_resolvable(block):
    row = [block(0.3 * n, id=n + 1) for n in range(3)]
    assert not describe(row, np.random.default_rng(0)).resolvable
    assert describe(row[:2], np.random.default_rng(0)).resolvable


def test_a_pair_on_a_diagonal_still_gets_a_true_sentence(block):
    sentence = describe([block(id=1), block(0.3, 0.3, color="blue", id=2)], np.random.default_rng(0))
    (span,) = (span for span in sentence.words if span.modality == "spatial")
    is_said_of_the_second = sentence.text[span.start : span.end].lower() in ("behind", "to the right of")
    assert span.objects == ([2, 1] if is_said_of_the_second else [1, 2])
