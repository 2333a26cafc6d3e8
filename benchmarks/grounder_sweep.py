"""A whole sweep of the default clause model, over all its chains, beside a NumPy loop over scenes.

The loop would take minutes on the larger corpus. It is timed on the smaller, and its work on the scenes is scaled up.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from itertools import permutations
from multiprocessing import get_context
from statistics import mean

import numpy as np
import numpy_grounder
import torch
from bench import Row
from threadpoolctl import threadpool_limits
from torch import Generator, Tensor

from bayes import hyperparameters as hp
from bayes import mixtures
from bayes.data import Observations
from bayes.features import COLOR, GEOMETRY, GROUNDED, MODALITIES, OTHER, SIZE, SPATIAL
from bayes.gibbs import Assignments, Joint, draw_alignments, sweep
from bayes.preparation import Options
from bayes.priors import mixture_prior
from bayes.sentence.base import BucketTables
from bayes.sentence.clause_chain import Clauses, Syntax
from bayes.sentence.grammar import clause_grammar
from bayes.sentence.salience import landmark_prior
from bayes.sentence.slots import buckets_of, slots_of_states

SWEEPS = {168: 50, 16_800: 3}  # by scenes
WARM_UP = 2
PEER_PROCESSES, PEER_SWEEPS = 2, 10
CHAINS = Options().chains
# Like a folder from `wordground render`: 66 words, and one or two clauses of about eleven words.
DIMS, KINDS, SPREAD = (10, 30, 1, 7), (10, 20, 2, 18), 0.2  # by modality; each kind of thing is a cluster with a word
FUNCTION_WORDS, TWO_CLAUSES = 16, 0.42
FIRST_WORD = np.cumsum([0, *KINDS]).tolist()  # by modality


def corpus(scenes: int) -> tuple[Observations, list[Tensor]]:
    """Return scenes of three or four objects with a sentence each, and the kind of each object and pair."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(3, 5, scenes)
    rows = [*[sizes] * SPATIAL, sizes * (sizes - 1)]
    kinds = [rng.integers(count, size=own.sum()) for count, own in zip(KINDS, rows, strict=True)]
    features = [
        torch.tensor(
            (rng.normal(size=(count, dim))[own] + SPREAD * rng.normal(size=(len(own), dim))) / dim**0.5
        ).float()
        for count, dim, own in zip(KINDS, DIMS, kinds, strict=True)
    ]
    names = [np.split(FIRST_WORD[modality] + kinds[modality], rows[modality].cumsum()[:-1]) for modality in GROUNDED]
    sentences = [
        [word for _ in range(1 + (rng.random() < TWO_CLAUSES)) for word in clause(own, rng)]
        for own in zip(*names, strict=True)
    ]
    word, lengths = torch.tensor(np.concatenate(sentences)), list(map(len, sentences))
    words = FIRST_WORD[OTHER] + FUNCTION_WORDS
    data = Observations(features, torch.tensor(sizes), torch.arange(scenes), lengths, word, words)
    return data, [torch.tensor(own) for own in kinds]


def clause(names: tuple[np.ndarray, ...], rng: np.random.Generator) -> list[int]:
    def function_words(most: int) -> list[int]:
        return (FIRST_WORD[OTHER] + rng.integers(FUNCTION_WORDS, size=rng.integers(1, most + 1))).tolist()

    def noun_phrase(thing: int) -> list[int]:
        return [names[modality][thing] for modality in (SIZE, COLOR, GEOMETRY)][rng.integers(2) :]

    pair = rng.integers(len(names[SPATIAL]))
    referent, landmark = list(permutations(range(len(names[COLOR])), 2))[pair]
    relation = [*function_words(3), names[SPATIAL][pair], *function_words(2)]
    return [*function_words(3), *noun_phrase(referent), *relation, *noun_phrase(landmark)]


def joint_of(data: Observations) -> Joint:
    grammar, salience = clause_grammar(), torch.ones(1, data.slots.pairs)
    bucket_tables = [
        BucketTables(
            own,
            own.local.modalities(),
            landmark_prior(salience, own, data.slots),
            slots_of_states(grammar, own.objects),
        )
        for own in buckets_of(data.lengths, data.scene, data.sizes)
    ]
    untagged, modality = torch.zeros(len(data.word) + 1, dtype=torch.long), data.slots.modalities()
    return Joint(
        terms=[mixtures.quadratic_terms(rows) for rows in data.features],
        priors=[
            mixture_prior(torch.eye(dim).double() * SPREAD**2 / dim, None)._replace(clusters=count + hp.SPARE_CLUSTERS)
            for count, dim in zip(KINDS, DIMS, strict=True)
        ],
        slots=data.slots,
        modality=modality,
        word=data.word,
        word_prior=torch.full((len(MODALITIES), data.words), hp.WORD_CONCENTRATION),
        blend=None,
        sentences=Clauses(
            bucket_tables,
            untagged,
            1,
            torch.ones(len(MODALITIES)),
            modality,
            grammar,
            data.scene,
            data.sizes,
            torch.ones(len(data.scene), int(data.sizes.max())),
        ),
    )


