"""The command line. A command's module is imported only when it runs, so that --help is instant."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from groundcore.errors import WordgroundError
from wordground.cli.arguments import parse
from wordground.cli.output import note

STOPPED = "\nwordground: stopped."


def program(arguments: Sequence[str] | None = None) -> int:
    """Run `main` as the whole of a process.

    Torch and transformers make a million objects that never die. Searching them for cycles, and freeing them one by one
    at the end, would take a third of a cold start.
    """
    gc.set_threshold(100_000)
    warnings.filterwarnings("ignore", "`torch.jit.script` is")  # which is for torch-geometric to mend
    finished: list[int] = []
    atexit.register(_leave, finished)  # the first to be registered runs last
    finished.append(main(arguments))
    return finished[0]


def _leave(finished: list[int]) -> None:
    if finished:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(finished[0])


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    try:
        module, _, name = options.run.partition(":")
        getattr(_import(f"wordground.cli.{module}"), name)(options)
        sys.stdout.flush()
    except WordgroundError as error:
        note(f"wordground: {error}")
        return 2
    except KeyboardInterrupt:
        note(STOPPED)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _import(name: str) -> ModuleType:
    """Ctrl-C leaves at once during imports: nothing has been written yet, and half-loaded libraries fail loudly."""
    if threading.current_thread() is not threading.main_thread():
        return import_module(name)

    def leave(*_: object) -> None:
        note(STOPPED)
        os._exit(130)

    usual = signal.signal(signal.SIGINT, leave)
    try:
        return import_module(name)
    finally:
        signal.signal(signal.SIGINT, usual)
