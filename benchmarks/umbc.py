"""UMBC's objects, a word key derived from all their descriptions, and a way to train on part of them."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

from groundcore.corpus.examples import Description
from groundcore.vision.features import Percept
from gsem.labels import labels_of
from wordground.checkpoint import Checkpoint
from wordground.evaluation.agreement import FALSE_SHARE, TRUE_SHARE
from wordground.model import Model
from wordground.reproduce.lab import trained
from wordground.training.settings import data_of, prior_of, read_settings, recipe_of

LEAST_TRUE_OBJECTS = 3


class Umbc:
    def __init__(self, title: str | None) -> None:
        parser = argparse.ArgumentParser(description=title)
        parser.add_argument("root", help="the folder that holds UMBC-RGB-DATASET and conf_files")
        parser.add_argument("settings", nargs="*", help="as for train.py")
        options = parser.parse_args()
        self.settings = read_settings(["data=umbc", f"data.root={options.root}", *options.settings])
        self.data = data_of(self.settings, recipe_of(self.settings), prior_of(self.settings))
        self.data.setup()
        self.items = sorted(self.data.seen)
        self.classes: dict[str, list[str]] = defaultdict(list)
        for item in self.items:
            self.classes[item.partition("/")[0]].append(item)
        labels = labels_of(self.data.training_set(self.items), denoise=False)
        self.key = {
            entry.word: dict(zip(self.items, shares.tolist(), strict=True))
            for entry, shares in zip(labels.vocabulary.entries, labels.shares.T, strict=True)
            if (shares >= TRUE_SHARE).sum() >= LEAST_TRUE_OBJECTS
        }

    def views(self, items: Sequence[str]) -> list[tuple[str, Percept]]:
        return [(item, percept) for item in items for _, percept in self.data.seen[item]]

    def train(self, items: Sequence[str], descriptions: Sequence[Description] = (), seed: int = 0) -> Model:
        training_set = self.data.training_set(items)
        training_set = replace(training_set, descriptions=descriptions or training_set.descriptions)
        grounder, _ = trained({**self.settings, "seed": seed}, training_set)
        return Model(Checkpoint(grounder, self.data.recipe, ["en"], self.settings, [], prior=self.data.prior))

    def word_f1(self, model: Model, items: Sequence[str]) -> float:
        """Return the mean F1 of the key's words that are true of some of the items."""
        said = [(item, model.describe(view, list(self.key))[0].words) for item, view in self.views(items)]
        scores = []
        for word, shares in self.key.items():
            scored = [
                (own[word] or 0, shares[item]) for item, own in said if not FALSE_SHARE < shares[item] < TRUE_SHARE
            ]
            if any(true := [share >= TRUE_SHARE for _, share in scored]):
                scores.append(f1([probability > 0.5 for probability, _ in scored], true))
        return mean(scores)


def f1(said: Sequence[bool], true: Sequence[bool]) -> float:
    return 2 * sum(one and other for one, other in zip(said, true, strict=True)) / (sum(said) + sum(true))
