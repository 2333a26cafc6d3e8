"""The state that all requests about one image share."""

from collections.abc import Sequence
from functools import cached_property

from groundcore.prior.combination import Judge
from groundcore.reference.relations import Relations
from groundcore.reference.worlds import Worlds

SIGHTINGS = 3  # frames of a stream, before which nothing is found


class Scene:
    """What is worked out once for all the requests about one picture."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    def is_new(self, rows: Sequence[int]) -> bool:
        sightings = self.judge.percept.sightings
        return sightings is not None and bool((sightings[list(rows)] < SIGHTINGS).any())

    @cached_property
    def relations(self) -> Relations:
        percept = self.judge.percept
        return Relations(self.judge.layout, percept.colours[:, -1].double().numpy())

    @cached_property
    def worlds(self) -> Worlds:
        return Worlds(len(self.judge.percept), self.judge.percept.rig, self.judge.look_alike())
