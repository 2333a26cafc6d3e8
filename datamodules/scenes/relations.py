"""The eight spatial relations, as predicates on a referent and a landmark.

A relation *holds* where a listener could accept it, and holds *clearly* where nobody would dispute it. Sentences
state only clear relations, but every one that holds counts when asking what else a sentence could mean.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from datamodules.scenes.meshes import COMPASS, Floats
from datamodules.scenes.scene import Thing

TOUCHING = 0.002
NEAR, CLEARLY_NEAR = 0.06, 0.025
CLEAR_CONE = np.radians(30)
OPPOSITE = np.roll(np.arange(len(COMPASS)), len(COMPASS) // 2)


class Fact(NamedTuple):
    referent: Thing
    relation: str
    landmark: Thing


def gaps(footprint: Floats, other: Floats) -> Floats:
    """The free space from a footprint to another in each direction of `COMPASS`. The largest is their distance."""
    return -other[OPPOSITE] - footprint


def _distance(one: Thing, other: Thing) -> float:
    return float(gaps(one.footprint, other.footprint).max())


def _offset(referent: Thing, landmark: Thing) -> Floats:
    return np.subtract(referent.position, landmark.position)[:2]


def _on_table(*things: Thing) -> bool:
    return all(thing.bottom < TOUCHING for thing in things)


def _on(referent: Thing, landmark: Thing, clearly: bool) -> bool:
    is_level_with_top = abs(referent.bottom - landmark.top) < TOUCHING
    return is_level_with_top and bool((COMPASS @ referent.position[:2] < landmark.footprint).all())


def _under(referent: Thing, landmark: Thing, clearly: bool) -> bool:
    return _on(landmark, referent, clearly)


def _inside(referent: Thing, landmark: Thing, clearly: bool) -> bool:
    is_below_rim = landmark.bottom < referent.bottom < landmark.top - TOUCHING
    return is_below_rim and bool((referent.footprint < landmark.footprint).all())


def _holds_up(holder: Thing, load: Thing) -> bool:
    return _on(load, holder, clearly=False) or _inside(load, holder, clearly=False)


def _beside(referent: Thing, landmark: Thing, clearly: bool) -> bool:
    if not clearly:
        return 0 < _distance(referent, landmark) < NEAR
    sideways, away = np.abs(_offset(referent, landmark))
    return _on_table(referent, landmark) and sideways > away and 0 < _distance(referent, landmark) < CLEARLY_NEAR


def _toward(direction: tuple[int, int], referent: Thing, landmark: Thing, clearly: bool) -> bool:
    offset = _offset(referent, landmark)
    if not clearly:
        return bool(offset @ direction > 0) and not (_holds_up(referent, landmark) or _holds_up(landmark, referent))
    return (
        _on_table(referent, landmark)
        and offset @ direction > np.cos(CLEAR_CONE) * np.hypot(*offset)
        and gaps(landmark.footprint, referent.footprint)[np.argmax(COMPASS @ direction)] > 0
    )


# Each relation goes by the phrase that states it.
RELATIONS: dict[str, Callable[[Thing, Thing, bool], bool]] = {
    "on": _on,
    "under": _under,
    "inside": _inside,
    "beside": _beside,
    "to the left of": partial(_toward, (-1, 0)),
    "to the right of": partial(_toward, (1, 0)),
    "in front of": partial(_toward, (0, -1)),
    "behind": partial(_toward, (0, 1)),
}


def relations_between(referent: Thing, landmark: Thing, *, clearly: bool = False) -> list[str]:
    """The phrases that make "the referent is ... the landmark" true."""
    return [
        name for name, holds in RELATIONS.items() if referent is not landmark and holds(referent, landmark, clearly)
    ]


def facts(things: Iterable[Thing], *, clearly: bool = False) -> Iterator[Fact]:
    return (
        Fact(referent, relation, landmark)
        for referent, landmark in permutations(things, 2)
        for relation in relations_between(referent, landmark, clearly=clearly)
    )
