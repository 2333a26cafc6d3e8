"""What the Gibbs sweep needs of a sentence model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jaxtyping import Float, Int
from torch import Generator, Tensor
from torch.nn.functional import pad

from bayes.features import MODALITIES, OTHER, SPATIAL
from bayes.sentence.grammar import PADDING
from bayes.sentence.messages import Chooser
from bayes.sentence.slots import Bucket
from groundcore import draws


class Alignment(NamedTuple):
    """What each token is about, with the counts that the sentence model's parameters are drawn from."""

    slot: Int[Tensor, "chain token"]
    cues: Float[Tensor, "chain tag modality"]  # counts
    choices: Float[Tensor, "chain choice option"]  # counts of the grammar's
    first: Int[Tensor, "chain sentence"]  # the object that each sentence opens with
    log_picks: Float[Tensor, " chain"]  # the prior probability of the other objects picked


class BucketTables(NamedTuple):
    """A bucket, with what is the same in every sweep."""

    bucket: Bucket
    modality: Int[Tensor, " local"]
    weights: Tensor  # word by word, each local slot's share of its modality; by clause, the landmark's prior
    emitting_slot: Int[Tensor, "state referent landmark"]


@dataclass
class SentenceModel(ABC):
    tables: Sequence[BucketTables]
    tag: Int[Tensor, " token"]  # each token's cue, such as its position; one more for the padding
    tags: int
    modalities: Float[Tensor, " modality"]  # one where a modality is in use
    modality: Int[Tensor, " slot"]

    @abstractmethod
    def draw_syntax(self, alignment: Alignment, generator: Generator) -> Any:
        """Draw the model's own parameters, given the alignment."""

    @abstractmethod
    def draw(self, table: Tensor, category: Tensor, column: Tensor, syntax: Any, choose: Chooser) -> Alignment:
        """Draw every token's slot, where `table[chain, category[chain, slot], column[token]]` is its likelihood."""

    @abstractmethod
    def evidence(self, alignment: Alignment) -> Float[Tensor, " chain"]:
        """Return the log prior probability of an alignment."""

    def _emissions(
        self, table: Tensor, category: Tensor, column: Tensor, cues: Float[Tensor, "chain tag modality"] | None
    ) -> Iterator[tuple[BucketTables, Float[Tensor, "chain step local sentence"]]]:
        flat, chains = table.flatten(1), len(table)
        offsets, column = category * table.shape[2], pad(column, (0, 1))
        for tables in self.tables:
            bucket = tables.bucket
            cells = offsets[:, None, bucket.slot] + column[bucket.token][:, None]
            emissions = flat.gather(1, cells.flatten(1)).view(chains, *cells.shape[1:])
            if cues is not None:
                emissions *= cues[:, self.tag[bucket.token][:, None], tables.modality[:, None]]
            yield tables, with_padding(emissions, bucket, len(column) - 1, self.modalities[tables.modality])

    def _finish(self, local: Sequence[Tensor]) -> tuple[Int[Tensor, "chain token"], Tensor]:
        """From each bucket's local slots to each token's slot in the corpus, and the counts of cues."""
        slot = local[0].new_empty(len(local[0]), len(self.tag))
        for tables, own in zip(self.tables, local, strict=True):
            bucket = tables.bucket
            slot[:, bucket.token.flatten()] = bucket.slot.expand(len(own), -1, -1).gather(1, own).flatten(1)
        cell = self.tag[:-1] * len(MODALITIES) + self.modality[slot[:, :-1]]
        return slot[:, :-1], draws.tally(cell, self.tags * len(MODALITIES)).view(len(slot), self.tags, -1)


def with_padding(
    emissions: Float[Tensor, "... step local sentence"], bucket: Bucket, padding: int, used: Tensor
) -> Tensor:
    """Let the padding's slot alone speak past a sentence's end, and silence the slots that cannot speak at all."""
    local, ended = bucket.local, bucket.token == padding
    emissions = emissions.mul_(used[:, None] * ~ended[:, None])
    emissions[..., local.start(SPATIAL) : local.start(OTHER) : bucket.objects + 1, :] = 0
    emissions[..., local.start(OTHER) + PADDING, :] = ended
    return emissions
