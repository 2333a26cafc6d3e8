import shutil

import pytest
import yaml
from running import Run, answers, cli, refusal, training


def planned(*arguments):
    status, out, err = cli(*arguments, "-m", "--show")
    assert status == 0, err
    return list(yaml.safe_load_all(out))


def test_each_seed_has_its_own_folder_and_a_row_in_the_summary(toys, toy_run, tmp_path):
    root, out = shutil.copytree(toys, tmp_path / "red,blue (1)"), tmp_path / "a,b"
    status, printed, _ = cli(*training(root, out, "seed=0,1"), "-m")
    assert (status, sorted(folder.name for folder in out.iterdir())) == (0, ["seed=0", "seed=1"])
    first, second = (Run(out / f"seed={seed}").metrics for seed in (0, 1))
    assert first == toy_run.metrics != second
    mean = (first["figures"]["retrieval"] + second["figures"]["retrieval"]) / 2
    assert f"{mean:.3f} ± " in next(line for line in printed.splitlines() if "of 2 seeds" in line)

    assert "seed=1: already exists" in refusal(*training(root, out, "seed=2,1"), "-m")
    assert not (out / "seed=2").exists()
    lines = answers(*training(root, out, "seed=2,1", "resume=true"), "-m")
    assert [(line["out"], line["varied"]) for line in lines] == [
        (str(out / f"seed={n}"), [f"seed={n}"]) for n in (2, 1)
    ]
    assert lines[1]["figures"] == second["figures"]


def test_hydras_sweeps_are_combined_in_one_group(toys):
    backbones = "features.backbones=[a/b],[a_b],[a/b,c]"
    runs = planned(*training(toys, "null", "model=glob(*c)", "seed=range(2)", backbones))
    assert [(run["model"]["name"], run["seed"], run["features"]["backbones"]) for run in runs] == [
        ("logistic", seed, names) for seed in (0, 1) for names in (["a/b"], ["a_b"], ["a/b", "c"])
    ]
    (group,) = {run["logger"]["group"] for run in runs}
    assert len({run["out"] for run in runs}) == 6
    assert {run["out"].split("/")[-2] for run in runs} == {group}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.epochs=1,many", "model.epochs=many"),
        ("model=gsem,magic", "no config model/magic"),
        ("seed=interval(0,1)", "a list of values"),
        ("model=glob(magic*)", "no values"),
        ("+trainer.num_nodes=1,2", "torchrun"),
        ("seed=0,,1", "--show"),
    ],
)
def test_a_bad_value_is_refused_before_the_first_run(toys, tmp_path, setting, message):
    assert message in refusal(*training(toys, tmp_path / "runs", setting), "-m")
    assert not (tmp_path / "runs").exists()


def test_several_values_without_the_flag_get_a_hint(toys, tmp_path):
    assert "Add -m" in refusal(*training(toys, tmp_path / "run", "seed=0,1"))


def test_a_failed_run_does_not_end_the_others(toys, toy_run, tmp_path):
    status, printed, errors = cli(*training(toys, tmp_path, "data.test_fraction=1.5,0.25"), "-m")
    assert (status, Run(tmp_path / "data.test_fraction=0.25").metrics) == (2, toy_run.metrics)
    assert "data.test_fraction=0.25" in printed
    assert "under 1, not 1.5" in errors
    assert "1 of 2 runs failed: data.test_fraction=1.5" in errors
