"""The command that runs a paper's experiments."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from groundcore.corpus.items import require_folder
from groundcore.errors import WordgroundError
from groundcore.files import write_text
from groundcore.text.fasttext_files import ENDINGS
from wordground.cli.output import note, print_json, print_table, say
from wordground.reproduce.lab import Lab
from wordground.reproduce.objects import experiments as objects
from wordground.reproduce.results import Experiment, Result
from wordground.reproduce.scenes import experiments as scenes
from wordground.reproduce.tables import LEGEND, table_of

PAPERS = {"gsem": objects.EXPERIMENTS, "bayes": scenes.EXPERIMENTS}


def reproduce(options: Namespace) -> None:
    experiments, lab = _chosen(PAPERS[options.paper], options.only), _lab(options)
    everything: list[Result] = []
    for name, experiment in experiments.items():
        (note if options.json else say)(f"{name}: {experiment.title}")
        results = []
        for result in experiment.run(lab):
            results.append(result)
            if options.json:
                print_json({"paper": options.paper, "experiment": name, **result._asdict()})
        _write(name, experiment, results, lab)
        if not options.json:
            table = table_of(results, experiment.across)
            print_table(table.columns, table.rows)
            say(*table.notes, "")
        everything += results
    if all(result.not_run for result in everything):
        raise WordgroundError(f"nothing could be run. {everything[0].not_run}")
    note(f"{LEGEND}\nThe tables and plots are in {lab.out}")


def _chosen(experiments: Mapping[str, Experiment], only: Sequence[str] | None) -> dict[str, Experiment]:
    if unknown := [name for name in only or () if name not in experiments]:
        raise WordgroundError(f"--only {unknown[0]}: choose from {', '.join(experiments)}.")
    return {name: experiments[name] for name in only or experiments}


def _lab(options: Namespace) -> Lab:
    """A mistyped path is bad input, and not a reason that an experiment could not run."""
    for root in filter(None, (options.umbc, options.uw, options.scenes)):
        require_folder(root)
    if options.vectors and not (options.vectors.is_file() and options.vectors.name.lower().endswith(ENDINGS)):
        raise WordgroundError(f"--vectors {options.vectors}: give a FastText .bin or .vec file.")
    if options.seed < 0:
        raise WordgroundError(f"--seed {options.seed}: give 0 or more.")
    out = options.out or Path("checkpoints", f"reproduce-{options.paper}")
    return Lab(out, options.seed, options.small, options.umbc, options.uw, options.scenes, options.vectors)


def _write(name: str, experiment: Experiment, results: Sequence[Result], lab: Lab) -> None:
    page = [f"# {experiment.title}", LEGEND, table_of(results, experiment.across).markdown()]
    if lab.small:
        page.insert(1, "Run with `--small`, so these figures say nothing about the paper.")
    if experiment.plot and any(result.figures for result in results):
        experiment.plot(lab, results, lab.out / f"{name}.png")
        page.append(f"![{experiment.title}]({name}.png)")
    write_text(lab.out / f"{name}.md", "\n\n".join(page) + "\n")
