"""The folder that a run writes into. Nothing that was learned is ever overwritten."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from groundcore.errors import WordgroundError
from groundcore.files import write_text, writing
from wordground.training.settings import Settings

MAY_DIFFER_ON_RESUMING = ("resume", "out", "prior", "logger.", "trainer.")


def choose_folder(settings: Settings) -> Path:
    """Return the folder to write into, having checked that it is new, holds only a false start, or is this run's."""
    if settings["out"] is None:
        return new_folder(settings["model"]["name"], settings)
    out = Path(settings["out"])
    started = (out / "config.yaml").is_file()
    if _is_false_start(out) and not settings["resume"]:
        return out
    if started and (settings["resume"] or not (out / "report.html").exists()):
        _check_same_run(out / "config.yaml", settings)
    elif out.exists() and (not out.is_dir() or _visible(out)):
        advice = ", or add resume=true to continue that run" if started else ""
        raise WordgroundError(f"{out}: already exists. Choose another out={advice}.")
    return out


def new_folder(kind: str, settings: Settings) -> Path:
    """Name a folder for a run that was given none."""
    if settings["resume"]:
        raise WordgroundError("resume=true needs the run to continue. Add out=PATH.")
    stem = f"{kind}-{settings['data']['name']}-{datetime.now():%Y%m%d-%H%M%S}"
    return Path("checkpoints", f"{stem}-{secrets.token_hex(2)}").absolute()  # runs may start in the same second


@contextmanager
def occupied(settings: Settings, data: str) -> Iterator[None]:
    """Keep other runs out of the folder, and record the settings and a hash of the data in it."""
    out = Path(settings["out"])
    lock, record = FileLock(out / ".lock", blocking=False), out / ".data"
    with writing(record):
        try:
            lock.acquire()
        except Timeout as error:
            raise WordgroundError(f"{out}: another run is writing here. Choose another out=.") from error
    try:
        choose_folder(settings)  # again, because another run may have taken it while the features were computed
        if _is_false_start(out):
            for logs in {"logs", "folds"} & _visible(out):
                shutil.rmtree(out / logs)
        elif (out / "config.yaml").exists() and record.exists() and record.read_text() != data:
            # Half a run on other data would give a model that fits neither.
            raise WordgroundError(
                f"{out}: the data has changed since this run began, or wordground has. Choose another out=."
            )
        write_text(record, data)
        write_text(out / "config.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))
        yield
    finally:
        lock.release()


def flatten(values: Mapping[str, Any], separator: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, separator, f"{prefix}{name}{separator}")
        else:
            yield f"{prefix}{name}", value


def _visible(folder: Path) -> set[str]:
    return {file.name for file in folder.iterdir() if not file.name.startswith(".")}


def _is_false_start(out: Path) -> bool:
    """Say whether a run began here and failed before it had learned anything."""
    ours = (out / ".data").is_file() and _visible(out) <= {"config.yaml", "logs", "folds", "wandb"}
    return ours and not any(out.rglob("*.ckpt"))


def _check_same_run(config: Path, settings: Settings) -> None:
    try:
        before = dict(flatten(yaml.safe_load(config.read_bytes())))
    except (OSError, yaml.YAMLError, AttributeError) as error:
        raise WordgroundError(f"{config}: this is not a run's settings. Choose another out=.") from error
    for name, value in flatten(settings):
        if not name.startswith(MAY_DIFFER_ON_RESUMING) and before.get(name) != value:
            raise WordgroundError(
                f"{config}: the run was started with {name}={before.get(name)}, not {value}. "
                "Resume it with the same settings, or choose another out=."
            )
