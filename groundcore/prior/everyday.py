"""The everyday kinds and qualities of everyday.toml, and which kinds each name is true of."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Everyday(NamedTuple):
    kinds: Sequence[str]
    kinds_named: Mapping[str, Sequence[int]]
    rivals: Mapping[str, tuple[str, Sequence[str]]]  # for each name of a quality, that quality and all of its group
    looks: Sequence[str]
    hollow: frozenset[int]
    usual_names: Sequence[Sequence[str]]  # of each kind
    spoken: Sequence[str]
    room: Sequence[str]
    robot: Sequence[str]
    settings: Sequence[str]  # supports, large containers and rooms, which are seldom segmented
    distractors: Sequence[str]  # all nouns that an open description is compared with

    def kinds_with(self, name: str) -> frozenset[int]:
        """A translation may be of either of two names: "box or tin"."""
        return frozenset(kind for one in name.split(" or ") for kind in self.kinds_named.get(one, ()))


@cache
def everyday() -> Everyday:
    listed = tomllib.loads((files("groundcore.prior") / "everyday.toml").read_text("utf-8"))
    broader = {name: _names(names) for name, names in (listed["broader"] | listed["kinds"]).items()}
    for name in listed["broader"].keys() & listed["kinds"].keys():
        broader[name] += _names(listed["broader"][name])
    kinds_named = defaultdict(list)
    for number, kind in enumerate(listed["kinds"]):
        names = [kind]
        for name in names:
            names += [other for other in broader.get(name, []) if other not in names]
        for name in names:
            kinds_named[name.replace("-", " ")].append(number)
    rivals = {
        name: (quality, list(group))
        for group in listed["qualities"].values()
        for quality, names in group.items()
        for name in (quality, *_names(names))
    }
    # A kind's own name may be worded for the network, as "3d cube" is, and not as people speak.
    usual = [[kind] * (kind.replace(" ", "", 1).isalpha()) + broader[kind][:1] for kind in listed["kinds"]]
    hollow = frozenset(kind for name in _names(listed["hollow"]) for kind in kinds_named[name])
    distractors = (files("groundcore.prior") / "distractors.txt").read_text("utf-8").splitlines()
    return Everyday(
        list(listed["kinds"]),
        dict(kinds_named),
        rivals,
        _names(listed["looks"]),
        hollow,
        usual,
        _names(listed["spoken"]),
        _names(listed["room"]),
        _names(listed["robot"]),
        _names(listed["settings"]),
        list(dict.fromkeys([*listed["kinds"], *_names(listed["settings"]), *distractors])),
    )


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name]
