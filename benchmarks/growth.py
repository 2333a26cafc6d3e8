"""Training on ten times the generated scenes, with the default networks and no cached features."""

import tempfile
from pathlib import Path

from bench import Row, command_row, training

SCENES = (24, 240)


def rows_of(scenes: int, scratch: Path) -> list[Row]:
    root, cache = scratch / "scenes", scratch / "gsem-cache"
    rows = [command_row(f"`render` of {scenes} scenes", "render", root, "--scenes", scenes, cache=cache)]
    for model in ("gsem", "bayes"):
        arguments = training(root, scratch / model, f"model={model}", "data.test_fraction=0.25")
        rows.append(command_row(f"`train model={model}` on those", *arguments, cache=scratch / f"{model}-cache"))
    rows.append(
        command_row("`check` of those", "check", root, "--out", scratch / "check.html", cache=scratch / "empty")
    )
    return [*rows, command_row("`evaluate` of GSEM's run", "evaluate", scratch / "gsem" / "model.ckpt", cache=cache)]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [row for scenes in SCENES for row in rows_of(scenes, Path(folder, str(scenes)))]
