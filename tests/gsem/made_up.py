"""A made-up world of kinds and colours, given as features, and a way to train on it."""

import torch
from lightning import Trainer

from groundcore.corpus.examples import Description
from groundcore.learning.training_set import TrainingSet
from groundcore.prior.combination import Judge
from groundcore.reference.interpretation import interpret_description
from groundcore.reference.scene import Scene
from groundcore.reference.status import answer
from groundcore.vision.features import Percept
from gsem.training import GsemLearner

KINDS = ["cup", "ball", "book", "pan", "cone", "shoe"]
COLOURS = ["red", "green", "blue"]


class World:
    """Any name is a kind or a colour, with features of its own."""

    def __init__(self, seed=0, forms=96):
        self.generator, self.forms, self.centres = torch.Generator().manual_seed(seed), forms, {}

    def near(self, name, size, spread):
        if name not in self.centres:
            self.centres[name] = torch.randn(size, generator=self.generator)
        return self.centres[name] + spread * torch.randn(size, generator=self.generator)

    def see(self, *objects):
        """Return a picture of objects named as "red cup"."""
        colours, kinds = zip(*map(str.split, objects), strict=True)
        blocks = {
            "palette": torch.stack([self.near(colour, 25, 0.1) for colour in colours]),
            "backbone1": torch.stack([self.near(kind, self.forms, 0.3) for kind in kinds]),
        }
        count = len(objects)
        in_a_row = torch.rand(1, 3, 64, generator=torch.Generator().manual_seed(0)).repeat(count, 1, 1) / 10
        in_a_row[:, 2] *= torch.stack([(self.near(f"height of {kind}", 1, 0) / 2).exp() + 1 for kind in kinds])
        in_a_row[:, 0] += torch.arange(count)[:, None] / 5
        shares = torch.stack([(8 * self.near(f"shade of {colour}", 13, 0)).softmax(0) for colour in colours])
        shares[:, :-1] /= shares[:, :-1].sum(1, keepdim=True)
        places = torch.zeros(count, 4).long(), torch.zeros(count, 3), in_a_row, in_a_row[:, :2], shares
        return Percept(torch.arange(1, count + 1), *places, blocks)

    def training_set(self, items, views=2, corrections=()):
        """Each item is the objects that it shows, and its descriptions: English texts, or (text, language)."""
        pictures = [[self.see(*shown) for _ in range(views)] for shown, _ in items]
        descriptions = [
            Description(str(n), *((text, "en") if isinstance(text, str) else text))
            for n, (_, texts) in enumerate(items)
            for text in texts
        ]
        return TrainingSet([str(n) for n in range(len(items))], pictures, descriptions, corrections)


def catalogue():
    return [([f"{colour} {kind}"], [f"a {colour} {kind}"] * 3) for kind in KINDS for colour in COLOURS]


def train(training_set, learner_class=GsemLearner, **settings):
    learner = learner_class(training_set, **settings)
    Trainer(max_epochs=learner.epochs, barebones=True, accelerator="cpu").fit(learner, datamodule=learner.batches)
    return learner.grounder()


def names(model, percept, row=0):
    """Return the words that the model says of an object."""
    true = model.word_probabilities(percept)[row] > 0.5
    return {entry.word for entry, said in zip(model.vocabulary.entries, true, strict=True) if said}


def find(model, percept, text):
    return answer(interpret_description(text, "en"), Scene(Judge(percept, "en", None, model)))
