"""A test of draws against exact probabilities, and ways to break the sampler that such tests must notice."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import torch
from scipy import special, stats

from bayes import gibbs, mixtures
from bayes.sentence import clause_chain

SIGNIFICANCE = 1e-5  # the suite makes some hundreds of comparisons


class Mismatch(AssertionError):
    """The sampler disagrees with the oracle. A broken sampler must fail in this way, and not by crashing."""


def require(agrees, message):
    if not agrees:
        raise Mismatch(message)


def assert_drawn_from(drawn, outcomes, log_weights):
    """Pearson's test, with rare outcomes pooled. An outcome may be listed several times."""
    expected, observed = Counter(), Counter(drawn)
    for outcome, probability in zip(outcomes, special.softmax(log_weights).tolist(), strict=True):
        expected[outcome] += probability * len(drawn)
    require(observed.keys() <= expected.keys(), f"impossible draws: {observed.keys() - expected.keys()}")
    cells = np.array([(observed[outcome], due) for outcome, due in expected.items()])
    rare = cells[:, 1] < 10
    seen, due = np.vstack([cells[~rare], cells[rare].sum(0)]).T
    chance = stats.chi2.sf(((seen - due) ** 2 / due.clip(min=10)).sum(), len(due))
    require(chance > SIGNIFICANCE, f"draws this far off have probability {chance:.1e}")


def equation_16(patch):
    """As printed: a word's referent is weighted by its Gaussian density too."""
    draw_alignments = gibbs.draw_alignments

    def broken(joint, clusters, words, syntax, generator):
        densities = []
        for terms, cluster, prior in zip(joint.terms, clusters, joint.priors, strict=True):
            gaussians = mixtures.draw_gaussians(*mixtures.conjugate_update(terms, cluster, prior), prior, generator)
            unweighted = gaussians._replace(log_weight=torch.zeros_like(gaussians.log_weight))
            densities.append(mixtures.cluster_log_weights(terms, unweighted).gather(1, cluster[:, None])[:, 0].exp())
        density = torch.cat(densities, dim=1)
        density = torch.nn.functional.pad(density, (0, joint.slots.size - density.shape[1]), value=1.0)

        def draw(table, category, *rest):
            by_slot = table.take_along_dim(category[..., None], dim=1) * density[..., None]
            return joint.sentences.draw(by_slot, torch.arange(joint.slots.size).expand_as(category), *rest)

        return draw_alignments(joint._replace(sentences=SimpleNamespace(draw=draw)), clusters, words, syntax, generator)

    patch.setattr(gibbs, "draw_alignments", broken)


def deaf_clusters(patch):
    """Eq. 12 to 14 without their product over words."""
    sweep = mixtures.sweep
    patch.setattr(mixtures, "sweep", lambda *arguments: sweep(*arguments[:4]))


def blind_clusters(patch):
    """Eq. 12 to 14 without their Gaussians."""
    cluster_log_weights = mixtures.cluster_log_weights
    patch.setattr(mixtures, "cluster_log_weights", lambda terms, gaussians: cluster_log_weights(0 * terms, gaussians))


def words_forgotten(patch):
    """Eq. 17 without its counts."""
    word_counts = gibbs.word_counts
    patch.setattr(gibbs, "word_counts", lambda *arguments: 0 * word_counts(*arguments))


def extra_degrees_of_freedom(patch):
    """Eq. 21 with each row counted twice in the Wishart's degrees of freedom."""
    posterior = mixtures.posterior

    def broken(sums, prior):
        belief = posterior(sums, prior)
        return belief._replace(size=2 * belief.size)

    patch.setattr(mixtures, "posterior", broken)


def focus_ignored(patch):
    patch.setattr(clause_chain, "draw_opening_prior", lambda log_weights, *_: torch.ones_like(log_weights[:, 0]))
