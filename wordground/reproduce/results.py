"""What an experiment is, and what it yields."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from wordground.reproduce.lab import Lab, NotRun

Figures = Mapping[str, float]  # a figure's standard deviation goes by its name and `_sd`


class Result(NamedTuple):
    labels: Mapping[str, str | int]
    figures: Figures
    published: Figures
    not_run: str | None


class Experiment(NamedTuple):
    title: str
    run: Callable[[Lab], Iterable[Result]]
    across: str | None = None  # the label whose values head the table's columns; else the figures do
    plot: Callable[[Lab, Sequence[Result], Path], None] | None = None


def attempt(
    labels: Mapping[str, str | int], published: Figures | None, figures: Callable[..., Figures], *of: Any
) -> Result:
    """Return the result of `figures(*of)`, or the reason that there is none."""
    try:
        return Result(labels, figures(*of), published or {}, None)
    except NotRun as reason:
        return Result(labels, {}, published or {}, str(reason))


def shipped(package: str, name: str) -> Any:
    """Read a YAML file that lies beside a paper's experiments."""
    return yaml.safe_load((files(f"wordground.reproduce.{package}") / f"{name}.yaml").read_text("utf-8"))
