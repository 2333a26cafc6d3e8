"""Running the command line as a user does, but in this process, which spares the imports."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from wordground.cli import main

QUICK = ("features.backbones=[]", "logger=csv", "trainer.accelerator=cpu")
# The toys are all seen from one place, so a descriptor of the viewpoint would find any scene of them unfamiliar.
FIXED_CAMERA = "model.descriptors=[extents,placement]"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Run(NamedTuple):
    out: Path

    @property
    def checkpoint(self):
        return self.out / "model.ckpt"

    @property
    def metrics(self):
        return json.loads((self.out / "metrics.json").read_bytes())


def cli(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def answers(*arguments):
    """Return the JSON lines of a command that must succeed."""
    status, out, err = cli(*arguments, "--json")
    assert status == 0, err
    return [json.loads(line) for line in out.splitlines()]


def refusal(*arguments):
    """Return the message of a command that must end as bad input does."""
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert err.startswith("wordground: ")
    assert "Traceback" not in err
    return err


def training(root, out, *settings):
    """Return the arguments of a quick training on a data folder. Later settings win."""
    return ["train", "data=folder", f"data.root={root}", f"out={out}", "data.test_fraction=0.25", *QUICK, *settings]


def train(root, out, *settings):
    answers(*training(root, out, *settings))
    return Run(out)
