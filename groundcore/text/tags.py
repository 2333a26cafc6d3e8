"""Parts of speech without supervision: a Bayesian hidden Markov model, Gibbs-sampled over all sentences at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from groundcore import draws

TRANSITION_CONCENTRATION = 0.1
WORD_CONCENTRATION = 0.05
CHAINS = 4
SWEEPS = 150
MOST_SENTENCES = 1000
UNKNOWN, PADDING = -1, -2


class Tagger(NamedTuple):
    transitions: Float[Tensor, "*chain source tag"]  # the last source is the start of a sentence
    words: Float[Tensor, "*chain tag word"]

    @classmethod
    def fit(cls, word: Int[Tensor, " token"], lengths: Sequence[int], tags: int, generator: Generator) -> Tagger:
        """Run several chains, and return the posterior mean of the one with the most evidence."""
        words = int(word.max()) + 1
        sentences = _padded(word, lengths)[:: 1 + len(lengths) // MOST_SENTENCES]
        tag = torch.randint(tags, (CHAINS, *sentences.shape), generator=generator)
        priors = (TRANSITION_CONCENTRATION, WORD_CONCENTRATION)
        for _ in range(SWEEPS):
            counts = zip(_counts(tag, sentences, tags, words), priors, strict=True)
            drawn = cls(*(draws.log_dirichlet(own + prior, generator).exp() for own, prior in counts))
            tag = drawn.choose_tags(sentences, partial(draws.categorical, generator=generator))
        final = list(zip(_counts(tag, sentences, tags, words), priors, strict=True))
        evidence = sum(draws.dirichlet_evidence(own, prior).sum(1) for own, prior in final)
        best = [own[torch.as_tensor(evidence).argmax()] + prior for own, prior in final]
        return cls(*(own / own.sum(-1, keepdim=True) for own in best))

    def __call__(self, word: Int[Tensor, " token"], lengths: Sequence[int]) -> Int[Tensor, " token"]:
        """Tag sentences, in which a word may be UNKNOWN."""
        sentences = _padded(word, lengths)
        tag = Tagger(self.transitions[None], self.words[None]).choose_tags(sentences, partial(torch.argmax, dim=-1))
        return tag[0][sentences != PADDING]

    def choose_tags(
        self, sentences: Int[Tensor, "sentence step"], choose: Callable[[Tensor], Tensor]
    ) -> Int[Tensor, "chain sentence step"]:
        """Pass messages backwards, and then choose each tag given the one before it and all the words."""
        # Both UNKNOWN and PADDING index a column of ones, which says nothing.
        emissions = pad(self.words, (0, 2), value=1.0).mT[:, sentences]
        messages = [emissions[:, :, -1]]
        for emission in reversed(emissions.unbind(2)[:-1]):
            message = emission * (messages[-1] @ self.transitions[:, :-1].mT)
            messages.append(message / message.sum(-1, keepdim=True))
        chain = torch.arange(len(emissions))[:, None]
        tags = [torch.full(emissions.shape[:2], -1)]
        for message in reversed(messages):
            tags.append(choose(self.transitions[chain, tags[-1]] * message))
        return torch.stack(tags[1:], dim=-1)


def _padded(word: Int[Tensor, " token"], lengths: Sequence[int]) -> Int[Tensor, "sentence step"]:
    return pad_sequence(list(word.split(list(lengths))), batch_first=True, padding_value=PADDING)


def _counts(tag: Int[Tensor, "chain sentence step"], sentences: Tensor, tags: int, words: int) -> tuple[Tensor, Tensor]:
    real, before = sentences != PADDING, pad(tag, (1, -1), value=tags)
    transitions = draws.tally((before * tags + tag)[:, real], (tags + 1) * tags).view(len(tag), tags + 1, tags)
    return transitions, draws.tally((tag * words + sentences)[:, real], tags * words).view(len(tag), tags, words)
