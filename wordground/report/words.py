"""Each word with its best examples and its worst mistakes."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jaxtyping import Bool, Float
from torch import Tensor

from datamodules.base import GroundingData
from groundcore.corpus.examples import Description
from groundcore.corpus.writing import as_item, as_text
from groundcore.text.stopwords import phrases
from groundcore.text.tokens import tokenize
from groundcore.text.vocabulary import Entry, Vocabulary
from wordground.evaluation.agreement import Agreement
from wordground.evaluation.metrics import Scores
from wordground.report.thumbnails import Sight, Thumbnail, Thumbnails

MOST_CARDS = 120
EXAMPLES = 4
MISTAKES = 3
ROWS = 3


class Mistake(NamedTuple):
    item: str
    thumbnail: Thumbnail
    probability: float
    missed: bool  # the descriptions have the word and the model does not; else the other way round
    rows: list[Description]
    saying: int  # how many of the item's descriptions use the word
    described: int
    corrected: bool  # the truth is from labels.csv
    mend: str  # the line of labels.csv that would side with the model


class WordCard(NamedTuple):
    word: str
    language: str
    f1: float | None
    items: int  # of which it is true
    wrong: int  # items with a picture that the model got wrong
    examples: list[Thumbnail]
    mistakes: list[Mistake]


def words_of(scores: Scores, tested: bool, data: GroundingData, thumbnails: Thumbnails) -> list[WordCard]:
    """Return the scored words, the commonest first. Only the first `MOST_CARDS` get pictures."""
    agreement, evidence = scores.agreement, _Evidence(scores.agreement, data, thumbnails)
    probabilities, truths = agreement.table()
    words: list[WordCard] = []
    for number, entry in enumerate(agreement.vocabulary.entries):
        if (f1 := scores.words.get(entry.language, {}).get(entry.word)) is None:
            continue
        p, true, false = probabilities[:, number].nan_to_num(), truths[:, number] == 1, truths[:, number] == 0
        hits = evidence.one_an_item(true & (p > 0.5), p)
        errors = evidence.one_an_item((true & (p <= 0.5)) | (false & (p > 0.5)), (p - 0.5).abs())
        word = WordCard(
            entry.word, entry.language, f1 if tested else None, len(evidence.one_an_item(true, p)), len(errors), [], []
        )
        if len(words) < MOST_CARDS:
            word.examples.extend(evidence.thumbnail(row, entry) for row in hits[:EXAMPLES])
            word.mistakes.extend(evidence.mistake(row, entry, float(p[row])) for row in errors[:MISTAKES])
        words.append(word)
    return words


def rare_words(descriptions: Sequence[Description], vocabulary: Vocabulary) -> list[tuple[str, int]]:
    """Count the describing words that were said and yet not learned, the commonest first."""
    said = Counter((word, one.language) for one in descriptions for word in phrases(one.text, one.language).words)
    return [
        (word, count) for (word, language), count in said.most_common() if vocabulary.number(word, language) is None
    ]


class _Evidence:
    """Leads from a row of the agreement's table back to its picture and its descriptions."""

    def __init__(self, agreement: Agreement, data: GroundingData, thumbnails: Thumbnails) -> None:
        self.judged, self.vocabulary = agreement.judged, agreement.vocabulary
        self.data, self.thumbnails, self.corrected = data, thumbnails, agreement.corrected
        self.best_objects: dict[int, Tensor] = {}  # for each row, by word
        self.descriptions = defaultdict(list)
        for one in data.descriptions:
            self.descriptions[one.item, one.language].append(one)

    def one_an_item(self, among: Bool[Tensor, " picture"], rank: Float[Tensor, " picture"]) -> list[int]:
        """Return each item's highest row, the highest first."""
        rows = among.nonzero()[:, 0]
        best: dict[str, int] = {}
        for row in rows[rank[rows].argsort(descending=True, stable=True)].tolist():
            best.setdefault(self.judged[row].item, row)
        return list(best.values())

    def thumbnail(self, row: int, entry: Entry) -> Thumbnail:
        """Show the object in the picture that the word fits best."""
        grounder, item, view = self.judged[row]
        sight = Sight(item, *self.data.seen[item][view])
        number = grounder.vocabulary.number(entry.word, entry.language)
        if number is None or len(sight.percept) == 1:
            return self.thumbnails.of(sight, 0)
        if row not in self.best_objects:
            self.best_objects[row] = grounder.word_probabilities(sight.percept).nan_to_num().argmax(0)
        return self.thumbnails.of(sight, int(self.best_objects[row][number]))

    def mistake(self, row: int, entry: Entry, probability: float) -> Mistake:
        item, missed, number = self.judged[row].item, probability <= 0.5, self.vocabulary.concept_number(entry)
        own = self.descriptions[item, entry.language]
        saying = [
            one
            for one in own
            if any(self.vocabulary.number(token.word, entry.language) == number for token in tokenize(one.text))
        ]
        line = io.StringIO()
        csv.writer(line).writerow([as_item(item), as_text(entry.word), "false" if missed else "true"])
        return Mistake(
            item,
            self.thumbnail(row, entry),
            probability,
            missed,
            rows=(saying if missed else own)[:ROWS],
            saying=len(saying),
            described=len(own),
            corrected=(item, number) in self.corrected,
            mend=line.getvalue().rstrip(),
        )
