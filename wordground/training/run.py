"""A whole training run: read the data, fit, test, and write the results."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lightning.pytorch.loggers import Logger, WandbLogger

from datamodules.base import GroundingData, Share
from groundcore.cache import digest
from groundcore.devices import from_each_rank
from groundcore.errors import WordgroundError
from groundcore.files import write_json
from groundcore.learner import Learner
from groundcore.learning.training_set import TrainingSet
from groundcore.learning.usage import learn_usage, usage_notes
from wordground.checkpoint import Checkpoint, Trial
from wordground.evaluation.comparison import verdict
from wordground.evaluation.metrics import assess, figures_of
from wordground.report.content import Report, report_of
from wordground.training import ranks
from wordground.training.baseline import baseline_figures
from wordground.training.fitting import fit, new_trainer
from wordground.training.loggers import check_logger, log_test, open_loggers
from wordground.training.run_folder import choose_folder, occupied
from wordground.training.settings import Settings, data_of, prepare, prior_of, recipe_of

RESUME_FORMAT = "2"  # raise it when a stopped run could no longer be continued


class FinishedRun(NamedTuple):
    out: Path
    metrics: dict[str, Any]
    notes: list[str]
    example: Path  # a picture to try the model on


def train(settings: Settings) -> FinishedRun:
    """Run on rank zero, while any others `follow`."""
    settings = {**settings, "out": str(choose_folder(settings))}
    check_logger(settings)
    prepare("model", settings["model"])
    ranks.from_rank_zero(settings)
    data = _perceived(settings)
    said = repr(data.descriptions), repr(data.corpus.corrections)
    with occupied(settings, digest(RESUME_FORMAT, *said, *map(data.fingerprint, data.seen))):
        return _train(data, settings)


def follow() -> None:
    """Take part in what rank zero announces: a run's settings, and then each fit's items. It reports any error."""
    while announced := ranks.from_rank_zero():
        with suppress(WordgroundError):
            if isinstance(announced, dict):
                data = _perceived(settings := announced)
            else:
                _fitted(data.training_set(announced), settings, Path(settings["out"]), [], "")


def _perceived(settings: Settings) -> GroundingData:
    """Return the data, of whose pictures each rank has seen a share."""

    def own_share() -> tuple[GroundingData, Share]:
        trainer, data = new_trainer(settings), data_of(settings, recipe_of(settings), prior_of(settings))
        data.device = trainer.strategy.root_device
        return data, data.perceive_share(trainer.global_rank, ranks.count())

    data, share = ranks.on_all_or_none(own_share)
    data.assemble(from_each_rank(share, ranks.count()))
    return data


def _fitted(training_set: TrainingSet, settings: Settings, folder: Path, loggers: list[Logger], title: str) -> Learner:
    learner = ranks.on_all_or_none(lambda: prepare("model", settings["model"])(training_set, settings["seed"]))
    fit(learner, settings, folder, loggers, title)
    return learner


def _train(data: GroundingData, settings: Settings) -> FinishedRun:
    out = Path(settings["out"])
    trials = []
    for number, split in enumerate(data.splits(), 1):
        if data.test_fraction:
            trials.append(Trial(split.test))
            continue
        with open_loggers(settings, folder := out / "folds" / str(number), f"fold {number}") as loggers:
            training_set = data.training_set(ranks.from_rank_zero(split.train))
            fold = _fitted(training_set, settings, folder, loggers, f"Training fold {number}")
            trials.append(Trial(split.test, grounder := fold.grounder(), learn_usage(training_set, grounder)))
            log_test(loggers, figures_of([(grounder, split.test)], data).figures, fold.global_step)

    final_items = data.final_items()
    with open_loggers(settings, out, "model") as loggers:
        training_set = data.training_set(ranks.from_rank_zero(final_items))
        learner = _fitted(training_set, settings, out, loggers, "Training model")
        report = _write_results(learner, training_set, trials, settings, data)
        log_test(loggers, report.metrics["figures"], learner.global_step)
        _publish(loggers, report, out)
    example = trials[0].items[0] if trials else final_items[0]
    return FinishedRun(out, report.metrics, report.notes, data.seen[example][0][0].path)


def _write_results(
    learner: Learner, training_set: TrainingSet, trials: list[Trial], settings: Settings, data: GroundingData
) -> Report:
    out = Path(settings["out"])
    languages = [language for language, _ in Counter(one.language for one in data.descriptions).most_common()]
    trained_on = [data.fingerprint(item) for item in data.final_items()]
    taught = learn_usage(training_set, grounder := learner.grounder())
    checkpoint = Checkpoint(grounder, data.recipe, languages, settings, trained_on, trials, data.prior, taught)
    checkpoint.save(out / "model.ckpt")

    checkpoint = Checkpoint.load(out / "model.ckpt")  # what is tested is what was saved
    metrics, scores = assess(checkpoint, data)
    write_json(out / "metrics.json", metrics)

    baseline = baseline_figures(settings, data, len(checkpoint.trained.vocabulary))
    trace = getattr(learner, "trace", None)  # a sampler's log joint, by sweep and chain
    notes = [*learner.notes(), *usage_notes(taught), verdict(metrics["figures"], data.prior is not None)]
    report = report_of(checkpoint, data, metrics, scores, baseline=baseline, notes=notes, trace=trace)
    report.write(out / "report.html")
    return report


def _publish(loggers: list[Logger], report: Report, out: Path) -> None:
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            from wordground.training.publishing import publish  # wandb is slow to import

            publish(logger.experiment, report, out / "model.ckpt")
