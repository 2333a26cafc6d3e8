"""The latent space: a picture of it, and a figure for how well it keeps the classes together."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from wordground.reproduce.lab import Lab, Measurement
from wordground.reproduce.objects.configurations import Configuration
from wordground.reproduce.plots import save
from wordground.reproduce.results import Figures, Result, attempt

PANELS = {
    "gsem": Configuration("gsem"),
    "gsem, 20% noise": Configuration("gsem", noise=20),
    "gsem_paper": Configuration("gsem_paper"),
}


def neighbours(lab: Lab) -> Iterator[Result]:
    def figures(configuration: Configuration) -> Figures:
        points, classes, held_out = _points(configuration.measure(lab))
        nearest = cdist(points[held_out], points[~held_out]).argmin(1)
        return {"nearest is of its class": float((classes[~held_out][nearest] == classes[held_out]).mean())}

    for name, configuration in PANELS.items():
        yield attempt({"model": name}, None, figures, configuration)


def plot(lab: Lab, results: Sequence[Result], file: Path) -> None:
    names = [str(result.labels["model"]) for result in results if result.figures]
    figure = Figure((3.7 * len(names) + 1.5, 4.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        _panel(axes, *_points(PANELS[name].measure(lab)))
        axes.set(title=name, xticks=[], yticks=[])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize=8)
    figure.supxlabel("t-SNE of each object's latent mean in the first fold. Ringed objects were held out.", fontsize=9)
    save(figure, file)


def _panel(axes: Any, points: np.ndarray, classes: np.ndarray, held_out: np.ndarray) -> None:
    from sklearn.manifold import TSNE

    flat = TSNE(perplexity=min(10, len(points) / 4), init="random", random_state=0).fit_transform(points)
    for number, name in enumerate(np.unique(classes)):
        axes.scatter(*flat[classes == name].T, s=24, color=colormaps["tab20"](number % 20), label=name)
    axes.scatter(*flat[held_out].T, s=50, facecolors="none", edgecolors="black", linewidths=0.7)


def _points(measured: Measurement) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each item's latent mean, its class, and whether it was held out."""
    latents = measured["latents"]
    classes = [PurePosixPath(item).parent.name for item in latents]
    return np.array(list(latents.values())), np.array(classes), np.isin(list(latents), measured["held_out"])
