import json
import random
import shutil
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from drawing import COLOURS, SHAPES, save
from running import answers, cli, refusal
from scipy import stats

from datamodules.umbc import DESCRIPTIONS, PICTURES
from groundcore.corpus.examples import Description
from groundcore.corpus.key import KeyedSentence, KeyedWord
from wordground.evaluation.agreement import UNSCORED, Outcomes
from wordground.reproduce import lab
from wordground.reproduce.objects import latent_space, protocol
from wordground.reproduce.objects.scoring import compound, f1_scores
from wordground.reproduce.results import Result, shipped
from wordground.reproduce.scenes.experiments import paired_test
from wordground.reproduce.scenes.synonyms import SETS, reworded
from wordground.reproduce.tables import table_of


@pytest.fixture(scope="module")
def umbc(tmp_path_factory):
    """Drawn objects laid out as UMBC's are, in eight classes of four."""
    root, lines = tmp_path_factory.mktemp("umbc"), []
    for number, (colour, shape, copy) in enumerate(product(COLOURS, SHAPES, range(4))):
        item = f"{colour}_{shape}/{copy}"
        save(root / PICTURES.place / item / "1.png", (colour, shape), seed=number, depth=False)
        lines += [f"{item},a {colour} {shape}", f"{item},this {shape} is {colour}"] * 2
    (root / DESCRIPTIONS["en"].place).parent.mkdir(parents=True)
    (root / DESCRIPTIONS["en"].place).write_text("\n".join(lines))
    return root


@pytest.fixture
def lessons(monkeypatch):
    """What each fit of GSEM or a baseline was given."""
    given = []
    monkeypatch.setattr(protocol, "trained", lambda *both: given.append(both[1]) or lab.trained(*both))
    return given


def gsem(umbc, out, *names):
    return ["reproduce", "gsem", "--small", "--umbc", umbc, "--uw", umbc, "--out", out, *(f"--only={x}" for x in names)]


def test_a_configuration_is_trained_once_and_a_stopped_run_resumes(umbc, tmp_path, lessons):
    lines = answers(*gsem(umbc, tmp_path, "kinds", "phrases"))
    assert len(lessons) == 4
    first = lines[0]
    assert (first["experiment"], first["labels"]) == ("kinds", {"model": "gsem", "kind": "color"})
    assert first["figures"]["words"] == len(COLOURS)
    assert first["figures"]["strict F1"] > 0.9
    assert "| gsem | color |" in (tmp_path / "kinds.md").read_text()
    assert (tmp_path / "kinds.png").read_bytes().startswith(b"\x89PNG")

    stored = sorted((tmp_path / "measurements").iterdir())
    for file in stored:
        assert not set(json.loads(file.read_bytes())["measured"]["held_out"]) & {*lessons[0].items}
    stored[0].unlink()
    assert answers(*gsem(umbc, tmp_path, "kinds", "phrases")) == lines
    assert len(lessons) == 5


def test_the_latent_space_is_plotted(umbc, tmp_path, monkeypatch):
    monkeypatch.setattr(latent_space, "PANELS", {"gsem, 20% noise": latent_space.PANELS["gsem, 20% noise"]})
    status, out, _ = cli(*gsem(umbc, tmp_path, "latent-space"))
    assert status == 0
    assert "gsem, 20% noise" in out
    assert (tmp_path / "latent-space.png").exists()


def test_what_cannot_run_says_why_and_has_no_figures(umbc, tmp_path):
    lines = answers(*gsem(umbc, tmp_path, "languages"))
    assert {line["labels"]["trained on"] for line in lines if line["figures"]} == {"en"}
    spanish = next(line for line in lines if line["labels"]["trained on"] == "es, 20% noise")
    assert DESCRIPTIONS["es"].place in spanish["not_run"]
    assert spanish["published"] == {"paper F1": 0.48}
    assert "not run [0.48]" in (tmp_path / "languages.md").read_text()


