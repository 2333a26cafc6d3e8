"""What all data sources share: features for every picture, and splits by item."""

import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from lightning import LightningDataModule

from groundcore.corpus.examples import Corpus, Correction, Description, Problem
from groundcore.corpus.pointing import row_pointed
from groundcore.errors import WordgroundError
from groundcore.learning.training_set import TrainingSet
from groundcore.pretrained import CPU, Pretrained
from groundcore.prior.siglip import Siglip
from groundcore.progress import progress_bar
from groundcore.vision.features import Percept, Recipe, perceive
from groundcore.vision.pictures import Picture

FOLDS = 4


class Split(NamedTuple):
    train: list[str]
    test: list[str]


class Share(NamedTuple):
    """What one rank saw."""

    listing: list[tuple[str, str]]  # the item and file name of every rank's pictures
    outcomes: list[Percept | str]  # for each of its own, the objects or the reason to skip it


class GroundingData(LightningDataModule, ABC):
    """A source says how to `read` its corpus, and the rest follows.

    `test_fraction` is the share of items held out: 0 tests nothing, and None cross-validates.
    """

    def __init__(
        self, recipe: Recipe, seed: int = 0, test_fraction: float | None = None, prior: Pretrained | None = None
    ) -> None:
        super().__init__()
        if test_fraction is not None and not 0 <= test_fraction < 1:
            raise WordgroundError(f"data.test_fraction must be at least 0 and under 1, not {test_fraction}.")
        self.recipe, self.seed, self.test_fraction = recipe, seed, test_fraction
        self.prior, self.device, self.embed = prior, CPU, True
        self.seen: dict[str, list[tuple[Picture, Percept]]] = {}  # only the items that are both seen and described

    @abstractmethod
    def read(self) -> Corpus:
        """List the pictures and descriptions, downloading or generating them if need be."""

    def setup(self, stage: str | None = None) -> None:
        if not self.seen:
            self.assemble([self.perceive_share()])

    def perceive_share(self, rank: int = 0, ranks: int = 1) -> Share:
        """Read the corpus, and compute the features of one rank's pictures."""
        self.corpus = self.read()
        pictures = self._described_pictures()
        own = [picture for _, picture in pictures[rank::ranks]]
        pixels = any(one.at for one in self.corpus.descriptions) or any(one.at for one in self.corpus.corrections)
        outcomes = perceive(own, self.recipe, self.device, self.siglip, pixels, self.embed)
        progress = progress_bar("Features", len(own), bool(rank), iterable=outcomes, unit="picture")
        return Share(
            [(item, picture.path.name) for item, picture in pictures],
            [_objects_or_cause(picture, outcome) for picture, outcome in zip(own, progress, strict=True)],
        )

    def assemble(self, shares: Sequence[Share]) -> None:
        """Put the ranks' shares together, on a rank that has perceived one."""
        corpus = self.corpus
        if any(share.listing != shares[0].listing for share in shares):
            raise WordgroundError(f"{corpus.source}: the ranks found different pictures. Give each the same data.")
        described = {description.item for description in corpus.descriptions}
        self._report([item for item in described if item not in corpus.pictures], "described objects have no pictures")
        self._report([item for item in corpus.pictures if item not in described], "objects have no descriptions")
        for number, (item, picture) in enumerate(self._described_pictures()):
            place, rank = divmod(number, len(shares))
            if isinstance(outcome := shares[rank].outcomes[place], Percept):
                self.seen.setdefault(item, []).append((picture, outcome))
            else:
                corpus.problems.append(Problem(str(picture.path), f"skipped: {outcome}"))
        if not self.seen:
            first = f" {': '.join(corpus.problems[0])}" if corpus.problems else ""
            raise WordgroundError(f"no item has both a description and a picture that shows an object.{first}")
        corrected = {correction.item for correction in corpus.corrections}
        self._report(list(corrected - self.seen.keys()), "corrected objects are not in the data")
        corpus.descriptions = list(self._with_ids(corpus.descriptions, "description"))
        corpus.corrections = list(self._with_ids(corpus.corrections, "correction"))
        described = {description.item for description in corpus.descriptions}
        self.seen = {item: own for item, own in self.seen.items() if item in described}
        if not self.seen:
            raise WordgroundError(f"every description points at nothing. {': '.join(corpus.problems[-1])}")

    @property
    def siglip(self) -> Siglip | None:
        return Siglip(self.prior, self.device) if self.prior else None

    @property
    def descriptions(self) -> list[Description]:
        return [description for description in self.corpus.descriptions if description.item in self.seen]

    def fingerprint(self, item: str) -> str:
        """Know an item again by its first picture, under any name."""
        return self.seen[item][0][0].fingerprint()

    def splits(self) -> list[Split]:
        """Return the splits to test on. Items in one parent folder, such as a class's, are spread over both sides."""
        items = sorted(self.seen)
        if self.test_fraction == 0 or (self.test_fraction is None and len(items) == 1):
            return []
        rng = random.Random(self.seed)
        rng.shuffle(items)
        items.sort(key=lambda item: PurePosixPath(item).parent)
        if self.test_fraction is None:
            tests = [items[fold::FOLDS] for fold in range(min(FOLDS, len(items)))]
        elif len(items) == 1:
            raise WordgroundError("one item is too few to hold any out. Set data.test_fraction=0.")
        else:
            count, offset = min(max(1, round(self.test_fraction * len(items))), len(items) - 1), rng.random()
            tests = [[items[int((number + offset) * len(items) / count)] for number in range(count)]]
        return [Split(sorted(set(items) - set(test)), sorted(test)) for test in tests]

    def final_items(self) -> list[str]:
        """Return the items that the saved model learns from."""
        return self.splits()[0].train if self.test_fraction else sorted(self.seen)

    def training_set(self, items: Sequence[str]) -> TrainingSet:
        chosen = set(items)
        return TrainingSet(
            items,
            [[percept for _, percept in self.seen[item]] for item in items],
            [description for description in self.corpus.descriptions if description.item in chosen],
            [correction for correction in self.corpus.corrections if correction.item in chosen],
            self.siglip,
            self.device,
        )

    def _with_ids[Said: (Description, Correction)](self, rows: Sequence[Said], what: str) -> Iterator[Said]:
        """Give each row that points the id of its object. One that points at nothing would teach the wrong thing."""
        for one in rows:
            if one.item not in self.seen:
                yield one
                continue
            try:
                row = row_pointed(percept := self.seen[one.item][0][1], one.object, one.at)
                yield one._replace(object=None if row is None else int(percept.ids[row]))
            except WordgroundError as error:
                self.corpus.problems.append(
                    Problem(self.corpus.source, f"the {what} in row {one.row} is skipped: {error}")
                )

    def _described_pictures(self) -> list[tuple[str, Picture]]:
        described = {description.item for description in self.corpus.descriptions}
        return [(item, one) for item, own in self.corpus.pictures.items() if item in described for one in own]

    def _report(self, items: Collection[str], what: str) -> None:
        if items:
            self.corpus.problems.append(Problem(self.corpus.source, f"{len(items)} {what}: {', '.join(sorted(items))}"))


def _objects_or_cause(picture: Picture, outcome: Percept | WordgroundError) -> Percept | str:
    if isinstance(outcome, Percept):
        return outcome if len(outcome) else "no object can be seen"
    return str(outcome).removeprefix(f"{picture.path}: ")
