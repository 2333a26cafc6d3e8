"""The command that trains."""

import os
import shlex
import statistics
import textwrap
import traceback
from argparse import Namespace
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from groundcore.errors import WordgroundError
from wordground.cli.output import note, print_json, print_table, say
from wordground.evaluation import metrics
from wordground.training import ranks, run
from wordground.training.fitting import new_trainer
from wordground.training.multirun import Job, jobs_of, train_apart
from wordground.training.settings import read_settings

PROBLEMS_SHOWN = 10


def train(options: Namespace) -> None:
    overrides = options.settings
    jobs = jobs_of(overrides) if options.multirun else [Job(overrides, [], read_settings(overrides))]
    if options.show:
        say(yaml.safe_dump_all([job.settings for job in jobs], allow_unicode=True, sort_keys=False).rstrip())
        return
    for job in jobs:
        ranks.check_devices(trainer := new_trainer(job.settings))
    if options.multirun and not ranks.by_torchrun():
        _train_each(jobs, options.json)
        return
    with ranks.launched(trainer):
        if not trainer.is_global_zero:
            with suppress(KeyboardInterrupt):
                run.follow()
        elif options.multirun:
            _train_each(jobs, options.json)
        else:
            result = run.train(jobs[0].settings)
            show_metrics(result.metrics, options.json)
            if not options.json:
                say(*result.notes, _next_steps(result))


def _train_each(jobs: list[Job], as_json: bool) -> None:
    """A run that fails does not stop the others, and the command fails at the end."""
    finished, figures, failed = [], [], []
    for number, job in enumerate(jobs, 1):
        note(f"Run {number} of {len(jobs)}: {_short(job.settings['out'])}")
        try:
            content = _trained(job)
        except Exception as error:
            if isinstance(error, ranks.RanksLost) or (ranks.count() > 1 and not isinstance(error, WordgroundError)):
                raise
            note(f"wordground: {error}" if isinstance(error, WordgroundError) else traceback.format_exc())
            failed.append(Path(job.settings["out"]).name)
            continue
        finished.append(job)
        figures.append(content["figures"])
        if as_json:
            print_json({"out": job.settings["out"], "varied": job.varied, **content})
    if finished and not as_json:
        _summarise(finished, figures)
        say(f"\nEach run has its own folder in {_short(Path(job.settings['out']).parent)}, with a report.html.")
    if failed:
        raise WordgroundError(f"{len(failed)} of {len(jobs)} runs failed: {'; '.join(failed)}. The causes are above.")


def _trained(job: Job) -> dict[str, Any]:
    if new_trainer(job.settings).num_devices > ranks.count():  # its ranks are yet to be started
        return train_apart(job)
    content = run.train(job.settings).metrics
    _warn(content["problems"])
    return content


def _summarise(jobs: list[Job], figures: list[dict[str, Any]]) -> None:
    """Print a row for each run, and then one for each set of runs that differ only in their seed."""
    names = [name for name in metrics.HEADLINES if any(name in own for own in figures)]
    rows, alike = [], defaultdict(list)
    for job, own in zip(jobs, figures, strict=True):
        rows.append([" ".join(job.varied), *(f"{own[name]:.3f}" if name in own else "" for name in names)])
        alike[tuple(word for word in job.varied if not word.startswith("seed="))].append(own)
    for varied, runs in alike.items():
        if len(runs) > 1:
            spreads = (_spread([own[name] for own in runs if name in own]) for name in names)
            rows.append([" ".join([*varied, f"mean ± sd of {len(runs)} seeds"]), *spreads])
    print_table(["run", *names], rows)


def _spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""


def _next_steps(result: run.FinishedRun) -> str:
    command = shlex.join(["wordground", "describe", _short(result.out / "model.ckpt"), _short(result.example)])
    return f"\nThe results are in {_short(result.out)}; open report.html there to see them. Try:\n  {command}"


def _warn(problems: list[dict[str, str]]) -> None:
    for problem in problems[:PROBLEMS_SHOWN]:
        note(f"{_short(problem['file'])}: {textwrap.shorten(problem['problem'], 200)}")
    if len(problems) > PROBLEMS_SHOWN:
        note(f"... and {len(problems) - PROBLEMS_SHOWN} more problems, listed in metrics.json")


def show_metrics(content: dict[str, Any], as_json: bool) -> None:
    _warn(content["problems"])
    if as_json:
        print_json(content)
        return
    items, figures = content["items"], content["figures"]
    say(f"{content['model']} learned {content['vocabulary']} words from {items['train']} items.")
    if figures:
        rows = [
            [meaning, f"{figures[name]:.3f}", f"{figures[f'{name}_chance']:.3f}" if f"{name}_chance" in figures else ""]
            for name, meaning in metrics.MEANINGS.items()
            if name in figures
        ]
        print_table([f"{content['protocol']}: {items['test']}", "figure", "chance"], rows)


def _short(path: str | os.PathLike[str]) -> str:
    return min(os.path.relpath(path), os.fspath(path), key=len)
