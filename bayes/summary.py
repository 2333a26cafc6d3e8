"""From the sampler's last sweeps to a trained model."""

from collections.abc import Sequence
from operator import add
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import normalize
from torch.utils._pytree import tree_map

from bayes import hyperparameters as hp
from bayes import mixtures
from bayes.features import GEOMETRY, SPATIAL
from bayes.gibbs import Assignments, Joint, word_counts
from bayes.model import Bayes
from bayes.posterior import Posterior
from bayes.preparation import Prepared
from bayes.regions import Regions
from bayes.sentence.reader import Reader
from groundcore.gallery import Gallery
from groundcore.linalg import average_linkage


class Summary(NamedTuple):
    """Sums over sweeps. A chain's clusters keep their numbers from one sweep to the next, so these can be added."""

    sweeps: int
    words: Float[Tensor, "chain modality cluster word"]
    cues: Float[Tensor, "chain tag modality"]
    choices: Float[Tensor, "chain choice option"]
    moments: list[Float[Tensor, "chain _cluster _term"]]


def summarise(joint: Joint, state: Assignments, earlier: Summary | None = None) -> Summary:
    modalities = zip(joint.terms, state.clusters, joint.priors, strict=True)
    moments = [mixtures.moments(terms, cluster, prior.clusters) for terms, cluster, prior in modalities]
    own = Summary(1, word_counts(joint, state), state.alignment.cues, state.alignment.choices, moments)
    return tree_map(add, own, earlier) if earlier else own


def pooled[Chains](parts: Sequence[Chains]) -> Chains:
    """Join the ranks' states or summaries, in which every tensor has a row for each chain."""
    return tree_map(lambda *own: torch.cat(own) if isinstance(own[0], Tensor) else own[0], *parts)


def kinds_of(state: Assignments, total: Summary) -> Int[Tensor, " object"]:
    """Return each object's kind: the first chain's geometry clusters, merged where their words are alike."""
    words = normalize(total.words[0, GEOMETRY])
    (kind,) = average_linkage(1 - words @ words.T, [hp.SAME_WORDS])
    return kind[state.clusters[GEOMETRY][0]]


def model_of(prepared: Prepared, joint: Joint, state: Assignments, total: Summary, gallery: Gallery) -> Bayes:
    text, slot = prepared.text, state.alignment.slot
    # A use marks out a word's region where most chains agree on its pair.
    usual = slot.mode(0).values
    kept = (joint.modality[usual] == SPATIAL) & ((slot == usual).float().mean(0) > 0.5)
    regions = Regions.of(text.data.features[SPATIAL], usual[kept] - joint.slots.start(SPATIAL), joint.word[kept])
    moments = [own / total.sweeps for own in total.moments]
    posterior = Posterior(joint.priors, moments, total.words / total.sweeps, regions)
    cues, choices = (own.mean(0) / total.sweeps for own in (total.cues, total.choices))
    reader = Reader(cues, choices, text.mode.salience) if text.mode else Reader(cues)
    cue_parts = prepared.tagging, prepared.semantics
    return Bayes(text.vocabulary, text.backwards, prepared.feature_map, posterior, reader, *cue_parts, gallery)
