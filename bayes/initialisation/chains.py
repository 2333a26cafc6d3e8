"""The joint distribution to sample, and the state that its chains start from."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Generator, Tensor
from torch.nn.functional import one_hot, pad

from bayes import hyperparameters as hp
from bayes import mixtures
from bayes.data import Observations
from bayes.features import MODALITIES, OTHER, SPATIAL
from bayes.gibbs import Assignments, Joint, draw_alignments
from bayes.initialisation.search import Mode, WordScatter
from bayes.priors import cluster_covariance, mixture_prior, word_prior
from bayes.sentence.base import BucketTables, SentenceModel
from bayes.sentence.clause_chain import Clauses, Syntax
from bayes.sentence.grammar import clause_grammar
from bayes.sentence.salience import landmark_prior
from bayes.sentence.slots import buckets_of, slots_of_states
from bayes.sentence.word_by_word import WordByWord, referent_shares
from groundcore.linalg import k_means, nearest


class Cues(NamedTuple):
    """What is known of each token beside its word."""

    tag: Int[Tensor, " token"]
    tags: int
    blend: Float[Tensor, "token word"] | None


def start_chains(
    data: Observations,
    cues: Cues,
    mode: Mode | None,
    clusters: Mapping[Any, int] | None,
    chains: int,
    generator: Generator,
) -> tuple[Joint, Assignments]:
    """With `mode` the sentences are read as clauses, and else word by word. `clusters` fixes their numbers."""
    used = torch.tensor([*(bool(rows.isfinite().any()) for rows in data.features), True]).float()
    if mode is not None:  # a modality with no words would only serve as one more state for syntax
        used[:OTHER] *= mode.usage[:OTHER].sum(1) > 0.5
    scatters, fixed = mode.word_scatters if mode else {}, clusters or {}
    starts = [
        _start_mixture(rows, scatters.get(modality), fixed.get(MODALITIES[modality]), chains, generator)
        for modality, rows in enumerate(data.features)
    ]
    joint = Joint(
        terms=[mixtures.quadratic_terms(rows) for rows in data.features],
        priors=[prior for prior, _ in starts],
        slots=data.slots,
        modality=data.slots.modalities(),
        word=data.word,
        word_prior=word_prior(data, mode) * used[:, None],
        blend=cues.blend,
        sentences=_sentence_model(data, cues, mode, used),
    )
    members = [cluster for _, cluster in starts]
    flat = torch.ones(chains, cues.tags, len(MODALITIES))
    if mode is None:
        words = torch.ones(chains, len(MODALITIES), joint.width, data.words)
        return joint, draw_alignments(joint, members, words, flat, generator)
    grammar = clause_grammar(data.word.device)
    transitions = grammar.transitions(grammar.expected(mode.choices.expand(chains, -1, -1)))
    syntax = Syntax(transitions, torch.ones(chains, len(data.sizes), int(data.sizes.max())), flat)
    return joint, draw_alignments(joint, members, _found_words(data, mode, members, joint), syntax, generator)


def _start_mixture(
    rows: Float[Tensor, "row dim"], of_words: WordScatter | None, fixed: int | None, chains: int, generator: Generator
) -> tuple[mixtures.Prior, Int[Tensor, "chain row"]]:
    """Return a modality's prior, and the k-means solution with the most evidence under it."""
    measured = rows[rows.isfinite().all(1)]
    measured = measured[torch.randperm(len(measured), generator=generator)[:3000]]
    covariance = cluster_covariance(
        measured, of_words, fixed or min(hp.MOST_CLUSTERS, 1 + len(measured) // 6), generator
    )
    prior = mixture_prior(covariance, fixed)
    if not len(measured):
        return prior, torch.zeros(chains, len(rows), dtype=torch.long)

    whiten = torch.linalg.inv(torch.linalg.cholesky(covariance)).T.float()
    terms, whitened = mixtures.quadratic_terms(measured), measured @ whiten
    seeds = list(of_words.centres @ whiten) if of_words and not fixed else []

    def evidence(count: int) -> float:
        cluster = nearest(whitened, k_means(whitened, count, 2, generator, seeds))
        return float(mixtures.evidence(terms, cluster, prior._replace(clusters=hp.MOST_CLUSTERS)).max())

    counts = {min(max(1, len(seeds) + more), len(measured), hp.MOST_CLUSTERS) for more in hp.EXTRA_CLUSTERS}
    count = fixed or max(sorted(counts), key=evidence)
    cluster = nearest(rows.nan_to_num() @ whiten, k_means(whitened, count, chains, generator, seeds))
    return prior._replace(clusters=fixed or count + hp.SPARE_CLUSTERS), cluster


def _sentence_model(data: Observations, cues: Cues, mode: Mode | None, used: Tensor) -> SentenceModel:
    grammar, tables = clause_grammar(data.word.device), []
    salience = mode and mode.salience(data.features[SPATIAL])[None]
    for bucket in buckets_of(data.lengths, data.scene, data.sizes):
        weights = referent_shares(bucket.objects) if salience is None else landmark_prior(salience, bucket, data.slots)
        tables.append(
            BucketTables(bucket, bucket.local.modalities(), weights, slots_of_states(grammar, bucket.objects))
        )
    common = (tables, pad(cues.tag, (0, 1)), cues.tags, used, data.slots.modalities())
    opening = torch.ones(len(data.scene), int(data.sizes.max())) if data.opening is None else data.opening
    return WordByWord(*common) if mode is None else Clauses(*common, grammar, data.scene, data.sizes, opening)


def _found_words(data: Observations, mode: Mode, clusters: Sequence[Tensor], joint: Joint) -> Tensor:
    """Give each cluster the words that the search found for its members."""
    words = torch.zeros(len(clusters[0]), len(MODALITIES), joint.width, data.words)
    for modality, cluster in enumerate(clusters):
        near = one_hot(cluster, joint.width).mT.float() @ mode.anchors[modality](data.features[modality])
        words[:, modality] = near / near.sum(-1, keepdim=True).clamp(min=1e-6) @ mode.words_at[modality]
    fillers = mode.usage[OTHER:] + 1e-3
    words[:, OTHER, : len(fillers)] = fillers / fillers.sum(1, keepdim=True)
    return words + 1e-7
