"""One configuration, cross-validated by object. Only the training descriptions are ever thinned or shuffled."""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import torch

from datamodules.base import GroundingData
from groundcore.corpus.examples import Description
from groundcore.errors import WordgroundError
from groundcore.interfaces import Grounder
from gsem.model import Gsem
from wordground.evaluation.agreement import Agreement
from wordground.reproduce.lab import Lab, Measurement, trained
from wordground.reproduce.objects.key import key_of
from wordground.reproduce.objects.scoring import compound, f1_scores
from wordground.training.settings import Settings


def cross_validate(lab: Lab, settings: Settings, percent: int, noise: int) -> Measurement:
    """Return each word's and phrase's F1, the CPU seconds of a fit, and the first fold's latent means."""
    data = lab.data(settings)
    key, splits = key_of(data), data.splits()[: 1 if lab.small else None]
    if not splits or not len(key.vocabulary):
        raise WordgroundError(f"{data.corpus.source}: no word is true of enough objects to be tested.")
    fits = []
    for fold, split in enumerate(splits):
        training_set, rng = data.training_set(split.train), random.Random(f"{settings['seed']} {fold}")
        fits.append(
            trained(
                settings, replace(training_set, descriptions=degraded(training_set.descriptions, percent, noise, rng))
            )
        )
    grounders, seconds = zip(*fits, strict=True)

    agreement = Agreement([key.vocabulary, *(grounder.vocabulary for grounder in grounders)])
    for grounder, split in zip(grounders, splits, strict=True):
        percepts = {item: [percept for _, percept in data.seen[item]] for item in split.test}
        agreement.update(grounder, percepts, [one for one in data.descriptions if one.item in percepts])
    columns = torch.tensor([agreement.vocabulary.concept_number(entry) for entry in key.vocabulary.entries])

    def scores(text: str, words: Sequence[int]) -> list[Measurement]:
        own, tables = columns[list(words)], zip(agreement.probabilities, agreement.truths, strict=True)
        folds = [compound(probabilities[:, own], truths[:, own]) for probabilities, truths in tables]
        # Seeded by the text, so that every model is tried on the same draws.
        f1 = f1_scores(folds, random.Random(f"{settings['seed']} {text}"))
        return [{"text": text, "language": key.vocabulary.entries[words[0]].language, **f1}] if f1 else []

    return {
        "objects": len(data.seen),
        "seconds": mean(seconds),
        "words": [one for number, entry in enumerate(key.vocabulary.entries) for one in scores(entry.word, [number])],
        "phrases": [one for text, words in key.phrases.items() for one in scores(text, words)],
        "latents": _latents(grounders[0], data),
        "held_out": splits[0].test,
    }


def degraded(descriptions: Sequence[Description], percent: int, noise: int, rng: random.Random) -> list[Description]:
    """Keep `percent` of the descriptions, and shuffle `noise` percent of those among their items."""
    kept = rng.sample(descriptions, max(1, round(len(descriptions) * percent / 100)))
    count = round(len(kept) * noise / 100)
    items = rng.sample([one.item for one in kept[:count]], count)
    return [one._replace(item=item) for one, item in zip(kept, items, strict=False)] + kept[count:]


def _latents(grounder: Grounder, data: GroundingData) -> dict[str, list[float]]:
    """Return each item's latent mean, averaged over its pictures."""
    if not isinstance(grounder, Gsem):
        return {}
    means = {item: torch.cat([grounder.latent(one) for _, one in own]).mean(0) for item, own in data.seen.items()}
    return {item: [round(value, 3) for value in vector.tolist()] for item, vector in means.items()}
