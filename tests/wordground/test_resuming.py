"""However a run is stopped, resume=true ends with the model and figures of an unbroken one."""

import shutil
import signal
from itertools import count
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from lightning.pytorch.loggers.csv_logs import ExperimentWriter
from running import Run, cli, refusal, train, training

import wordground
from wordground.training.fitting import EachEpoch

EPOCHS = "model.epochs=3"


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def unbroken(toys, tmp_path_factory):
    return train(toys, tmp_path_factory.mktemp("unbroken"), EPOCHS)


@pytest.fixture
def check_resumed(toys, toy_scene, unbroken):
    def probabilities(run):
        model = wordground.load(run.checkpoint)
        return model.grounder.word_probabilities(*model.see([toy_scene]))

    def check(out):
        resumed = train(toys, out, EPOCHS, "resume=true")
        assert resumed.metrics == unbroken.metrics
        torch.testing.assert_close(probabilities(resumed), probabilities(unbroken), rtol=0, atol=0, equal_nan=True)

    return check


@pytest.fixture
def stopped(toys, tmp_path):
    """Train until the draft of a file of this name would be moved into place for the nth time."""

    def stopped(name, nth=1, root=toys):
        replace, writes = Path.replace, count(1)

        def dying(draft, target):
            if target.name == name and next(writes) == nth:
                replace(draft, draft.with_name(f"{draft.name}-left-behind"))
                raise Killed
            return replace(draft, target)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            patch.setattr(Path, "replace", dying)
            cli(*training(root, tmp_path / "run", EPOCHS, "resume=true"))
        return tmp_path / "run"

    return stopped


@pytest.mark.parametrize("moment", [("config.yaml", 1), ("resume.ckpt", 2), ("model.ckpt", 1), ("metrics.json", 1)])
def test_killed_while_writing(stopped, check_resumed, moment):
    check_resumed(stopped(*moment))


def test_a_finished_run(unbroken, check_resumed, tmp_path):
    check_resumed(shutil.copytree(unbroken.out, tmp_path / "moved"))


def test_finished_epochs_are_not_trained_again(stopped, check_resumed, monkeypatch):
    out, epochs = stopped("resume.ckpt", 2), []
    monkeypatch.setattr(EachEpoch, "on_train_epoch_end", lambda _, trainer, __: epochs.append(trainer.current_epoch))
    check_resumed(out)
    assert epochs == [1, 2]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_an_epoch(toys, check_resumed, tmp_path, monkeypatch, number):
    def send(_, trainer, *__):
        if trainer.current_epoch == 1:
            signal.raise_signal(number)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch:
        patch.setattr(EachEpoch, "on_train_batch_end", send)
        try:
            status = cli(*training(toys, tmp_path, EPOCHS)).status
        except SystemExit as stop:
            status = stop.code
    signal.signal(signal.SIGINT, before)
    assert status == 128 + number
    assert not Run(tmp_path).checkpoint.exists()
    check_resumed(tmp_path)


def test_a_full_disk(toys, check_resumed, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ExperimentWriter, "save", full)
        assert "No space left" in refusal(*training(toys, tmp_path, EPOCHS))
    check_resumed(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"), [("resume.ckpt", b"PK"), ("config.yaml", b"- mine"), ("config.yaml", b"{")]
)
def test_a_damaged_run_is_refused_by_name(toys, unbroken, tmp_path, name, content):
    out = shutil.copytree(unbroken.out, tmp_path / "run")
    (out / name).write_bytes(content)
    assert str(out / name) in refusal(*training(toys, out, EPOCHS, "resume=true"))


def test_changed_data_is_refused(stopped, own_toys):
    out = stopped("resume.ckpt", 2, own_toys)
    with (own_toys / "descriptions.csv").open("a") as file:
        file.write("red_ball_0,a cherry\n")
    assert "the data has changed" in refusal(*training(own_toys, out, EPOCHS, "resume=true"))


def test_a_failed_run_does_not_block_its_retry(toys, toy_run, tmp_path):
    missing = ("model=bayes", "model.cue=fasttext", f"model.vectors={tmp_path / 'none.bin'}")
    for _ in range(2):
        assert "none.bin" in refusal(*training(toys, tmp_path / "run", *missing))
    assert train(toys, tmp_path / "run").metrics == toy_run.metrics


def test_an_unfinished_run_goes_on_when_repeated_and_is_not_replaced(toys, stopped, unbroken):
    out = stopped("resume.ckpt", 2)
    assert "seed=0, not 1" in refusal(*training(toys, out, EPOCHS, "seed=1"))
    with FileLock(out / ".lock"):
        assert "another run is writing here" in refusal(*training(toys, out, EPOCHS))
    assert train(toys, out, EPOCHS).metrics == unbroken.metrics
