"""What only a new process can show."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from running import Run, train, training

CHECKOUT = Path(__file__).resolve().parents[2]
ROBOT = """
import sys
import wordground

print(wordground.load(sys.argv[1]).find(sys.argv[2], "the red ball").object)
print(sorted(sys.modules.keys() & {"lightning", "pytorch_lightning", "hydra", "datamodules", "configs", "wandb"}))
"""


def python(*arguments, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=cwd,
        env=environment | {"PYTHONPATH": str(CHECKOUT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_answering_imports_no_training_code_and_works_beside_a_users_own(toy_run, toy_scene, tmp_path):
    for package in ("datamodules", "configs"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise RuntimeError('the robot has its own')")
    (tmp_path / "robot.py").write_text(ROBOT)
    assert python("robot.py", toy_run.checkpoint, toy_scene, cwd=tmp_path).communicate()[0] == "1\n[]\n"


def test_wandb_logs_offline_with_no_prompt(toys, toy_run, tmp_path):
    process = python(CHECKOUT / "train.py", *training(toys, "run", "logger=wandb")[1:], cwd=tmp_path)
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    assert "wandb:" not in printed
    assert len(list(tmp_path.glob("run/wandb/offline-run-*/*.wandb"))) == 1
    assert [file.name for file in tmp_path.iterdir()] == ["run"]
    assert Run(tmp_path / "run").metrics == toy_run.metrics


def test_a_run_that_is_killed_outright_resumes(toys, toy_run, tmp_path):
    with python("-m", "wordground", *training(toys, "run"), cwd=tmp_path) as process:
        while not (tmp_path / "run" / "resume.ckpt").exists():
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(0.005) == 0
                break
        process.kill()
    assert train(toys, tmp_path / "run", "resume=true").metrics == toy_run.metrics
