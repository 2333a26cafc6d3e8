"""Requests about generated scenes, with the answers that the generator's own description of each scene gives."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

import wordground
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.raycast import render
from datamodules.scenes.relations import relations_between

WORDINGS = {
    "on": ["on top of", "sitting on"],
    "under": ["underneath"],
    "inside": ["in", "inside"],
    "beside": ["next to"],
    "to the left of": ["left of", "on the left side of"],
    "to the right of": ["to the right of"],
    "in front of": ["in front of"],
    "behind": ["behind"],
}


class Request(NamedTuple):
    kind: str
    text: str
    allowed: set  # the objects that a robot may be sent to
    answerable: bool = True  # or else the right answer is anything but found


def scenes(count, seed=2000):
    for number in range(count):
        scene = sample_scene(np.random.default_rng([seed, number]), twins=number % 3 == 2)
        rgb, depth, mask, camera = render(scene)
        yield wordground.View(rgb, depth, camera, mask), scene.things


def requests_about(things):
    def having(**said):
        return {thing.id for thing in things if all(getattr(thing, name) == word for name, word in said.items())}

    names = {thing: f"the {thing.color} {thing.kind}" for thing in things if len(having(color=thing.color)) == 1}

    def plural(thing):
        return f"{thing.color} {thing.kind}{'es' if thing.kind.endswith('s') else 's'}"

    for thing, name in names.items():
        yield Request("colour", f"the {thing.color} one", {thing.id})
        yield Request("polite", f"Can you get me {name}, please?", {thing.id})
        yield Request("exclusion", f"anything but {name}", having() - {thing.id})
        yield Request("prohibition", f"don't touch {name}", set(), False)
        yield Request("foreign negation", f"nicht {name}", set(), False)
        yield Request("count", f"both {plural(thing)}", set(), False)
        other_finish = "matte" if thing.material == "metallic" else "metallic"
        yield Request("finish", f"the {other_finish} {thing.color} {thing.kind}", set(), False)
    for thing in set(things) - names.keys():
        twins = sorted((one for one in things if one.color == thing.color), key=lambda one: one.position[0])
        yield Request("plural", f"both {plural(thing)}", having(color=thing.color))
        yield Request("ambiguous", f"the {thing.color} one", set(), False)
        if twins[1].position[0] - twins[0].position[0] > 0.05:
            yield Request("superlative", f"the leftmost {thing.color} {thing.kind}", {twins[0].id})
    for (one, name), (other, landmark) in permutations(names.items(), 2):
        clear, loose = (relations_between(one, other, clearly=clearly) for clearly in (True, False))
        for relation in clear:
            rivals = {thing.id for thing in things if relation in relations_between(thing, other)}
            for wording in WORDINGS[relation]:
                yield Request("relation", f"{name} {wording} {landmark}", {one.id})
            if rivals == {one.id}:
                yield Request("unnamed", f"the object {relation} {landmark}", rivals)
        if "inside" in clear:
            yield Request("source", f"take the object out of {landmark}", {one.id})
        elif "inside" not in loose:
            yield Request("not inside", f"{name} in {landmark}", set(), False)
