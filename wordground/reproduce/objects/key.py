"""The words and phrases to ask about, derived from all the descriptions and used only for scoring."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from datamodules.base import GroundingData
from groundcore.text.stopwords import phrases
from groundcore.text.vocabulary import Vocabulary
from gsem.labels import labels_of
from wordground.evaluation.agreement import TRUE_SHARE

MANY_ITEMS = 20
LEAST_TRUE_ITEMS, LEAST_OF_FEW = 3, 2  # with fewer than two, nothing is left to learn from once one is held out
LEAST_PHRASE_USES = 5


class Key(NamedTuple):
    vocabulary: Vocabulary
    phrases: dict[str, tuple[int, int]]  # each with the numbers of its words


def key_of(data: GroundingData) -> Key:
    """Keep the words that are true of several items, and the pairs of them that are too and are often said in a row."""
    labels = labels_of(data.training_set(sorted(data.seen)), denoise=False)
    least = LEAST_TRUE_ITEMS if len(data.seen) >= MANY_ITEMS else LEAST_OF_FEW
    true = labels.shares >= TRUE_SHARE
    kept = (true.sum(0) >= least).nonzero()[:, 0]
    vocabulary, true = Vocabulary(labels.vocabulary.entries[word] for word in kept.tolist()), true[:, kept]

    uses = Counter(
        (first, second)
        for one in data.descriptions
        for run in phrases(one.text, one.language).runs
        for first, second in pairwise(vocabulary.number(word, one.language) for word in run)
        if first is not None and second is not None and first != second
    )
    pairs = [pair for pair, count in uses.items() if count >= LEAST_PHRASE_USES and true[:, pair].all(1).sum() >= least]
    return Key(vocabulary, {" ".join(vocabulary.entries[word].word for word in pair): pair for pair in sorted(pairs)})
