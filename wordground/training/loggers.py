"""A CSV log always, and Weights & Biases offline unless the user chooses otherwise."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from groundcore.errors import WordgroundError
from groundcore.files import writing
from wordground.training.run_folder import flatten
from wordground.training.settings import Settings

MODES = ("offline", "online", "disabled")


def check_logger(settings: Settings) -> None:
    """Fail before any work is done, and never by asking for a login."""
    mode = settings["logger"]["mode"]
    if mode not in MODES:
        raise WordgroundError(f"logger.mode must be one of {', '.join(MODES)}, not {mode}.")
    if mode != "online":
        os.environ["WANDB_ERROR_REPORTING"] = "false"  # crash reports would be sent even when offline
        return
    import wandb

    if not wandb.login(prompt=False, verify=False):
        raise WordgroundError("logger.mode=online needs a W&B key. Run `wandb login`, or set WANDB_API_KEY.")


@contextmanager
def open_loggers(settings: Settings, folder: Path, name: str) -> Iterator[list[Logger]]:
    """Each fit is a W&B run of its own, in the group of its training run or multirun."""
    with writing(folder / "logs"):
        loggers: list[Logger] = [CSVLogger(folder, name="logs")]
        if settings["logger"]["mode"] == "disabled":
            yield loggers
        else:
            with _wandb_run(settings, name) as run:
                yield [*loggers, WandbLogger(experiment=run)]


def log_test(loggers: list[Logger], figures: dict[str, Any], step: int) -> None:
    for logger in loggers:
        logger.log_metrics(dict(flatten({"test": figures}, "/")), step)
        logger.save()


@contextmanager
def _wandb_run(settings: Settings, name: str) -> Iterator[Any]:
    import wandb

    out = Path(settings["out"])
    options = {**settings["logger"], "group": settings["logger"]["group"] or out.name, "job_type": name.split()[0]}
    quiet = wandb.Settings(silent=True, console="off", x_disable_stats=True, x_save_requirements=False)
    os.environ["WANDB_DATA_DIR"] = str(out / "wandb")  # tables wait here, not in the user's home
    logging.raiseExceptions = False  # or a full disk would print a traceback for each debug line
    try:
        with writing(out / "wandb"):
            run = wandb.init(**options, dir=out, name=f"{out.name}/{name}", config=settings, settings=quiet)
            exit_code = 1
            try:  # as a context manager, the run would print a traceback for any error
                yield run
                exit_code = 0
            finally:
                run.finish(exit_code)
    except wandb.Error as error:
        raise WordgroundError(f"{out / 'wandb'}: W&B failed ({error}). Resume with logger=csv.") from error


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's tips and its advice on data loaders, none of which a user of ours can act on."""
    logs = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [log.level for log in logs]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", module="lightning")
        for log in logs:
            log.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for log, level in zip(logs, levels, strict=True):
                log.setLevel(level)
