"""Draw a scene: choose its objects, pile some up, set them out, and check that the camera sees them all."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from datamodules.scenes.kinds import KINDS, METRES_A_UNIT
from datamodules.scenes.meshes import COMPASS, Floats
from datamodules.scenes.optics import frame
from datamodules.scenes.rays import survey
from datamodules.scenes.relations import facts, gaps
from datamodules.scenes.scene import COLORS, MATERIALS, Scene, Setting, Thing, numbered
from groundcore.errors import WordgroundError

MAX_OBJECTS = 20
DEGREES_DOWN = (27, 50)
GAP = (0.008, 0.05)
MIN_PIXELS, MIN_VISIBLE_SHARE = 400, 0.6
TRIES_A_CAST = 4

SUPPORTS = [name for name, kind in KINDS.items() if kind.top]
CONTAINERS = [name for name, kind in KINDS.items() if kind.hollow]
STACK_CHANCE, FILL_CHANCE = 0.25, 0.14
OVERHANG = 1.35  # how far past a support's edge an object may reach, in its radii
# These even out how often each kind is seen: holders have their own way into a scene, and long things seldom fit one.
KIND_WEIGHTS = (
    dict.fromkeys(KINDS, 1.0)
    | dict.fromkeys(SUPPORTS, 0.2)
    | dict.fromkeys(CONTAINERS, 0.6)
    | dict.fromkeys(["car", "cup", "knife"], 1.4)
)

Pile = list[Thing]  # an object on the table, and the one on or inside it if there is one


def sample_scene(rng: np.random.Generator, objects: int | None = None, *, twins: bool = False) -> Scene:
    """Draw a scene of 3 or 4 objects, or of `objects`. No kind or colour recurs while there is an unused one.

    With `twins`, two of the objects share their kind and colour. No other two ever share both.
    """
    objects = int(rng.integers(3, 5)) if objects is None else objects
    if not 1 + twins <= objects <= MAX_OBJECTS:
        raise WordgroundError(f"this scene can have {1 + twins} to {MAX_OBJECTS} objects, not {objects}.")
    crowding = max(1, objects / 4)
    for attempt in count():
        if attempt % TRIES_A_CAST == 0:
            piles = _cast(objects, twins, rng)
        things = numbered(_set_out(piles, crowding**0.6, rng), rng)
        lowest, highest = DEGREES_DOWN
        viewpoint = frame(things, rng.uniform(highest - (highest - lowest) / crowding, highest))
        scene = Scene(things, viewpoint, Setting.sample(rng))
        pixels, share = survey(scene)
        is_visible = pixels.min() >= MIN_PIXELS / crowding**1.2 and share.min() >= MIN_VISIBLE_SHARE / crowding**0.3
        if is_visible and (objects == 1 or any(facts(things, clearly=True))):
            break
    return scene


def _cast(objects: int, twins: bool, rng: np.random.Generator) -> list[Pile]:
    piles: list[Pile] = []
    things: list[Thing] = []
    while (wanted := objects - twins - len(things)) > 0:
        luck = rng.random() if wanted > 1 else 1
        holders = SUPPORTS if luck < STACK_CHANCE else CONTAINERS if luck < STACK_CHANCE + FILL_CHANCE else []
        unused_holders = [kind for kind in _least_used(KINDS, (thing.kind for thing in things)) if kind in holders]
        piles.append(_pile(unused_holders, things, rng) if unused_holders else [_new_thing(things, rng)[0]])
        things += piles[-1]
    if twins:
        original = things[rng.integers(len(things))]
        piles.append([replace(_new_thing([], rng, original.kind)[0], color=original.color)])
    return piles


def _pile(holders: list[str], others: list[Thing], rng: np.random.Generator) -> Pile:
    """One of the holders with an object on or inside it; or alone, when nothing that is left to choose fits."""
    name = holders[rng.integers(len(holders))]
    kind = KINDS[name]
    seat = kind.top or kind.hollow
    assert seat is not None
    for _ in range(20):
        holder, (width, _, height) = _new_thing(others, rng, name, size="big" if kind.hollow else None)
        load, _ = _new_thing([*others, holder], rng, size="small" if kind.hollow or holder.size == "small" else None)
        radius = seat.radius * width
        spare = radius * (OVERHANG if kind.top else 1) - load.shape.outline.max()
        if spare > 0:
            x, y = COMPASS[rng.integers(len(COMPASS))] * rng.uniform(0, min(spare, radius / 4))
            return [holder, load.moved(x, y, seat.height * height)]
    return [holder]


def _new_thing(
    others: list[Thing], rng: np.random.Generator, kind: str | None = None, size: str | None = None
) -> tuple[Thing, Floats]:
    """An object unlike the others, standing at the origin, and the factors that its model was scaled by."""
    if kind is None:
        kinds = _least_used(KINDS, (thing.kind for thing in others))
        weights = np.array([KIND_WEIGHTS[name] for name in kinds])
        kind = str(rng.choice(kinds, p=weights / weights.sum()))
    free_colors = [color for color in COLORS if all((color, kind) != (other.color, other.kind) for other in others)]
    color = str(rng.choice(_least_used(free_colors, (thing.color for thing in others))))
    size = size or str(rng.choice(list(METRES_A_UNIT)))
    shape, factors = KINDS[kind].vary(size, rng)
    return Thing(kind, color, size, str(rng.choice(MATERIALS)), shape), factors


def _least_used(names: Iterable[str], used: Iterable[str]) -> list[str]:
    uses = Counter(used)
    fewest = min(uses[name] for name in names)
    return [name for name in names if uses[name] == fewest]


def _set_out(piles: list[Pile], spacing: float, rng: np.random.Generator) -> list[Thing]:
    """Put each pile next to an earlier one, keeping the group compact so that the camera can come close."""
    things: list[Thing] = []
    places: list[Floats] = []
    taken: list[Floats] = []
    for n in rng.permutation(len(piles)):
        footprint = np.max([thing.footprint for thing in piles[n]], axis=0)
        place: Floats = np.zeros(2)
        if places:
            choices = [_free_place(footprint, places, taken, spacing, rng) for _ in range(1 + len(places))]
            place = min(choices, key=lambda choice: np.hypot(*(choice - np.mean(places, axis=0))))
        places.append(place)
        taken.append(footprint + COMPASS @ place)
        things += [thing.moved(*place) for thing in piles[n]]
    return things


def _free_place(
    footprint: Floats, places: list[Floats], taken: list[Floats], spacing: float, rng: np.random.Generator
) -> Floats:
    """A place roughly in line with some pile, sideways or in depth, that leaves a gap to every pile."""
    while True:
        neighbour = rng.integers(len(places))
        bearing = (rng.integers(4) * len(COMPASS) // 4 + rng.integers(-2, 3)) % len(COMPASS)
        overlap = -gaps(taken[neighbour], footprint + COMPASS @ places[neighbour])[bearing]
        place = places[neighbour] + COMPASS[bearing] * (overlap + spacing * rng.uniform(*GAP))
        if all(gaps(other, footprint + COMPASS @ place).max() >= GAP[0] for other in taken):
            return place
