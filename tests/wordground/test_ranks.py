"""Two CPU processes against one."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
import yaml
from running import FIXED_CAMERA, Run, refusal, train, training

import wordground
from gsem.training import GsemLearner
from tests.bayes.test_devices import OnlyMeta
from tests.gsem.made_up import World, catalogue

TWO = ("trainer=ddp", "trainer.devices=2")
BASELINE = ("model=per_category", "model.epochs=2")
BAYES = ("model=bayes", "model.cue=none", "model.chains=2", "model.sweeps=20", FIXED_CAMERA)


def saved(run):
    return torch.load(run.out / "resume.ckpt", weights_only=True)


def probabilities(run, scene):
    model = wordground.load(run.checkpoint)
    return model.grounder.word_probabilities(*model.see([scene]))


def launch(*arguments, through=()):
    """Lightning starts the other ranks by repeating the command, so it must be a process's own."""
    command = [sys.executable, *through, "-m", "wordground", *map(str, arguments), "--json"]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)


def torchrun():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"


def test_gsem_learns_as_on_one_and_resumes_under_torchrun(toys, toy_run, toy_scene, tmp_path):
    outcome, run = launch(*training(toys, tmp_path, *TWO)), Run(tmp_path)
    assert (outcome.returncode, outcome.stderr, json.loads(outcome.stdout)) == (0, "", run.metrics)
    torch.testing.assert_close(saved(run)["state_dict"], saved(toy_run)["state_dict"], rtol=0, atol=1e-3)
    # Adam ignores the scale of a gradient, but its running mean shows it.
    moments = [saved(one)["optimizer_states"][0]["state"] for one in (run, toy_run)]
    torch.testing.assert_close(*moments, rtol=0.01, atol=1e-3)
    unbroken = probabilities(run, toy_scene)
    torch.testing.assert_close(unbroken, probabilities(toy_run, toy_scene), rtol=0, atol=1e-3)
    assert len(list(tmp_path.rglob("metrics.csv"))) == 1

    run.checkpoint.unlink()
    outcome = launch(*training(toys, tmp_path, *TWO, "resume=true"), through=torchrun())
    assert (outcome.returncode, json.loads(outcome.stdout)) == (0, run.metrics), outcome.stderr
    torch.testing.assert_close(probabilities(run, toy_scene), unbroken, rtol=0, atol=1e-5)


def test_a_multirun_of_folds_with_small_batches_goes_on_after_a_failure_under_torchrun(toys, tmp_path):
    settings = ("trainer.devices=2", "data.test_fraction=2,null", "model.epochs=1", "model.batch_size=1")
    outcome = launch(*training(toys, tmp_path, *settings), "-m", through=torchrun())
    assert json.loads(outcome.stdout)["items"]["test"] == 24
    assert outcome.returncode != 0
    assert "1 of 2 runs failed" in outcome.stderr
    assert outcome.stderr.count("must be at least 0 and under 1") == 1
    assert len(list(tmp_path.glob("*null/folds/*/logs/*/metrics.csv"))) == 4


def test_a_multirun_varies_its_devices_and_outlives_ranks_that_are_lost(toys, toy_run, tmp_path):
    runs = tmp_path / "Priya's runs, 2"
    broken = shutil.copytree(toy_run.out, runs / "trainer.devices=2,seed=0")
    (broken / "resume.ckpt").write_bytes(b"PK")
    outcome = launch(*training(toys, runs, "trainer.devices=2,1", "seed=0,1", "resume=true"), "-m")
    lines = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert (outcome.returncode, len(lines)) == (2, 3)
    assert "resume.ckpt: this is damaged" in outcome.stderr
    assert "1 of 4 runs failed: trainer.devices=2,seed=0" in outcome.stderr
    two, _, one = lines
    assert two["figures"] == pytest.approx(one["figures"], abs=1e-3)
    settings = yaml.safe_load((runs / "trainer.devices=2,seed=1" / "config.yaml").read_bytes())
    assert (settings["trainer"]["devices"], settings["logger"]["group"]) == (2, runs.name)


