"""The posterior over answers, from the worlds and readings that give each.

People ask for what is there, and say enough to single it out. So a world counts for more where the request makes
sense in it, and the answer's probability is the weighted share of the worlds and readings that give it.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from groundcore.reference.expression import Reading
from groundcore.reference.layout import Objects
from groundcore.reference.resolve import Resolver, rank
from groundcore.reference.worlds import Sets

# How likely a request is where nothing fits it, and where several do; 1 where it is apt.
ABSENT, AMBIGUOUS = 0.15, 0.12


class _Outcomes:
    """The weight of each answer, summed over worlds and readings."""

    def __init__(self, objects: int) -> None:
        self.found: dict[tuple[int, ...], float] = defaultdict(float)
        self.any, self.chosen = np.zeros(objects), np.zeros(objects)
        self.ambiguous = self.total = 0.0

    def add(self, reading: Reading, sets: list[Sets], fits: Objects, weight: float) -> np.ndarray:
        """Return the worlds in which something is missing."""
        aptness, clear = np.full(len(sets[0]), weight / len(sets[0])), np.ones(len(sets[0]), bool)
        meant = np.zeros_like(sets[0])
        for target, members in zip(reading.targets, sets, strict=True):
            count, wanted = members.sum(1), target.count or 1
            if target.quantifier == "any" and (target.count or not target.plural):
                aptness *= count >= wanted
                if len(sets) > 1 or wanted > 1:
                    members = members & (rank(np.broadcast_to(fits, members.shape), members) < wanted)
            elif target.plural and not target.count:
                aptness *= np.select([count == 0, count == 1], [0, 0.5 if target.quantifier != "all" else 0.3], 1)
            else:
                aptness *= np.select([count < wanted, count > wanted], [0, AMBIGUOUS], 1)
                clear &= count == wanted
            meant |= members
        self.total += aptness.sum()
        self.ambiguous += aptness[~clear].sum()
        self.chosen += aptness @ meant
        (target, *others) = reading.targets
        if not others and target.quantifier == "any" and not target.plural:
            self.any += aptness @ meant
        else:
            kept = clear & (aptness > 0)
            _, first, which = np.unique(_keys(meant[kept]), return_index=True, return_inverse=True)
            for members, own in zip(meant[kept][first], np.bincount(which, aptness[kept]), strict=True):
                self.found[tuple(np.flatnonzero(members).tolist())] += own
        return aptness == 0

    def best(self) -> tuple[tuple[int, ...], float]:
        found = dict(self.found)
        for row in np.flatnonzero(self.any).tolist():
            found[row,] = found.get((row,), 0) + self.any[row]
        return max(found.items(), key=lambda pair: pair[1], default=((), 0.0))


class Posterior(NamedTuple):
    reading: Reading  # the one that the scene bears out best
    shares: dict[str, float]  # of found, ambiguous and none
    found: tuple[int, ...]
    meant: Objects  # the probability that each object is among those meant
    fits: Objects


def compute_posterior(readings: Mapping[Reading, float], resolver: Resolver, absence: float) -> Posterior:
    """`absence` is how likely the request is in a world where nothing fits it."""
    worlds, objects = resolver.worlds.shape
    outcomes, fits, missing = _Outcomes(objects), np.zeros(objects), np.zeros(worlds)
    support = dict.fromkeys(readings, 0.0)
    for reading, weight in readings.items():
        if reading.targets:
            denoted = [resolver.denote(target) for target in reading.targets]
            own = np.max([one.fits.mean(0) for one in denoted], axis=0)
            fails = outcomes.add(reading, [one.members for one in denoted], own, weight)
            fits, missing, support[reading] = fits + weight * own, missing + weight * fails, weight * (1 - fails.mean())
    # A reading that fails is mostly evidence for another reading, and not that the thing is absent.
    absent = absence * float((missing**3).mean())
    total, (found, weight) = outcomes.total + absent, outcomes.best()
    shares = {"found": weight / total, "ambiguous": outcomes.ambiguous / total, "none": absent / total}
    return Posterior(max(support, key=support.__getitem__), shares, found, outcomes.chosen / total, fits)


def _keys(sets: Sets) -> np.ndarray:
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    return packed.view(f"V{packed.shape[1]}")[:, 0]
