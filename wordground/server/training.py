"""A training run in a process of its own, so that the server goes on answering."""

import os
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from groundcore.errors import WordgroundError
from groundcore.progress import ALWAYS

_BAR = re.compile(r"(Features|Training)[^:]*: +(\d+)%")
STAGES = {"Features": ("Looking at the frames", 0.05, 0.35), "Training": ("Learning the words", 0.45, 0.45)}


class Training:
    def __init__(self, settings: Sequence[str], out: Path, finish: Callable[[Path], Path]) -> None:
        self.state: dict[str, Any] = {"status": "running", "stage": "Starting", "progress": 0.0}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "wordground", "train", *settings, f"out={out}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, ALWAYS: "1", "PYTHONIOENCODING": "utf-8"},
        )
        threading.Thread(target=self._follow, args=(out, finish), daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self.state["status"] == "running"

    def stop(self) -> None:
        self._process.terminate()

    def _follow(self, out: Path, finish: Callable[[Path], Path]) -> None:
        last = deque(["it was stopped."], maxlen=1)
        with self._process as process:
            for line in filter(str.strip, process.stdout or ()):
                if bar := _BAR.search(line):
                    stage, start, share = STAGES[bar[1]]
                    self.state = {**self.state, "stage": stage, "progress": round(start + share * int(bar[2]) / 100, 2)}
                else:
                    last.append(line.strip().removeprefix("wordground: "))
        try:
            if process.returncode:
                raise WordgroundError(last[0])
            self.state = {
                "status": "done",
                "stage": "Done",
                "progress": 1.0,
                "checkpoint": str(finish(out / "model.ckpt")),
            }
        except WordgroundError as error:
            self.state = {"status": "failed", "stage": str(error), "progress": 0.0}
