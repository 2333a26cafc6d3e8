"""A training set as instances: their views' standardised features, and how often each word was said of each."""

from typing import Literal, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from groundcore.learning.training_set import TrainingSet
from groundcore.linalg import renumbered
from gsem import hyperparameters as hp
from gsem.labels import Labels
from gsem.multi_instance import attribute_words
from gsem.negatives import dissimilar, paragraph_vectors
from gsem.rates import truth_at
from gsem.ridge import Views

Negatives = Literal["all", "dissimilar"]


class Examples(NamedTuple):
    views: Views
    mentions: Float[Tensor, "instance word"]
    totals: Float[Tensor, "instance word"]  # the phrases about the instance, in the word's language
    shares: Float[Tensor, "instance word"]  # less what noise explains; 0 or 1 where corrected
    corrected: Bool[Tensor, "instance word"]
    counted: Bool[Tensor, "instance word"]  # the instance is a positive or a negative example of the word
    spoken: Bool[Tensor, "instance word"]  # its item was described in the word's language
    noise: Float[Tensor, " instance"]

    @property
    def targets(self) -> Float[Tensor, "instance word"]:
        """Return how surely each word is true, by the instance's own descriptions alone."""
        return truth_at(self.shares)


def instances_of(training_set: TrainingSet) -> Int[Tensor, " object"]:
    """Return each object's instance. A lone object's views are one, and each object in a scene is its own."""
    item = training_set.item_of_object
    return renumbered(torch.where(training_set.in_company, len(training_set.items) + torch.arange(len(item)), item))


def counted_items(
    training_set: TrainingSet, labels: Labels, negatives: Negatives, seed: int
) -> Bool[Tensor, "item word"]:
    """Mark the items that are examples of each word. None is in a language that it was not described in."""
    described = labels.totals > 0
    if negatives == "dissimilar":
        positive = labels.shares >= min(hp.SURE_SHARE / 2, float(labels.shares.amax(0).min()))
        described &= positive | dissimilar(paragraph_vectors(training_set, seed), positive)
    return described | labels.corrected


def examples_of(
    training_set: TrainingSet, labels: Labels, features: Float[Tensor, "object feature"], colours: int, counted: Tensor
) -> Examples:
    instance = instances_of(training_set)
    a_view = instance.argsort()[instance.bincount().cumsum(0) - 1]
    item, alone = training_set.item_of_object[a_view], ~training_set.in_company[a_view]
    views = Views(features, colours, instance, item)
    mentions, totals, shares, corrected = (
        own[item] for own in (labels.mentions, labels.totals, labels.shares, labels.corrected)
    )
    spoken = totals > 0
    if not alone.all():
        known = truth_at(shares) * alone[:, None]
        said, phrases = (own[~alone] for own in attribute_words(training_set, labels.vocabulary, views, known, spoken))
        # A word that the user calls false of a scene is false of all in it. One called true is said of it.
        corrected[~alone] &= shares[~alone] == 0
        mentions[~alone], totals[~alone] = said * ~corrected[~alone], phrases.maximum(said)
        shares[~alone] = mentions[~alone] / totals[~alone].clamp(min=1)
    noise = torch.where(alone, labels.noise, hp.MISATTRIBUTED)
    return Examples(views, mentions, totals, shares, corrected, counted[item], spoken, noise)
