"""Sentences and their scenes as padded tensors, in buckets of like size.

Whatever a word can refer to is a *slot*: an object's colour, geometry or size, an ordered pair, or a filler.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bayes.features import OTHER, SPATIAL
from bayes.sentence.grammar import FILLERS, LANDMARK, RELATION, Grammar

STEP_BUDGET = 6_000  # sentences x pairs in a bucket, so that a step's tensors stay in the processor's cache
GPU_BUCKETS = 50  # how many times larger a bucket is where launches, not caches, set the pace
LENGTH_SPREAD = 1.6  # a bucket's longest sentence over its shortest, unless it is small


class Slots(NamedTuple):
    """How the slots of some objects and their pairs are numbered. The last slot can emit nothing."""

    objects: int
    pairs: int

    def start(self, modality: int) -> int:
        return 3 * self.objects + self.pairs if modality == OTHER else modality * self.objects

    def of(self, modality: int) -> slice:
        return slice(self.start(modality), self.start(modality + 1))

    @property
    def size(self) -> int:
        return self.start(OTHER) + len(FILLERS) + 1

    def modalities(self) -> Int[Tensor, " slot"]:
        return torch.repeat_interleave(torch.tensor([*[self.objects] * 3, self.pairs, len(FILLERS) + 1]))


class Bucket(NamedTuple):
    """Sentences about scenes with the same number of objects. The sentence is the last axis, for fast row copies."""

    objects: int
    sentence: Int[Tensor, " sentence"]
    scene: Int[Tensor, " sentence"]
    token: Int[Tensor, "step sentence"]  # into the corpus's tokens; past a sentence's end, the one padding token
    slot: Int[Tensor, "local sentence"]  # the corpus's slot for each of the scene's own

    @property
    def local(self) -> Slots:
        """The scene's own slots, in which every pair has one, an object with itself too."""
        return Slots(self.objects, self.objects**2)


def buckets_of(
    lengths: Sequence[int], scene: Int[Tensor, " sentence"], sizes: Int[Tensor, " scene"], budget: int = STEP_BUDGET
) -> list[Bucket]:
    """Lay out sentences of these lengths, about these scenes, which hold `sizes` objects.

    Objects and pairs are numbered scene by scene, and pairs row by row, as in a batch of scene graphs.
    """
    pairs = sizes * (sizes - 1)
    slots = Slots(int(sizes.sum()), int(pairs.sum()))
    first_object, first_pair = sizes.cumsum(0) - sizes, pairs.cumsum(0) - pairs
    tokens = torch.arange(sum(lengths)).split(list(lengths))
    buckets = []
    for count, members in _groups(lengths, sizes[scene].tolist(), budget * (1 if scene.is_cpu else GPU_BUCKETS)):
        own = scene[members]
        token = pad_sequence([tokens[number] for number in members], padding_value=sum(lengths))
        objects = torch.arange(count)[:, None] + first_object[own]
        distinct = ~torch.eye(count, dtype=torch.bool).view(-1, 1)
        edges = (slots.start(SPATIAL) + distinct.cumsum(0) - 1 + first_pair[own]).where(distinct, slots.size - 1)
        rest = torch.arange(slots.start(OTHER), slots.size)[:, None].expand(-1, len(own))
        slot = torch.cat([*(slots.start(modality) + objects for modality in range(SPATIAL)), edges, rest])
        ended = torch.nn.functional.pad(token, (0, 0, 0, 1), value=sum(lengths))
        buckets.append(Bucket(count, torch.tensor(members), own, ended, slot))
    return buckets


def slots_of_states(grammar: Grammar, objects: int) -> Int[Tensor, "state referent landmark"]:
    """Return the local slot that emits in each state of the chain."""
    local, referent = Slots(objects, objects**2), torch.arange(objects)[:, None].expand(objects, objects)
    rows = []
    for state in grammar.states:
        if state.modality == OTHER:
            offset = torch.full_like(referent, state.filler)
        elif state.modality == SPATIAL:
            offset = referent * objects + referent.T
        else:
            offset = referent.T if state.role == LANDMARK else referent
        rows.append(local.start(state.modality) + offset)
    # A lone object has no landmark. States that cannot be reached would swamp the rescaling, so they are given
    # the object's pair with itself, which is always silent.
    unreachable = torch.tensor([objects == 1 and state.role in (LANDMARK, RELATION) for state in grammar.states])
    return torch.stack(rows).masked_fill(unreachable[:, None, None], local.start(SPATIAL))


def _groups(lengths: Sequence[int], objects: Sequence[int], budget: int) -> Iterator[tuple[int, list[int]]]:
    members: list[int] = []
    for number in sorted(range(len(lengths)), key=lambda number: (objects[number], lengths[number])):
        if members:
            count, load = objects[members[0]], len(members) * objects[members[0]] ** 2
            too_long = lengths[number] > LENGTH_SPREAD * lengths[members[0]] and load > 1000
            if objects[number] != count or load >= budget or too_long:
                yield count, members
                members = []
        members.append(number)
    if members:
        yield objects[members[0]], members
