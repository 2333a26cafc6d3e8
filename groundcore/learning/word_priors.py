"""How true the prior takes each word of a vocabulary to be of each training object."""

import torch
from jaxtyping import Float
from torch import Tensor

from groundcore.learning.training_set import TrainingSet
from groundcore.prior.describing import words_of
from groundcore.prior.factors import factors_of
from groundcore.prior.naming import ZeroShot
from groundcore.reference.layout import layout_of
from groundcore.text.vocabulary import Vocabulary


def word_priors(training_set: TrainingSet, vocabulary: Vocabulary) -> Float[Tensor, "object word"] | None:
    if training_set.prior is None:
        return None
    naming = ZeroShot.joined(
        [ZeroShot.of(training_set.prior, percept, layout_of(percept)) for percept in training_set.percepts]
    )
    factors = [factors_of(words_of(entry.word, entry.language)) for entry in vocabulary.entries]
    training_set.prior.phrases(
        [one.arguments[0] for own in factors for one in own if one.regression == "noun"] or ["object"]
    )
    unknown = torch.zeros(len(naming.embeddings))
    columns = (naming.probability(own[0].regression, *own[0].arguments) if own else unknown for own in factors)
    return torch.stack([*columns], dim=1)
