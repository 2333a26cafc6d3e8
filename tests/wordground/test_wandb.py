"""What W&B would be sent, read back from the files of offline runs."""

import json
import socket
from pathlib import Path
from typing import NamedTuple

import pytest
import wandb
import yaml
from lightning.pytorch.loggers.csv_logs import ExperimentWriter
from running import refusal, train, training
from wandb.proto.wandb_internal_pb2 import Record

from wordground.training import dashboard
from wordground.training.settings import prepare, read_settings

BLOCK, HEADER = 32768, 7  # a run's file is a LevelDB log: blocks of fragments, each under a header
WHOLE, LAST = 1, 4


class Logged(NamedTuple):
    files: Path
    run: object
    values: dict
    artifacts: list


def records(file):
    content, position, pending = file.read_bytes(), HEADER, b""
    while position + HEADER <= len(content):
        if (room := BLOCK - position % BLOCK) < HEADER:
            position += room
            continue
        length, kind = int.from_bytes(content[position + 4 : position + 6], "little"), content[position + 6]
        position += HEADER + length
        pending += content[position - length : position]
        if kind in (WHOLE, LAST):
            yield Record.FromString(pending)
            pending = b""


def read_back(out):
    runs = {}
    for file in out.glob("wandb/offline-run-*/*.wandb"):
        own = list(records(file))
        (run,) = (record.run for record in own if record.HasField("run"))
        items = [item for record in own for item in (*record.history.item, *record.summary.update)]
        values = {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
        artifacts = [record.artifact for record in own if record.HasField("artifact")]
        runs[run.display_name] = Logged(file.parent / "files", run, values, artifacts)
    return runs


@pytest.fixture(scope="module", autouse=True)
def service():
    yield
    wandb.teardown()


@pytest.fixture(scope="module")
def gsem(toys, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "disabled")  # the run's own setting decides
        return train(toys, tmp_path_factory.mktemp("wandb") / "gsem", "logger=wandb", "data.test_fraction=null")


@pytest.fixture(scope="module")
def bayes(toys, tmp_path_factory):
    settings = ["model=bayes", "model.cue=none", "model.sweeps=10", "logger=wandb", "logger.group=trials"]
    return train(toys, tmp_path_factory.mktemp("wandb") / "bayes", *settings)


def test_folds_are_separate_runs_in_one_group(gsem):
    runs = read_back(gsem.out)
    assert sorted(runs) == [*(f"gsem/fold {number}" for number in (1, 2, 3, 4)), "gsem/model"]
    assert {one.run.run_group for one in runs.values()} == {"gsem"}
    assert len({one.run.run_id for one in runs.values()}) == 5
    assert all({"train/loss", "test/word_f1"} <= one.values.keys() for one in runs.values())


@pytest.mark.parametrize(("name", "group"), [("gsem", "gsem"), ("bayes", "trials")])
def test_both_models_log_their_results_under_the_same_names(request, name, group):
    trained = request.getfixturevalue(name)
    files, run, values, artifacts = read_back(trained.out)[f"{name}/model"]
    config = {item.key: json.loads(item.value_json) for item in run.config.update}
    assert (run.run_group, config["model"]["name"], config["seed"]) == (group, name, 0)
    assert values["test/word_f1"] == trained.metrics["figures"]["word_f1"]
    assert values["baseline/word_f1"] > values["test/word_f1_chance"]

    table = json.loads((files / values["report/words.path"]).read_bytes())
    assert {row[0]: round(row[2], 4) for row in table["data"]} == trained.metrics["word_f1"]["en"]
    pictures = [values["report/latent_map.path"], *values["report/examples.filenames"]]
    assert len(pictures) > 3
    assert all((files / picture).is_file() for picture in pictures)
    ((entry,),) = (artifact.manifest.contents for artifact in artifacts if artifact.type == "model")
    assert Path(entry.local_path).read_bytes() == trained.checkpoint.read_bytes()


def test_the_dashboard_is_built_without_a_network_and_shows_what_is_logged(gsem, bayes, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    workspace = dashboard.dashboard("lab")
    logged = {
        key.partition(".")[0] for run in (gsem, bayes) for one in read_back(run.out).values() for key in one.values
    }
    panels = [panel for section in workspace.sections for panel in section.panels]
    curves = {name for panel in panels for name in getattr(panel, "y", [])}
    media = {name for panel in panels for name in getattr(panel, "media_keys", [])}
    tables = {panel.table_name for panel in panels if hasattr(panel, "table_name")}
    assert {"train/loss", "report/latent_map", "report/words"} <= curves | media | tables <= logged
    assert "test/word_f1" in workspace._to_model().spec.model_dump_json()


def test_the_sweep_names_real_settings_and_a_logged_figure(gsem):
    sweep = yaml.safe_load(Path(dashboard.__file__).with_name("sweep.yaml").read_bytes())
    assert sweep["metric"]["name"] in read_back(gsem.out)["gsem/model"].values
    for name, space in sweep["parameters"].items():
        for value in space.get("values") or (space["min"], space["max"]):
            settings = read_settings([*sweep["command"][2:-1], f"{name}={value}"])
            assert prepare("model", settings["model"]).keywords[name.removeprefix("model.")] == value


@pytest.mark.parametrize("writer", [(wandb, "init"), (wandb.Artifact, "add_file"), (ExperimentWriter, "log_metrics")])
def test_a_full_disk_in_a_logger_is_a_clear_error(toys, tmp_path, monkeypatch, writer):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(*writer, full)
    assert "cannot be written (No space left" in refusal(*training(toys, tmp_path, "logger=wandb", "model.epochs=0"))
