"""Multi-instance learning: which of a scene's objects each word was said of."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from groundcore.learning.training_set import TrainingSet
from groundcore.reference.expression import Graded, Looks, Mention
from groundcore.reference.relations import PLACES
from groundcore.text.vocabulary import Vocabulary
from gsem import hyperparameters as hp
from gsem.heads import level_of
from gsem.ridge import ByWord, Views, blend_ridges, same_examples


class Bags(NamedTuple):
    """Each use of a word is a bag of the objects that it may be about, with one row for each."""

    use: Int[Tensor, " row"]
    instance: Int[Tensor, " row"]
    word: Int[Tensor, " row"]
    weight: Float[Tensor, " row"]

    def shares(self, truths: ByWord) -> Float[Tensor, " row"]:
        weights = self.weight * truths[self.instance, self.word]
        return weights / self.use.bincount(weights)[self.use]

    def summed(self, values: Float[Tensor, " row"], onto: ByWord) -> ByWord:
        return onto.index_put((self.instance, self.word), values, accumulate=True)


def attribute_words(
    training_set: TrainingSet,
    vocabulary: Vocabulary,
    views: Views,
    known: ByWord,
    described: Bool[Tensor, "instance word"],
) -> tuple[ByWord, ByWord]:
    """Count each word's uses for each instance, by expectation-maximisation, and all the phrases about that instance.

    `known` holds the targets of the instances that were seen alone.
    """
    bags, phrases = _bags(training_set, vocabulary, views.instance)
    views, truths = views.compressed(hp.BAG_AXES), torch.ones_like(known)
    for _ in range(hp.BAG_ROUNDS):
        targets = bags.summed(bags.shares(truths), known).clamp(max=1)
        for instances, words in same_examples(described):
            own = targets[cells := (instances.nonzero(), words)]
            ridge = blend_ridges(views.of_instances(instances), own, hp.BAG_PENALTY, hp.BAG_FOLDS, hp.COLOUR_SHARES)
            margins = ridge.held_out / level_of(ridge, own) - hp.BAG_BOUNDARY
            truths[cells] = (hp.BAG_SLOPE * margins).sigmoid().clamp(min=hp.UNLIKELIEST)
    shares = bags.shares(truths)
    is_clear = (shares > hp.CLEAR_USE) & (shares * bags.use.bincount()[bags.use] > 1 + hp.CLEAR_USE / 2)
    languages = [vocabulary.languages.index(entry.language) for entry in vocabulary.entries]
    return bags.summed(shares * is_clear, torch.zeros_like(known)), phrases[:, languages]


def _bags(
    training_set: TrainingSet, vocabulary: Vocabulary, instance: Int[Tensor, " object"]
) -> tuple[Bags, Float[Tensor, "instance language"]]:
    languages = vocabulary.languages
    instances = [own.numpy() for own in instance.split(training_set.scenes.ptr.diff().tolist())]
    utterances = training_set.paired([*training_set.descriptions, *training_set.affirmations])
    utterances = [one for one in utterances if len(instances[one.picture]) > 1 and one.language in languages]
    phrases, rows = np.zeros((int(instance.max()) + 1, len(languages)), np.float32), [np.zeros((4, 0))]
    for utterance, referents in zip(utterances, training_set.aligned(utterances), strict=True):
        own = instances[utterance.picture]
        for mention, objects, _ in referents:
            phrases[own, languages.index(utterance.language)] += objects
            words = {vocabulary.number(said, utterance.language) for said in _describing(mention)}
            for number in (word for word in words if word is not None):
                rows.append(np.stack(np.broadcast_arrays(len(rows), own, number, objects)))
    use, candidate, word, weight = torch.from_numpy(np.concatenate(rows, axis=1))
    return Bags(use.long(), candidate.long(), word.long(), weight.float()), torch.from_numpy(phrases)


def _describing(mention: Mention) -> Iterator[str]:
    """The "red" of "with a red lid" is not said of the object."""
    for condition in mention.conditions:
        if isinstance(condition, Looks):
            yield from (said for word in condition.words for said in word.said.split())
        elif isinstance(condition, Graded) and condition.scale not in PLACES:
            yield from condition.said
