"""The sets of objects that people may call a stack or a group."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from groundcore.reference.relations import Relations

SPRAWL = 3.0  # of groups of a given number, one that sprawls by a noticeable step more is this many nats less likely


class Groups(NamedTuple):
    members: Bool[np.ndarray, "group object"]
    coherence: Float[np.ndarray, " group"]  # the odds of each being the one meant


def groups_of(
    relations: Relations, eligible: Bool[np.ndarray, " object"], kind: str | None, count: int | None
) -> Groups:
    """Where nothing is stacked, "a stack of blocks" is a row of them that is seen from above."""
    if kind == "stack" and (len(relations.stacks) or eligible.all()):
        stacks = relations.stacks & eligible
        stacks = stacks[stacks.sum(1) > 1]
        return Groups(stacks, stacks.sum(1) * (0.02 ** np.abs(stacks.sum(1) - count) if count else 1.0))
    if eligible.sum() < max(2, count or 0):
        return Groups(np.zeros((0, len(eligible)), bool), np.zeros(0))
    distances = relations.distances()
    return _tightest(distances, eligible, count) if count else _linked(distances, eligible)


def _tightest(distances: np.ndarray, eligible: np.ndarray, count: int) -> Groups:
    """Return each object with its nearest neighbours."""
    ranks = np.where(eligible, distances, np.inf)[eligible].argsort(1).argsort(1)
    members = np.unique(ranks < count, axis=0)
    sprawl = np.array([distances[np.ix_(own, own)].sum() / count / max(1, count - 1) for own in members])
    return Groups(members, np.exp(SPRAWL * (sprawl.min() - sprawl)))


def _linked(distances: np.ndarray, eligible: np.ndarray) -> Groups:
    """Return the sets that average linkage joins, each weighted by how long it stays apart from the rest."""
    rows = np.flatnonzero(eligible)
    merges = linkage(squareform(distances[np.ix_(rows, rows)], checks=False), "average")
    members = list(np.eye(len(eligible), dtype=bool)[rows])
    joined = np.full(2 * len(rows) - 1, 1.5 * merges[-1, 2])
    for one, other, height, _ in merges:
        members.append(members[int(one)] | members[int(other)])
        joined[[int(one), int(other)]] = height
    lifetimes = np.log(joined[len(rows) :].clip(min=1e-6) / merges[:, 2].clip(min=1e-6)) + 0.02
    clusters = np.array(members[len(rows) :])
    return Groups(clusters, lifetimes * clusters.sum(1) ** 2)
