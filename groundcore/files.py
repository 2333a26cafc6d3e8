"""Files and folders that appear whole or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from groundcore.errors import WordgroundError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the parent folder, and turn a full or read-only disk into a clear error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise WordgroundError(f"{path}: cannot be written ({error.strerror or error}).") from error


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write as a file or make as a folder, then move it into place."""
    draft = path.parent / f".draft-{uuid.uuid4().hex}{path.suffix}"
    with writing(path):
        try:
            yield draft
            draft.replace(path)
        finally:
            if draft.is_dir():
                shutil.rmtree(draft, ignore_errors=True)
            elif draft.exists():
                draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with whole(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))  # a file's name need not be Unicode


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False) + "\n")


def unused(path: Path) -> Path:
    if path.exists():
        raise WordgroundError(f"{path}: already exists, and is never overwritten. Choose another name.")
    return path
