"""What a model learns from: pictures as graphs, and what people said of them. The answer key is no part of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import cycle, islice
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Int
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import Sampler
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from groundcore.corpus.examples import Correction, Description
from groundcore.learning.alignment import Aligner, Referent
from groundcore.pretrained import CPU
from groundcore.prior.combination import Judge
from groundcore.prior.siglip import Siglip
from groundcore.reference.expression import Reading
from groundcore.reference.interpretation import interpret_description, interpret_descriptions
from groundcore.vision.features import Percept

STEPS_AN_EPOCH = 10


class Utterance(NamedTuple):
    """A description of one picture."""

    picture: int
    text: str
    language: str
    pointed: int | None = None  # the row of the object meant

    @property
    def reading(self) -> Reading:
        return _reading(self.text, self.language)


@dataclass(eq=False)
class TrainingSet(LightningDataModule):
    """The training side of one split of the data."""

    items: Sequence[str]
    pictures: Sequence[Sequence[Percept]]  # of each item
    descriptions: Sequence[Description]
    corrections: Sequence[Correction] = ()
    prior: Siglip | None = None
    device: torch.device = CPU  # for the heavy work before the fit

    def __post_init__(self) -> None:
        super().__init__()

    def train_dataloader(self) -> DataLoader:
        """Serve batches of pictures, of the size and with the randomness that the learner asks for."""
        learner: Any = self.trainer.lightning_module  # type: ignore[union-attr]
        batches = _RandomBatches(len(self.graphs), learner.batch_size, lambda: learner.epoch_generator("cpu", 1))
        return DataLoader(self.graphs, batch_sampler=batches, generator=torch.Generator())

    @cached_property
    def percepts(self) -> list[Percept]:
        return [percept for own in self.pictures for percept in own]

    @cached_property
    def graphs(self) -> list[Data]:
        """A picture's objects are the nodes, and their ordered pairs the edges. `row` numbers all objects."""
        item = [number for number, own in enumerate(self.pictures) for _ in own]
        sizes = [len(percept) for percept in self.percepts]
        return [
            Data(inputs=one.inputs, edge_index=one.pairs, row=rows, item=own, num_nodes=len(one))
            for one, own, rows in zip(self.percepts, item, torch.arange(sum(sizes)).split(sizes), strict=True)
        ]

    @cached_property
    def scenes(self) -> Batch:
        """Return all the graphs as one."""
        return Batch.from_data_list(self.graphs)

    @property
    def item_of_object(self) -> Int[Tensor, " object"]:
        return self.scenes.item[self.scenes.batch]

    @property
    def in_company(self) -> Bool[Tensor, " object"]:
        return self.scenes.ptr.diff()[self.scenes.batch] > 1

    @property
    def affirmations(self) -> list[Description]:
        """Return the corrections to true, each as a description in its item's language."""
        languages = {one.item: one.language for one in self.descriptions}
        true = (one for one in self.corrections if one.true)
        return [Description(one.item, one.word, languages[one.item], one.row, one.object) for one in true]

    @property
    def item_of_description(self) -> Int[Tensor, " description"]:
        numbers = {item: number for number, item in enumerate(self.items)}
        return torch.tensor([numbers[description.item] for description in self.descriptions])

    @cached_property
    def utterances(self) -> list[Utterance]:
        return self.paired(self.descriptions)

    def paired(self, descriptions: Sequence[Description]) -> list[Utterance]:
        """Pair each item's descriptions with its pictures in turn, until all of both have been used.

        One that points is about the first picture, in which the object was pointed out.
        """
        said: dict[str, list[Description]] = defaultdict(list)
        for description in descriptions:
            said[description.item].append(description)
        utterances, first = [], 0
        for item, percepts in zip(self.items, self.pictures, strict=True):
            ids, views = percepts[0].ids.tolist(), range(first, first + len(percepts))
            pointing = [one for one in said[item] if len(ids) > 1 and one.object in ids]
            others = [one for one in said[item] if len(ids) == 1 or one.object not in ids]
            utterances += [Utterance(first, one.text, one.language, ids.index(one.object)) for one in pointing]
            pairs = islice(zip(cycle(others), cycle(views)), max(len(others), len(views)))
            utterances += [Utterance(view, one.text, one.language) for one, view in pairs]
            first += len(percepts)
        return utterances

    def aligned(self, utterances: Sequence[Utterance]) -> Iterator[list[Referent]]:
        """Yield each utterance's referents, by the prior and by where its speaker pointed."""

        @lru_cache(64)
        def aligner(picture: int, language: str) -> Aligner:
            percept = self.percepts[picture]
            return Aligner(Judge(percept, language, self.prior if len(percept) > 1 else None, None))

        interpretations = interpret_descriptions([(one.text, one.language) for one in utterances])
        return (
            aligner(one.picture, one.language).align(interpretation.reading, one.pointed)
            for one, interpretation in zip(utterances, interpretations, strict=True)
        )


class _RandomBatches(Sampler[list[int]]):
    def __init__(self, pictures: int, batch_size: int, new_generator: Callable[[], torch.Generator]) -> None:
        self.pictures, self.batch_size, self.new_generator = pictures, batch_size, new_generator

    def __len__(self) -> int:
        return STEPS_AN_EPOCH

    def __iter__(self) -> Iterator[list[int]]:
        generator = self.new_generator()
        for _ in range(STEPS_AN_EPOCH):
            yield torch.randperm(self.pictures, generator=generator)[: self.batch_size].tolist()


@lru_cache(maxsize=50_000)
def _reading(text: str, language: str) -> Reading:
    return interpret_description(text, language).reading
