"""From a new sentence's tokens to weights on the vocabulary, in each modality."""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor

from bayes import hyperparameters as hp
from bayes.cues import Semantics, exactly, uses_of
from bayes.data import Sentence
from bayes.features import OTHER
from bayes.posterior import Posterior
from groundcore.text.tags import UNKNOWN
from groundcore.text.vocabulary import Vocabulary


def lexical_weights(
    sentences: Sequence[Sentence], vocabulary: Vocabulary, posterior: Posterior, semantics: Semantics | None
) -> tuple[Int[Tensor, " token"], Float[Tensor, "token modality word"]]:
    """Return each token's word, and weights whose product with p(word | slot) is p(token | slot)."""
    numbers = (vocabulary.number(token.word, one.language) for one in sentences for token in one.tokens)
    word = torch.tensor([UNKNOWN if number is None else number for number in numbers])
    own = exactly(word, len(vocabulary))
    cosines = semantics.cosines(uses_of(sentences), word) if semantics else torch.zeros_like(own)

    # A word stands for others only in the modality that it mostly has, and the better known it is the more.
    is_usual = posterior.modality == torch.arange(len(posterior.usage))[:, None]
    standing = is_usual * posterior.usage / (posterior.usage + hp.WELL_KNOWN)
    logits = cosines[:, None] / (semantics.tau if semantics else 1) + (standing * (1 - own)[:, None]).log()
    others = logits.softmax(-1).nan_to_num(0.0)

    if semantics and semantics.rho:
        return word, semantics.blend(word, cosines)[:, None].expand_as(others)
    new = _as_new_word(others, cosines * (1 - own), standing, posterior)
    is_filler = own @ (posterior.modality == OTHER).float()
    novelty = torch.where(word == UNKNOWN, 1.0, hp.NEW_MEANING * is_filler / (1 + own @ posterior.usage.sum(0)))
    return word, own[:, None] + novelty[:, None, None] * new


def _as_new_word(
    others: Tensor, cosines: Tensor, standing: Tensor, posterior: Posterior
) -> Float[Tensor, "token modality word"]:
    """Eq. 10 in two steps: the neighbours choose a modality, and then what the word means within it.

    Dividing by each neighbour's frequency keeps a common word from speaking for everything.
    """
    closeness = (cosines[:, None] / hp.NEIGHBOUR_TEMPERATURE + (standing + 1e-9).log()).logsumexp(-1).softmax(-1)
    return closeness[..., None] * ((1 - hp.UNLIKE_ANY) * others / posterior.unigrams.clamp(min=1e-6) + hp.UNLIKE_ANY)
