"""Checkpoints of released versions keep opening, with the answers that they gave then. Never regenerate these files."""

import json
from pathlib import Path

import pytest
import torch
from running import answers

import wordground
from bayes.sentence.grammar import PHRASES, clause_grammar

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
RECORDED = [
    {"folder": folder, **record} for folder in FOLDERS for record in json.loads((folder / "answers.json").read_bytes())
]


def close_to(value, within):
    if isinstance(value, dict):
        return {name: close_to(own, within) for name, own in value.items()}
    if isinstance(value, list):
        return [close_to(own, within) for own in value]
    return pytest.approx(value, abs=within) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "record", RECORDED, ids=lambda record: " ".join([record["folder"].name, *record["command"][:2]])
)
def test_the_answers_are_the_same(record, monkeypatch):
    monkeypatch.chdir(record["folder"])
    lines = zip(answers(*record["command"]), record["lines"], strict=True)
    assert [{name: line[name] for name in then} for line, then in lines] == close_to(
        record["lines"], record.get("within", 0.01)
    )


def counts_by_name(path):
    choices = wordground.load(path).grounder.reader.choices
    return {name: float(choices[place]) for name, place in clause_grammar().places.items()}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_counts_that_were_saved_by_position_arrive_whole(version):
    path = FOLDERS[version - 1] / "bayes.ckpt"
    saved, counts = torch.load(path, weights_only=True)["model"]["state"]["reader"]["choices"], counts_by_name(path)
    assert sorted(filter(None, counts.values())) == sorted(saved[saved > 0].tolist())
    assert counts["after referent", "relation stay"] == saved[2, 1] > 0


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_grammar_may_be_rearranged_under_a_checkpoint(folder, monkeypatch, request):
    before, places = counts_by_name(folder / "bayes.ckpt"), clause_grammar().places
    monkeypatch.setattr("bayes.sentence.grammar.PHRASES", dict(reversed(PHRASES.items())))
    clause_grammar.cache_clear()
    request.addfinalizer(clause_grammar.cache_clear)
    assert clause_grammar().places != places
    assert counts_by_name(folder / "bayes.ckpt") == before
