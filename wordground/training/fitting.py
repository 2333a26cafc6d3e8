"""One fit under Lightning, which resumes where it was stopped."""

import pickle
import signal
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from groundcore.errors import WordgroundError
from groundcore.files import writing
from groundcore.learner import Learner
from groundcore.progress import progress_bar
from wordground.checkpoint import save_tensors
from wordground.training import ranks
from wordground.training.loggers import quiet_lightning
from wordground.training.settings import Settings

DEFAULTS: dict[str, Any] = {
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "enable_checkpointing": False,
    "logger": False,
    "log_every_n_steps": 5,
    "use_distributed_sampler": False,
}


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writer goes through the system's temporary folder, from which a move is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_tensors(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        try:
            return super().load_checkpoint(path, *arguments, **options)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise WordgroundError(f"{path}: this is damaged. Delete it, and resume from the first epoch.") from error


class EachEpoch(Checkpoint):
    """Shows progress and keeps `resume.ckpt` up to date. As a `Checkpoint` it runs after the model's own hooks."""

    def __init__(self, resume_file: Path, title: str) -> None:
        self.resume_file, self.title = resume_file, title

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.bar = progress_bar(
            self.title, trainer.max_epochs, not trainer.is_global_zero, initial=trainer.current_epoch
        )

    def on_train_epoch_end(self, trainer: Trainer, _: Any) -> None:
        # Not after the last epoch, so that a resumed fit always trains and so runs every hook of the model.
        if trainer.current_epoch + 1 != trainer.max_epochs and not trainer.should_stop:
            trainer.save_checkpoint(self.resume_file, weights_only=False)
        self.bar.update()

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()


def new_trainer(settings: Settings, **options: Any) -> Trainer:
    options = DEFAULTS | {"plugins": [WholeCheckpoints(), ranks.environment()]} | options | settings["trainer"]
    if (strategy := options.pop("strategy", "auto")) not in ("auto", "ddp"):
        raise WordgroundError(f"trainer.strategy must be auto or ddp, not {strategy}.")
    if options.get("accelerator", "auto") == "auto":  # Lightning would take a Mac's MPS, which has no float64
        options["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        with quiet_lightning():
            trainer = Trainer(**options)
            is_shared = trainer.num_devices * trainer.num_nodes > 1
            return Trainer(**options, strategy=ranks.SharedFit()) if is_shared else trainer
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise WordgroundError(f"trainer: {error}") from error


def fit(learner: Learner, settings: Settings, folder: Path, loggers: list[Logger], title: str) -> None:
    """Every rank calls this. Only rank zero's folder is read and written."""
    resume_file = folder / "resume.ckpt"
    saving = {"enable_checkpointing": True, "callbacks": [EachEpoch(resume_file, title)], "default_root_dir": folder}
    trainer = new_trainer(settings, max_epochs=learner.epochs, logger=loggers or False, **saving)
    try:
        with writing(folder) if trainer.is_global_zero else nullcontext():
            _fit(trainer, learner, resume_file if ranks.from_rank_zero(resume_file.exists()) else None)
    except WordgroundError as error:
        raise ranks.RanksLost(*error.args) if ranks.count() > 1 else error from error.__cause__


def fit_aside(learner: Learner) -> None:
    """Fit a small model on the CPU, and leave no files."""
    _fit(new_trainer({"trainer": {"accelerator": "cpu", "devices": 1}}, max_epochs=learner.epochs), learner)


def _fit(trainer: Trainer, learner: Learner, resume_file: Path | None = None) -> None:
    try:
        with quiet_lightning():
            trainer.fit(learner, datamodule=learner.batches, ckpt_path=resume_file, weights_only=True)
    except SIGTERMException:  # which would end the program with the status of success
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit:  # Lightning's answer to Ctrl-C
        if trainer.interrupted:
            raise KeyboardInterrupt from None
        raise
