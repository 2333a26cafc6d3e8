"""Where experiments get their data and models. Nothing is loaded or measured twice."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from datamodules.base import GroundingData
from groundcore.cache import digest
from groundcore.errors import WordgroundError
from groundcore.files import write_json
from groundcore.interfaces import Grounder
from groundcore.learning.training_set import TrainingSet
from wordground.training.fitting import fit_aside
from wordground.training.settings import Settings, data_of, prepare, prior_of, read_settings, recipe_of

Measurement = dict[str, Any]


class NotRun(Exception):
    """A result cannot be had on this machine or this data. The message says why."""


@dataclass
class Lab:
    out: Path
    seed: int = 0
    small: bool = False
    umbc: Path | None = None
    uw: Path | None = None
    scenes: Path | None = None
    vectors: Path | None = None
    _data: dict[str, GroundingData] = field(default_factory=dict, init=False)
    _failures: dict[Path, str] = field(default_factory=dict, init=False)

    def settings(self, *overrides: str) -> Settings:
        return _composed((f"seed={self.seed}", *overrides))

    def once(self, measure: Callable[..., Measurement], settings: Settings, **conditions: Any) -> Measurement:
        """Return `measure(self, settings, **conditions)`, from its file if there is one.

        The file is named after the composed settings, so two spellings of one configuration share it. A failure is
        not written down, so that the next run tries again.
        """
        asked = {"measure": measure.__name__, "settings": settings, "conditions": conditions, "small": self.small}
        file = self.out / "measurements" / f"{digest(json.dumps(asked, sort_keys=True))[:16]}.json"
        with suppress(OSError, ValueError, KeyError):
            return json.loads(file.read_bytes())["measured"]
        if file in self._failures:
            raise NotRun(self._failures[file])
        try:
            measured = measure(self, settings, **conditions)
        except WordgroundError as error:
            self._failures[file] = str(error)
            raise NotRun(str(error)) from error
        write_json(file, {**asked, "measured": measured})
        return measured

    def data(self, settings: Settings) -> GroundingData:
        """Return the data with its features, to be split by these settings' seed."""
        if settings["features"]["backbones"]:
            self.require_networks()
        name = repr((settings["data"], settings["features"], settings["model"]["descriptors"], settings["prior"]))
        if name not in self._data:
            loaded = data_of({**settings, "seed": self.seed}, recipe_of(settings), prior_of(settings))
            loaded.setup()
            self._data[name] = loaded
        data = copy(self._data[name])
        data.seed = settings["seed"]
        return data

    def require_networks(self) -> None:
        if self.small:
            raise NotRun("--small loads no pretrained network.")


def trained(settings: Settings, training_set: TrainingSet) -> tuple[Grounder, float]:
    """Return the model, and the CPU seconds that it took, which other work on the machine hardly changes."""
    start = time.process_time()
    learner = prepare("model", settings["model"])(training_set, settings["seed"])
    fit_aside(learner)
    return learner.grounder(), time.process_time() - start


@cache
def _composed(overrides: Sequence[str]) -> Settings:
    return read_settings(overrides)
