"""The one exception type."""

from collections.abc import Iterator
from contextlib import contextmanager


class WordgroundError(Exception):
    """Bad input. The message names the file, the row or the setting, and says what to do."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of the file or setting in front of any complaint about its content."""
    try:
        yield
    except WordgroundError as error:
        raise WordgroundError(f"{source}: {error}") from error


@contextmanager
def needing(library: str, what: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = "python scripts/install_gensim.py" if library == "gensim" else f'pip install ".[{library}]"'
        raise WordgroundError(f"{what} needs {library}. In wordground's folder, run: {command}") from error