def true_state(data: Observations, kinds: list[Tensor], joint: Joint, generator: Generator) -> Assignments:
    """Start near the mode, as the search before the sweeps does."""
    words, grammar = torch.zeros(CHAINS, len(MODALITIES), joint.width, data.words), clause_grammar()
    for modality, count in enumerate(KINDS):
        words[:, modality, :count, FIRST_WORD[modality] : FIRST_WORD[modality + 1]] = torch.eye(count)
    words[:, OTHER, :, FIRST_WORD[OTHER] :] = 1 / FUNCTION_WORDS
    transitions = grammar.transitions(grammar.expected(torch.zeros(CHAINS, *grammar.concentration.shape)))
    syntax = Syntax(transitions, torch.ones(CHAINS, len(data.sizes), 4), torch.ones(CHAINS, 1, len(MODALITIES)))
    return draw_alignments(joint, [own.expand(CHAINS, -1) for own in kinds], words, syntax, generator)


def our_seconds(joint: Joint, state: Assignments, sweeps: int, generator: Generator) -> float:
    times = []
    for _ in range(WARM_UP + sweeps):
        began = time.perf_counter()
        state = sweep(joint, state, generator)
        torch.get_device_module(generator.device).synchronize()
        times.append(time.perf_counter() - began)
    return mean(times[WARM_UP:])


def for_peer(
    data: Observations, joint: Joint, state: Assignments
) -> tuple[numpy_grounder.Model, list[numpy_grounder.Scene]]:
    """Hand the model and the first chain's state over, scene by scene."""
    grammar, scenes, tokens = clause_grammar(), [], np.cumsum([0, *data.lengths])
    for tables in joint.sentences.tables:
        for column, scene in enumerate(tables.bucket.scene.tolist()):
            rows = [data.scene_of_row(modality) == scene for modality in GROUNDED]
            said = slice(tokens[scene], tokens[scene + 1])
            scenes.append(
                numpy_grounder.Scene(
                    features=[data.features[modality][own].double().numpy() for modality, own in enumerate(rows)],
                    words=data.word[said].numpy(),
                    landmark_prior=tables.weights[0, :, :, column].double().numpy(),
                    clusters=[state.clusters[modality][0, own].numpy() for modality, own in enumerate(rows)],
                    slots=(state.alignment.slot[0, said, None] == tables.bucket.slot[:, column]).numpy().argmax(1),
                    choices=np.zeros(0, int),
                    first=int(state.alignment.first[0, scene]),
                )
            )
    model = numpy_grounder.Model(
        priors=[(*prior[:4], prior.scatter.numpy()) for prior in joint.priors],
        word_prior=joint.word_prior.double().numpy(),
        concentration=grammar.concentration.double().numpy(),
        factors=grammar.factors.numpy(),
        emitting_slots={tables.bucket.objects: tables.emitting_slot.numpy() for tables in joint.sentences.tables},
        stray_rates=np.array(hp.STRAY_RATES),
    )
    return model, scenes


def peer_seconds(model: numpy_grounder.Model, scenes: list[numpy_grounder.Scene]) -> tuple[float, float]:
    """Return the seconds for each scene, and those for the parameters, with the chains shared out between the cores."""
    with ProcessPoolExecutor(PEER_PROCESSES, get_context("spawn"), threadpool_limits, (1,)) as pool:
        jobs = [pool.submit(numpy_grounder.seconds_a_sweep, model, scenes, PEER_SWEEPS) for _ in range(PEER_PROCESSES)]
        growing, fixed = np.mean([job.result() for job in jobs], axis=0) * CHAINS / PEER_PROCESSES
    return float(growing) / len(scenes), float(fixed)


@torch.inference_mode()
def run() -> list[Row]:
    table, generator = [], Generator().manual_seed(0)
    for scenes, sweeps in SWEEPS.items():
        data, kinds = corpus(scenes)
        joint = joint_of(data)
        state = true_state(data, kinds, joint, generator)
        peer = f"NumPy loop over scenes, scaled up from {min(SWEEPS)}"
        if scenes == min(SWEEPS):
            peer, (a_scene, fixed) = "NumPy loop over scenes", peer_seconds(*for_peer(data, joint, state))
        work = f"Grounder sweep of {CHAINS} chains, {scenes:,} scenes"
        table.append((work, peer, fixed + a_scene * scenes, our_seconds(joint, state, sweeps, generator)))
    return table