def test_a_baseline_is_as_on_one_with_a_bad_picture_in_the_second_share(toys, tmp_path):
    root = shutil.copytree(toys, tmp_path / "toys")
    (root / "red_ball_0" / "2.png").write_bytes(b"no picture")
    two = json.loads(launch(*training(root, tmp_path / "two", *TWO, *BASELINE)).stdout)
    assert [problem["file"] for problem in two["problems"]] == [str(root / "red_ball_0" / "2.png")]
    assert two["figures"] == pytest.approx(train(root, tmp_path / "one", *BASELINE).metrics["figures"], abs=1e-3)


def test_bayes_pools_different_chains_and_resumes(toys, toy_scene, tmp_path):
    arguments, run = training(toys, tmp_path, *TWO, *BAYES), Run(tmp_path)
    assert launch(*arguments).returncode == 0
    chains = saved(run)["chains"]
    assert len(chains["source"]) == len(chains["trace"].T) == 4
    assert not torch.equal(*chains["trace"].chunk(2, dim=1))
    assert len(wordground.load(run.checkpoint).grounder.posterior.counts) == 4
    unbroken = probabilities(run, toy_scene)
    run.checkpoint.unlink()
    assert launch(*arguments, "resume=true").returncode == 0
    torch.testing.assert_close(probabilities(run, toy_scene), unbroken, rtol=0, atol=0, equal_nan=True)
    assert "resume on 2 in all, not 1" in refusal(*training(toys, tmp_path, *BAYES, "resume=true"))


def test_an_error_of_rank_zero_within_a_fit_is_said_once_and_leaves_no_rank(toys, toy_run, tmp_path):
    out = shutil.copytree(toy_run.out, tmp_path / "run")
    (out / "resume.ckpt").write_bytes(b"PK")
    outcome = launch(*training(toys, out, *TWO, "resume=true"))  # which returns when no process holds its output
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1), outcome.stderr
    assert "resume.ckpt: this is damaged" in outcome.stderr


@pytest.mark.parametrize(
    ("setting", "message"), [("trainer.num_nodes=2", "torchrun"), ("trainer.strategy=ddp_spawn", "auto or ddp")]
)
def test_launches_that_cannot_work_are_refused(toys, tmp_path, setting, message):
    assert message in refusal(*training(toys, tmp_path, *TWO, setting))


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "words", "SLURM_PROCID": "0"},
        {"SLURM_NTASKS": "4", "SLURM_NTASKS_PER_NODE": "4", "SLURM_JOB_NAME": "words", "SLURM_PROCID": "3"},
        dict.fromkeys(["LSB_JOBID", "LSB_DJOB_RANKFILE", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_SIZE"], "1"),
    ],
    ids=["ntasks alone", "a later task", "lsf"],
)
def test_a_cluster_job_trains_as_any_other_command(toys, toy_run, tmp_path, monkeypatch, variables):
    monkeypatch.setattr(os, "environ", {**os.environ, **variables})
    assert train(toys, tmp_path).metrics == toy_run.metrics


def test_gsems_step_assumes_no_cpu(monkeypatch):
    """Meta tensors hold no values, so the grouping by kind, whose shapes depend on values, has a stand-in."""
    learner = GsemLearner(training_set := World().training_set(catalogue()))
    batch = training_set.scenes.to("meta")
    monkeypatch.setattr(learner, "epoch_generator", lambda _: None)
    monkeypatch.setattr(learner, "log_dict", lambda *_, **__: None)
    learner.to("meta").on_train_epoch_start()
    monkeypatch.setattr("gsem.vae.renumbered", lambda kind: kind)
    monkeypatch.setattr("gsem.vae.mean_by", lambda kind, latent: latent.index_add(0, kind, latent))
    with OnlyMeta():
        learner.training_step(batch).backward()
    assert {parameter.grad.device.type for parameter in learner.parameters()} == {"meta"}