def test_bayes_cases_synonyms_and_cosines(rendered, tmp_path, monkeypatch):
    monkeypatch.setattr("wordground.reproduce.scenes.experiments.CASES", ("fasttext", "bert"))
    words = [*SETS["S1"], *SETS["S1"].values()]
    rows = [f"{word} {' '.join(map(str, row))}" for word, row in zip(words, [*np.eye(19)] * 2, strict=True)]
    (vectors := tmp_path / "my words.vec").write_text("\n".join([f"{len(rows)} 19", *rows, ""]))
    only = ["--only=cases", "--only=synonyms", "--only=cosines"]
    lines = answers(
        "reproduce", "bayes", "--small", "--scenes", rendered, "--vectors", vectors, "--out", tmp_path, *only
    )
    by_labels = {tuple(line["labels"].values()): line for line in lines}

    assert {"training", "training_sd", "test", "test_sd"} <= by_labels["fasttext",]["figures"].keys()
    assert by_labels["fasttext",]["figures"]["test"] == by_labels["fasttext", "S0"]["figures"]["overall"] > 0
    assert "pretrained" in by_labels["bert",]["not_run"]
    assert by_labels["S1", "cup, mug", "fasttext"]["figures"] == {"cosine": 1}
    assert by_labels["S1", "unrelated", "fasttext"]["figures"] == {"cosine": 0}
    assert len(list((tmp_path / "measurements").iterdir())) == 2 + 1  # two seeds, and the cosines


def test_bad_input_is_refused(umbc, rendered, tmp_path):
    assert "choose from baselines" in refusal(*gsem(umbc, tmp_path, "everything"))
    assert "nowhere" in refusal(*gsem(tmp_path / "nowhere", tmp_path))
    assert "--vectors" in refusal("reproduce", "bayes", "--vectors", tmp_path / "none.bin")
    keyless = shutil.copytree(rendered, tmp_path / "scenes", ignore=shutil.ignore_patterns("key.jsonl"))
    status, _, err = cli("reproduce", "bayes", "--small", "--scenes", keyless, "--only=cases", "--out", tmp_path)
    assert status == 2
    assert "key.jsonl" in err


def test_degrading_thins_and_shuffles_the_shares_asked():
    said = [Description(str(number), str(number), "en") for number in range(1000)]
    kept = protocol.degraded(said, 50, 20, random.Random(0))
    assert len(kept) == 500
    assert 95 <= sum(one.item != one.text for one in kept) <= 100
    assert Counter(one.item for one in kept) == Counter(one.text for one in kept)


def test_always_yes_scores_well_only_by_the_papers_protocol():
    fold = Outcomes(torch.ones(100), (torch.arange(100) < 10).long())
    scores = f1_scores([fold] * 40, random.Random(0))
    assert scores["strict"] == pytest.approx(20 / 110)
    expected = np.mean([2 * true / (2 * true + false) for true in (3, 4) for false in (4, 5, 6)])
    assert scores["paper"] == pytest.approx(expected, abs=0.01)


def test_a_phrase_is_true_where_both_words_are_and_false_where_either_is():
    truths = torch.tensor([[1, 1], [1, 0], [UNSCORED, 0], [1, UNSCORED]])
    outcomes = compound(torch.tensor([[0.5, 0.5], [1, torch.nan], [1, 1], [1, 1]]), truths)
    assert outcomes.truth.tolist() == [1, 0, 0]
    assert outcomes.probabilities.tolist() == [0.25, 0, 1]


def test_synonyms_carry_the_keys_spans_with_them():
    spans = [(4, 7, "geometry", (1,)), (8, 10, "spatial", (1, 2)), (15, 18, "geometry", (2,))]
    sentence = KeyedSentence("scene", "The Car on the cup.", 1, True, tuple(KeyedWord(*span) for span in spans))
    swapped = reworded(sentence, SETS["S1"])
    assert swapped.text == "The automobile on the mug."
    assert [swapped.text[span.start : span.end] for span in swapped.words] == ["automobile", "on", "mug"]


def test_the_t_test_recovers_the_papers_from_its_own_table():
    published = shipped("scenes", "published")
    table = published["synonyms_by_object"].values()
    bert, fasttext = ([row[case][2] for row in table] for case in ("bert", "fasttext"))
    test = paired_test(bert, fasttext)
    assert test == pytest.approx(published["t_tests"]["S3"], abs=0.001)
    assert test["p"] == pytest.approx(stats.ttest_1samp(np.subtract(bert, fasttext), 0).pvalue)


def test_a_table_sets_published_figures_beside_measured_ones():
    results = [
        Result({"word": "red", "case": "a"}, {"f": 0.5, "f_sd": 0.1}, {"f": 0.9}, None),
        Result({"word": "red", "case": "b"}, {}, {}, "no vectors."),
    ]
    rows = [["red", "0.500 ± 0.100 [0.9]", "not run"]]
    assert table_of(results, "case") == (["word", "a", "b"], rows, ["Not run: no vectors."])
