"""A run's results in Weights & Biases, under the same names for every model."""

from pathlib import Path
from typing import Any

import wandb
from PIL import Image

from wordground.report.content import Report
from wordground.report.thumbnails import SIDE
from wordground.training.run_folder import flatten

MOST_EXAMPLES = 24


def publish(run: Any, report: Report, checkpoint: Path) -> None:
    words = [[one.word, one.language, one.f1, one.items, one.wrong] for one in report.words]
    mistakes = [
        [word.word, one.item, one.probability, one.missed, ", ".join(str(row.row) for row in one.rows), one.mend]
        for word in report.words
        for one in word.mistakes
    ]
    run.log(
        {
            "report/words": wandb.Table(["word", "language", "f1", "items", "wrong_items"], words),
            "report/mistakes": wandb.Table(["word", "item", "probability", "missed", "rows", "labels.csv"], mistakes),
            "report/examples": _examples(report),
            "report/latent_map": _image(_mosaic(report), f"t-SNE of {report.map.space}"),
        }
    )
    run.summary.update(dict(flatten({"baseline": report.baseline}, "/")))
    artifact = wandb.Artifact(f"{report.metrics['model']}-{run.id}", "model", metadata=report.metrics["figures"])
    artifact.add_file(str(checkpoint), skip_cache=True, policy="immutable")  # uploaded from where it lies
    run.log_artifact(artifact)


def _examples(report: Report) -> list[Any]:
    sentences = [_image(one.image, one.description.text) for one in report.examples]
    shown = [word for word in report.words if word.examples][:MOST_EXAMPLES]
    return sentences or [_image(report.images[word.examples[0].number], word.word) for word in shown]


def _mosaic(report: Report) -> Image.Image:
    step = SIDE + 4
    mosaic = Image.new("RGB", (step * report.map.columns, step * report.map.rows), "white")
    for place in report.map.places:
        mosaic.paste(report.images[place.thumbnail.number], (step * place.column, step * place.row))
    return mosaic


def _image(image: Image.Image, caption: str) -> Any:
    return wandb.Image(image, caption=caption, file_type="jpg")
