"""The Gibbs sweep, over all scenes, words and chains at once. Nothing in it leaves the device."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor

from bayes import mixtures
from bayes.features import GROUNDED, MODALITIES
from bayes.sentence.base import Alignment, SentenceModel
from bayes.sentence.grammar import FILLERS
from bayes.sentence.slots import Slots
from groundcore import draws

IMPOSSIBLE = -1e4  # stands for log 0 where minus infinity would make NaN


class Joint(NamedTuple):
    """The data and the priors. Each modality has `width` distributions over words: one a cluster, or one a filler."""

    terms: Sequence[Float[Tensor, "_row _term"]]  # by modality
    priors: Sequence[mixtures.Prior]
    slots: Slots
    modality: Int[Tensor, " slot"]
    word: Int[Tensor, " token"]
    word_prior: Float[Tensor, "modality word"]
    blend: Float[Tensor, "token word"] | None  # Eq. 10: how far each word of the vocabulary speaks for each token
    sentences: SentenceModel

    @property
    def width(self) -> int:
        return max(len(FILLERS) + 1, *(prior.clusters for prior in self.priors))


class Assignments(NamedTuple):
    """A sampler's whole state. The parameters are drawn afresh from it in each sweep."""

    clusters: Sequence[Int[Tensor, "chain _row"]]  # by modality
    source: Int[Tensor, "chain token"]  # the word drawn from the distribution: the token's own, unless it is blended
    alignment: Alignment


def sweep(joint: Joint, state: Assignments, generator: Generator) -> Assignments:
    log_words = draw_words(joint, state, generator)
    clusters = draw_clusters(joint, state, log_words, generator)
    syntax = joint.sentences.draw_syntax(state.alignment, generator)
    return draw_alignments(joint, clusters, log_words.exp(), syntax, generator)


def draw_words(joint: Joint, state: Assignments, generator: Generator) -> Float[Tensor, "chain modality cluster word"]:
    """Draw the logarithm of every distribution over words (Eq. 17)."""
    return draws.log_dirichlet(word_counts(joint, state) + joint.word_prior[:, None], generator)


def draw_clusters(
    joint: Joint, state: Assignments, log_words: Float[Tensor, "chain modality cluster word"], generator: Generator
) -> list[Int[Tensor, "chain _row"]]:
    """Draw each modality's clusters, from what was seen of each row and what was said of it (Eq. 12 to 14)."""
    said = word_log_likelihoods(joint, state, log_words)
    return [
        mixtures.sweep(terms, cluster, prior, generator, said[:, joint.slots.of(modality), : prior.clusters].mT)
        for modality, terms, cluster, prior in zip(GROUNDED, joint.terms, state.clusters, joint.priors, strict=True)
    ]


def draw_alignments(
    joint: Joint,
    clusters: Sequence[Tensor],
    words: Float[Tensor, "chain modality cluster word"],
    syntax: object,
    generator: Generator,
) -> Assignments:
    """Draw each word's modality and referent together, which Eq. 15 and 16 cannot do apart."""
    category, words = categories(joint, clusters), words.flatten(1, 2)
    if joint.blend is None:
        table, column = words, joint.word
    else:
        table, column = words @ joint.blend.T, torch.arange(len(joint.word), device=words.device)
    alignment = joint.sentences.draw(table, category, column, syntax, partial(draws.categorical, generator=generator))
    source = joint.word.expand_as(alignment.slot)
    if joint.blend is not None:
        speaking = category.gather(1, alignment.slot)[..., None].expand(-1, -1, words.shape[2])
        source = draws.categorical(words.gather(1, speaking) * joint.blend, generator)
    return Assignments(clusters, source, alignment)


def categories(joint: Joint, clusters: Sequence[Tensor]) -> Int[Tensor, "chain slot"]:
    """Return the distribution over words that each slot speaks with."""
    fillers = torch.arange(len(FILLERS) + 1, device=joint.word.device).expand(len(clusters[0]), -1)
    return torch.cat([*clusters, fillers], dim=1) + joint.modality * joint.width


def word_counts(joint: Joint, state: Assignments) -> Float[Tensor, "chain modality cluster word"]:
    shape = (len(MODALITIES), joint.width, joint.word_prior.shape[1])
    cell = categories(joint, state.clusters).gather(1, state.alignment.slot) * shape[2] + state.source
    return draws.tally(cell, shape[0] * shape[1] * shape[2]).unflatten(1, shape)


def word_log_likelihoods(
    joint: Joint, state: Assignments, log_words: Float[Tensor, "chain modality cluster word"]
) -> Float[Tensor, "chain slot cluster"]:
    """Return the log probability of the words said of each slot, were it in each cluster."""
    slot, (chains, modalities, width, words) = state.alignment.slot, log_words.shape
    chain = torch.arange(chains, device=slot.device)[:, None]
    rows = (chain * modalities + joint.modality[slot]) * words + state.source
    by_token = log_words.clamp(min=IMPOSSIBLE).mT.reshape(-1, width).index_select(0, rows.flatten())
    by_slot = by_token.new_zeros(chains * joint.slots.size, width)
    return by_slot.index_add_(0, (chain * joint.slots.size + slot).flatten(), by_token).view(chains, -1, width)


def log_joint(joint: Joint, state: Assignments) -> Float[Tensor, " chain"]:
    """Return log p(features, words, assignments), with all parameters integrated out."""
    total = draws.dirichlet_evidence(word_counts(joint, state), joint.word_prior[:, None]).sum((1, 2))
    for terms, cluster, prior in zip(joint.terms, state.clusters, joint.priors, strict=True):
        total += mixtures.evidence(terms, cluster, prior)
    if joint.blend is not None:
        total += joint.blend.T.gather(0, state.source).log().sum(1)
    return total + joint.sentences.evidence(state.alignment)
