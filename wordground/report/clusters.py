"""What only the Bayesian grounder can show: its clusters, and sentences grounded word by word."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import torch
from PIL import Image

from bayes.features import GROUNDED, MODALITIES, SPATIAL
from bayes.model import Bayes
from groundcore.corpus.examples import Description
from groundcore.errors import WordgroundError
from groundcore.interfaces import Question
from groundcore.vision.features import read_with_mask
from wordground.answers import Grounding
from wordground.drawing import draw_grounding
from wordground.report.thumbnails import Sight, Thumbnail, Thumbnails

CHAIN = 0  # chains number their clusters differently, so they cannot be averaged here
MOST_OBJECTS = 400
MOST_CLUSTERS = 40  # in one modality
MEMBERS = 4
WORDS = 5
SENTENCES = 3


class Cluster(NamedTuple):
    words: list[tuple[str, int]]  # with how often each was said of it
    members: list[Thumbnail]


class GroundedSentence(NamedTuple):
    description: Description
    pieces: list[tuple[str, str]]  # the sentence cut into stretches, each with its modality
    image: Image.Image


def clusters_of(model: Bayes, sights: Sequence[Sight], thumbnails: Thumbnails) -> dict[str, list[Cluster]]:
    """Return each modality's clusters that have words or members, the most spoken of first."""
    objects = torch.tensor([len(sight.percept) for sight in sights]).cumsum(0)
    sights = sights[: 1 + int((objects < MOST_OBJECTS).sum())]
    features = [model.features(sight.percept) for sight in sights]
    found = {}
    for modality in GROUNDED:
        rows = torch.cat([own[modality] for own in features])
        subjects = [(sight, own) for sight in sights for own in _rows(sight, modality)]
        membership = model.posterior.membership(modality, rows)[CHAIN] * rows.isfinite().all(1)
        counts = model.posterior.counts[CHAIN, modality, : len(membership)]
        clusters = []
        for number in counts.sum(1).argsort(descending=True, stable=True)[:MOST_CLUSTERS].tolist():
            said = zip(*(part.tolist() for part in counts[number].topk(min(WORDS, counts.shape[1]))), strict=True)
            words = [(model.vocabulary.entries[word].word, round(count)) for count, word in said if count >= 1]
            members = (membership[number] > 0.5).nonzero()[:, 0].tolist()
            spread = [subjects[row] for row in members[:: max(1, len(members) // MEMBERS)][:MEMBERS]]
            if words or members:
                clusters.append(Cluster(words, [thumbnails.of(sight, *own) for sight, own in spread]))
        if any(cluster.words for cluster in clusters):
            found[MODALITIES[modality]] = clusters
    return found


def examples_of(model: Bayes, sights: Sequence[Sight], descriptions: Sequence[Description]) -> list[GroundedSentence]:
    """Ground the longest description of each of the first few items, however well that goes."""
    examples = []
    for sight in sights[:SENTENCES]:
        description = max((one for one in descriptions if one.item == sight.item), key=lambda one: len(one.text))
        with suppress(WordgroundError):  # the picture may have been moved
            (readings,) = model.ground([Question(sight.percept, description.text, description.language)])
            grounding = Grounding(description.text, readings)
            image = draw_grounding(*read_with_mask(sight.picture, sight.percept.segmenter), grounding, caption=False)
            image.thumbnail((720, 720))
            examples.append(GroundedSentence(description, _pieces(grounding), image))
    return examples


def _rows(sight: Sight, modality: int) -> list[list[int]]:
    return sight.percept.pairs.T.tolist() if modality == SPATIAL else [[row] for row in range(len(sight.percept))]


def _pieces(grounding: Grounding) -> list[tuple[str, str]]:
    pieces, end = [], 0
    for word in grounding.words:
        pieces += [(grounding.text[end : word.start], "other"), (word.word, word.modality)]
        end = word.end
    return [*pieces, (grounding.text[end:], "other")]
