"""Small made-up corpora, as the oracle reads them and as the sampler does."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product

import numpy as np
import pytest
import torch
from lightning_utilities import apply_to_collection

from bayes import mixtures
from bayes.features import GROUNDED, MODALITIES, OTHER, SPATIAL
from bayes.gibbs import Assignments, Joint
from bayes.sentence.base import Alignment, BucketTables
from bayes.sentence.clause_chain import Clauses
from bayes.sentence.grammar import FILLERS, clause_grammar
from bayes.sentence.salience import landmark_prior
from bayes.sentence.slots import Slots, buckets_of, slots_of_states
from bayes.sentence.word_by_word import WordByWord, referent_shares
from tests.bayes.oracle import Hidden, tellings, things_of

every_model = pytest.mark.parametrize(
    "model",
    [" ".join(parts).strip() for parts in product(("words", "clauses"), ("", "tagged", "blended", "tagged blended"))],
)


@dataclass(frozen=True, eq=False)
class Case:
    clauses: bool
    sizes: tuple
    scene: tuple
    lengths: tuple
    word: tuple
    tag: tuple
    confusion: np.ndarray  # p(word heard | word drawn)
    features: list
    priors: list
    word_prior: np.ndarray
    salience: np.ndarray

    @cached_property
    def objects(self):
        return [(scene, number) for scene, size in enumerate(self.sizes) for number in range(size)]

    @cached_property
    def pairs(self):
        return [(scene, *pair) for scene, size in enumerate(self.sizes) for pair in permutations(range(size), 2)]

    def rows(self, modality):
        return self.pairs if modality == SPATIAL else self.objects

    @cached_property
    def slots(self):
        """Number the things that a word can be said of."""
        things = [(modality, row) for modality in GROUNDED for row in range(len(self.rows(modality)))]
        return {thing: slot for slot, thing in enumerate([*things, *((OTHER, filler) for filler in FILLERS)])}

    @cached_property
    def used(self):
        return [*(bool(np.isfinite(rows).any()) for rows in self.features), True]

    @property
    def tags(self):
        return max(self.tag) + 1

    @property
    def width(self):
        return max(len(FILLERS) + 1, *(prior.clusters for prior in self.priors))

    def sources(self, token):
        return np.flatnonzero(self.confusion[:, self.word[token]]).tolist()


@cache
def case_of(model, sizes, said, clusters, unmeasured=()):
    """`said` holds each sentence's scene and words. `unmeasured` holds modalities with the rows that they lack."""
    rng = np.random.default_rng(0)
    word = tuple(word for _, words in said for word in words)
    words, objects, pairs = max(word) + 1, sum(sizes), sum(size * (size - 1) for size in sizes)
    features = [rng.normal(size=shape) for shape in ((objects, 2), (objects, 3), (objects, 1), (pairs, 2))]
    for modality, rows in unmeasured:
        features[modality][list(rows)] = np.nan
    priors = [
        mixtures.Prior(count, 0.7, 0.5, dim + 3.5, torch.eye(dim).double() + 0.3)
        for count, dim in zip(clusters, (rows.shape[1] for rows in features), strict=True)
    ]
    blur = 0.4 * ("blended" in model)
    return Case(
        clauses="clauses" in model,
        sizes=sizes,
        scene=tuple(scene for scene, _ in said),
        lengths=tuple(len(words) for _, words in said),
        word=word,
        tag=tuple(token % 2 * ("tagged" in model) for token in range(len(word))),
        confusion=(1 - blur) * np.eye(words) + blur * rng.dirichlet(np.ones(words), words),
        features=features,
        priors=priors,
        word_prior=rng.uniform(0.05, 0.2, (len(MODALITIES), words)),
        salience=rng.uniform(0.1, 1, pairs),
    )


def floats(values):
    return torch.tensor(np.array(values), dtype=torch.float32)


def joint_of(case):
    sizes, scene, grammar = torch.tensor(case.sizes), torch.tensor(case.scene), clause_grammar()
    slots, bucket_tables = Slots(len(case.objects), len(case.pairs)), []
    for bucket in buckets_of(case.lengths, scene, sizes):
        landmarks = landmark_prior(floats([case.salience]), bucket, slots)
        weights = landmarks if case.clauses else referent_shares(bucket.objects)
        bucket_tables.append(
            BucketTables(bucket, bucket.local.modalities(), weights, slots_of_states(grammar, bucket.objects))
        )
    common = (bucket_tables, torch.tensor([*case.tag, 0]), case.tags, floats(case.used), slots.modalities())
    return Joint(
        terms=[mixtures.quadratic_terms(floats(rows)) for rows in case.features],
        priors=case.priors,
        slots=slots,
        modality=slots.modalities(),
        word=torch.tensor(case.word),
        word_prior=floats(case.word_prior) * floats(case.used)[:, None],
        blend=floats(case.confusion[:, case.word].T) if case.confusion[0, 0] < 1 else None,
        sentences=Clauses(*common, grammar, scene, sizes, torch.ones(len(scene), max(case.sizes)))
        if case.clauses
        else WordByWord(*common),
    )


def alignment_of(case, told_by_chain):
    chains = len(told_by_chain)
    cues = np.zeros((chains, case.tags, len(MODALITIES)))
    choices = np.zeros((chains, *clause_grammar().concentration.shape))
    for chain, told in enumerate(told_by_chain):
        for (modality, _), tag in zip(things_of(told), case.tag, strict=True):
            cues[chain, tag, modality] += 1
        for choice, option in (made for telling in told for made in telling.choices):
            choices[chain, choice, option] += 1
    return Alignment(
        slot=torch.tensor([[case.slots[thing] for thing in things_of(told)] for told in told_by_chain]),
        cues=floats(cues),
        choices=floats(choices),
        first=torch.tensor([[telling.first or 0 for telling in told] for told in told_by_chain]),
        log_picks=floats([sum(telling.log_picks for telling in told) for told in told_by_chain]),
    )


def state_of(case, hidden, chains):
    """Put every chain in one state."""
    clusters = [torch.tensor(own, dtype=torch.long).expand(chains, -1) for own in hidden.clusters]
    alignment = Alignment(*(own.expand(chains, *own.shape[1:]) for own in alignment_of(case, [hidden.tellings])))
    return Assignments(clusters, torch.tensor(hidden.sources).expand(chains, -1), alignment)


def chains_of(state, chains):
    return apply_to_collection(state, torch.Tensor, torch.Tensor.__getitem__, chains)


def any_hidden(case, rng):
    options = [tellings(case, sentence) for sentence in range(len(case.scene))]
    return Hidden(
        tuple(
            tuple(rng.integers(case.priors[modality].clusters, size=len(case.rows(modality)))) for modality in GROUNDED
        ),
        tuple(own[rng.integers(len(own))] for own in options),
        tuple(rng.choice(case.sources(token)) for token in range(len(case.word))),
    )


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)
