"""Figures that need no answer key: how well a model agrees with the held-out descriptions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torchmetrics import MeanMetric
from torchmetrics.functional.classification import binary_calibration_error, binary_f1_score

from groundcore.corpus.examples import Correction, Description
from groundcore.interfaces import Grounder
from groundcore.linalg import mean_by
from groundcore.text.tokens import tokenize
from groundcore.text.vocabulary import Entry, Vocabulary
from groundcore.vision.features import Percept

TRUE_SHARE = 0.10  # of an item's descriptions
FALSE_SHARE = 0.02  # between the two, a word is not scored
UNSCORED = -1
DESCRIPTIONS_AT_ONCE = 1024


class Outcomes(NamedTuple):
    """One word on a run of held-out pictures."""

    probabilities: Float[Tensor, " picture"]
    truth: Int[Tensor, " picture"]


class Judged(NamedTuple):
    """One held-out picture, and the model that was asked about it."""

    grounder: Grounder
    item: str
    view: int


class Agreement:
    """Gathers the outcomes of one or more trials. A word that only some folds learned is a miss in the others."""

    def __init__(self, vocabularies: Sequence[Vocabulary]) -> None:
        entries = {entry[:2]: entry for vocabulary in reversed(vocabularies) for entry in vocabulary.entries}
        self.vocabulary = Vocabulary(entries.values())
        self.judged: list[Judged] = []
        self.corrected: set[tuple[str, int]] = set()  # item and word
        self.probabilities: list[Tensor] = []
        self.truths: list[Tensor] = []
        # Rank zero tests alone, so there is nobody to wait for.
        self.retrieval, self.retrieval_chance = (MeanMetric(sync_on_compute=False) for _ in range(2))

    def update(
        self,
        grounder: Grounder,
        percepts: Mapping[str, Sequence[Percept]],
        descriptions: Sequence[Description],
        corrections: Sequence[Correction] = (),
    ) -> None:
        numbers = {item: number for number, item in enumerate(percepts)}
        item_of_picture = torch.tensor([numbers[item] for item, own in percepts.items() for _ in own])
        # A word fits a scene when it fits any object in it.
        own = torch.stack([grounder.word_probabilities(one).amax(0) for own in percepts.values() for one in own])
        probabilities = torch.full((len(own), len(self.vocabulary)), torch.nan)
        probabilities[:, [self.vocabulary.concept_number(entry) for entry in grounder.vocabulary.entries]] = own

        by_item = mean_by(item_of_picture, probabilities)
        evidence = by_item.nan_to_num(1.0).clamp(min=0.01).log()

        mentions, totals = torch.zeros_like(by_item), torch.zeros_like(by_item)
        for batch in batched(descriptions, DESCRIPTIONS_AT_ONCE, strict=False):
            items, (uses, spoken) = torch.tensor([numbers[one.item] for one in batch]), self._uses(batch)
            mentions.index_add_(0, items, uses)
            totals.index_add_(0, items, spoken)
            scores = uses @ evidence.T
            best = scores == scores.amax(1, keepdim=True)
            self.retrieval.update(best.gather(1, items[:, None])[:, 0] / best.sum(1))
        self.retrieval_chance.update(torch.full((len(descriptions),), 1 / len(numbers)))

        shares = mentions / totals  # NaN, and so unscored, where the item has no description in the word's language
        truth = torch.where(shares >= TRUE_SHARE, 1, torch.where(shares <= FALSE_SHARE, 0, UNSCORED))
        for item, text, true, *_ in corrections:
            for word in self._numbers(text, self.vocabulary.languages) if item in numbers else []:
                truth[numbers[item], word] = true
                self.corrected.add((item, word))
        self.judged += [Judged(grounder, item, view) for item, own in percepts.items() for view in range(len(own))]
        self.probabilities.append(probabilities)
        self.truths.append(truth.to(torch.int8)[item_of_picture])

    def table(self) -> tuple[Float[Tensor, "picture word"], Int[Tensor, "picture word"]]:
        """Return the probabilities and the truths, with a row for each of `judged`."""
        return torch.cat(self.probabilities), torch.cat(self.truths)

    def outcomes(self) -> dict[Entry, Outcomes]:
        """Return the scored pictures of each word that some model learned and that is true of some held-out item."""
        probabilities, truths = self.table()
        counted = ((truths == 1).any(0) & ~probabilities.isnan().all(0)).nonzero()[:, 0].tolist()
        scored = truths != UNSCORED
        return {
            self.vocabulary.entries[word]: Outcomes(
                probabilities[scored[:, word], word].nan_to_num(0.0), truths[scored[:, word], word].long()
            )
            for word in counted
        }

    def compute(self) -> tuple[dict[str, Any], dict[str, dict[str, float]]]:
        """Return the figures, and each word's F1 by language."""
        figures: dict[str, Any] = {}
        words: dict[str, dict[str, float]] = defaultdict(dict)
        if outcomes := self.outcomes():
            for entry, outcome in outcomes.items():
                words[entry.language][entry.word] = float(binary_f1_score(*outcome, validate_args=False))
            always_yes = [2 * float(truth.sum() / (truth.sum() + len(truth))) for _, truth in outcomes.values()]
            figures["word_f1"] = sum(sum(scores.values()) for scores in words.values()) / len(outcomes)
            figures["word_f1_chance"] = sum(always_yes) / len(outcomes)
            probabilities, truth = (torch.cat(part) for part in zip(*outcomes.values(), strict=True))
            figures["calibration_error"] = float(binary_calibration_error(probabilities, truth))
        figures["retrieval"] = float(self.retrieval.compute())
        figures["retrieval_chance"] = float(self.retrieval_chance.compute())
        return figures, dict(words)

    def _numbers(self, text: str, languages: Sequence[str]) -> list[int]:
        numbers = (self.vocabulary.number(token.word, language) for token in tokenize(text) for language in languages)
        return [number for number in numbers if number is not None]

    def _uses(self, descriptions: Sequence[Description]) -> tuple[Tensor, Tensor]:
        """Return which words each description uses, and which are of its language."""
        uses = torch.zeros(len(descriptions), len(self.vocabulary))
        cells = [
            row * len(self.vocabulary) + number
            for row, one in enumerate(descriptions)
            for number in self._numbers(one.text, [one.language])
        ]
        uses.view(-1)[cells] = 1
        languages = {
            language: torch.tensor([float(entry.language == language) for entry in self.vocabulary.entries])
            for language in {one.language for one in descriptions}
        }
        return uses, torch.stack([languages[one.language] for one in descriptions])
