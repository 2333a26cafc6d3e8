"""Hydra's multirun: one run for each combination of the values given, each in a folder of its own."""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from groundcore.cache import digest
from groundcore.errors import WordgroundError
from wordground.training.run_folder import choose_folder, new_folder
from wordground.training.settings import Settings, composing, is_path, prepare, read_settings

LONGEST_NAME = 100


class Job(NamedTuple):
    overrides: Sequence[str]
    varied: list[str]  # those in which it differs from the others
    settings: Settings


def jobs_of(overrides: Sequence[str]) -> list[Job]:
    """Check every run's settings before the first starts, so that a mistake does not wait until the night is over."""
    choices = [_choices(override) for override in overrides]
    jobs = [
        Job(words, [word for word, own in zip(words, choices, strict=True) if len(own) > 1], read_settings(words))
        for words in product(*choices)
    ]
    if not jobs:
        raise WordgroundError(f"{overrides[choices.index([])]}: there are no values to run.")
    first = jobs[0].settings
    parent = Path(first["out"] or new_folder("multirun", first))
    for _, varied, settings in jobs:
        settings["out"] = str(parent / _folder_name(varied))
        settings["logger"]["group"] = settings["logger"]["group"] or parent.name
        prepare("model", settings["model"])
        prepare("data", settings["data"])
        choose_folder(settings)
    return jobs


def train_apart(job: Job) -> dict[str, Any]:
    """Give the run a command of its own, so that a rank that dies takes no other run with it. Return its metrics."""
    group = QuotedString(job.settings["logger"]["group"], Quote.single).with_quotes()
    overrides = [*job.overrides, f"out={job.settings['out']}", f"logger.group={group}"]
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # which kills the command too
    try:
        return json.loads(subprocess.check_output([sys.executable, "-m", "wordground", "train", *overrides, "--json"]))
    except subprocess.CalledProcessError as error:
        raise WordgroundError(f"the run ended with status {error.returncode}.") from error
    finally:
        signal.signal(signal.SIGTERM, usual)


def _choices(override: str) -> list[str]:
    if is_path(override):
        return [override]
    with composing():
        (parsed,) = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides([override])
        if not parsed.is_sweep_override():
            return [override]
        if not parsed.is_discrete_sweep():
            raise WordgroundError(f"{override}: a multirun needs a list of values, as in seed=0,1,2.")
        return list(dict.fromkeys(f"{parsed.get_key_element()}={value}" for value in parsed.sweep_string_iterator()))


def _folder_name(varied: list[str]) -> str:
    """Spell out what varies. A name that had to be changed gets a hash, lest two runs share it."""
    name = ",".join(varied) or "run"
    safe = re.sub(r"[^\w.,=+-]", "_", name)[:LONGEST_NAME]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"
