"""How surely each word is true of each instance: the prior, moved by what was said of it and of its pseudo-class.

Each class has a rate at which a word is said of it, and each instance has its class's rate or else one of its own. How
far the prior is right about the word, the classes' breadth and how often instances depart from them are summed out.
"""

from collections.abc import Sequence
from itertools import product

import torch
from jaxtyping import Float, Int
from torch import Tensor

from groundcore.linalg import mean_by, sum_by
from gsem import hyperparameters as hp
from gsem.instances import Examples
from gsem.pseudo_classes import PseudoClasses
from gsem.rates import rate_log_likelihoods, truth_at
from gsem.ridge import ByWord

TRUTH = truth_at(hp.RATES)
CELLS_AT_ONCE = 50_000  # instances x words, so that the tables stay in the processor's cache


def targets_of(examples: Examples, classes: PseudoClasses | None, prior: ByWord | None) -> ByWord:
    """Return each word's target for each instance. The user's corrections stand as they are."""
    mentions, totals, targets = examples.mentions, examples.totals, examples.targets
    groups = [(torch.ones_like(examples.corrected[0]), [torch.arange(len(mentions))])]
    if classes:
        groups = [
            (~classes.colour_words, classes.partitions),
            (classes.colour_words, [classes.of_instance, *classes.by_colour[:2]]),
        ]
    for words, partitions in (group for group in groups if group[0].any()):
        own = None if prior is None else prior[:, words]
        targets[:, words] = posterior_targets(mentions[:, words], totals[:, words], examples.noise, partitions, own)
    # A word that is said now and then of anything, as "heavy" may be, is about something that cannot be seen.
    is_unseen = (targets.mean(0) > hp.EVERYTHING) & (2 * mentions.sum(0) < totals.sum(0))
    return torch.where(examples.corrected | is_unseen, examples.targets, targets)


def posterior_targets(
    mentions: ByWord,
    totals: ByWord,
    noise: Float[Tensor, " instance"],
    partitions: Sequence[Int[Tensor, " instance"]],
    prior: ByWord | None,
) -> ByWord:
    """Return the expected truth of each word, beyond what it has of an instance of which nothing is known."""
    parts = torch.arange(mentions.shape[1]).split(max(1, CELLS_AT_ONCE // len(mentions)))
    targets = []
    for words in parts:
        likelihoods = rate_log_likelihoods(mentions[:, words], totals[:, words], noise[:, None, None]).softmax(-1)
        base = torch.full(likelihoods.shape[:2], hp.BASE_RATE).logit()
        priors = (
            [base] if prior is None else [base.lerp(prior[:, words].logit(hp.SUREST), trust) for trust in hp.TRUSTS]
        )
        options = product(priors, partitions, hp.DEPARTURES)
        outcomes = (
            _given(likelihoods + 1e-30, own.sigmoid(), pseudo_class, departure)
            for own, pseudo_class, departure in options
        )
        log_evidence, truths = zip(*outcomes, strict=True)
        targets.append((torch.stack(log_evidence).softmax(0)[:, None] * torch.stack(truths)).sum(0))
    unknown = _rates_given(torch.tensor(hp.BASE_RATE)) @ TRUTH
    return ((torch.cat(targets, dim=1) - unknown) / (1 - unknown)).clamp(0, 1)


def _given(
    likelihoods: Float[Tensor, "instance word rate"],
    prior: ByWord,
    pseudo_class: Int[Tensor, " instance"],
    departure: float,
) -> tuple[Float[Tensor, " word"], ByWord]:
    """Return the log evidence, and the expected truths."""
    alone = departure * _rates_given(prior) * likelihoods
    with_class = (1 - departure) * likelihoods
    by_class_rate = with_class + alone.sum(-1, keepdim=True)
    by_class = sum_by(pseudo_class, by_class_rate.log().flatten(1)).unflatten(1, (-1, len(hp.RATES)))
    joint = _rates_given(mean_by(pseudo_class, prior)).log() + by_class
    expected = (with_class * TRUTH + (alone @ TRUTH)[..., None]) / by_class_rate
    return joint.logsumexp(-1).sum(0), (joint.softmax(-1)[pseudo_class] * expected).sum(-1)


def _rates_given(true: Float[Tensor, "*cell"]) -> Float[Tensor, "*cell rate"]:
    return hp.IF_FALSE + true[..., None] * (hp.IF_TRUE - hp.IF_FALSE)
