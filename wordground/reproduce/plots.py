"""Results as plots: what was measured is solid, and what was published is a hollow diamond."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from groundcore.files import whole
from wordground.reproduce.lab import Lab
from wordground.reproduce.results import Result


@dataclass
class Plot:
    """A panel for each figure, with a colour for each value of the label `by`. Numbers along `x` make lines."""

    x: str
    by: str | None
    figures: Sequence[str]

    def __call__(self, _: Lab, results: Sequence[Result], file: Path) -> None:
        figure = Figure((4.2 * len(self.figures) + 1.8, 3.2), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(self.figures), squeeze=False)[0], self.figures, strict=True):
            self._panel(axes, results, name)
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
        save(figure, file)

    def _panel(self, axes: Any, results: Sequence[Result], name: str) -> None:
        series: dict[str | int, list[Result]] = {}
        for one in results:
            series.setdefault(one.labels[self.by] if self.by else "measured", []).append(one)
        ticks = list(dict.fromkeys(one.labels[self.x] for one in results))
        numeric, width = isinstance(ticks[0], int), 0.8 / len(series)
        for number, (label, own) in enumerate(series.items()):
            colour = f"C{number}"
            places: list[Any] = [one.labels[self.x] for one in own]
            measured = [one.figures.get(name, np.nan) for one in own]
            if numeric:
                axes.plot(places, measured, "o-", color=colour, label=label)
            else:
                places = [ticks.index(place) - 0.4 + (number + 0.5) * width for place in places]
                spread = [one.figures.get(f"{name}_sd", np.nan) for one in own]
                axes.bar(places, measured, width, color=colour, label=label)
                axes.vlines(places, np.subtract(measured, spread), np.add(measured, spread), color="black")
            published = [one.published.get(name, np.nan) for one in own]
            axes.plot(places, published, "D", mfc="white", mec=colour if numeric else "black", ms=5)
        if any(one.published for one in results):
            axes.plot([], [], "D", mfc="white", mec="black", ms=5, label="published")
        axes.set_xticks(ticks if numeric else range(len(ticks)), ticks, fontsize=8)
        axes.set(xlabel=self.x, ylabel=name, ylim=(0, 1.04))
        axes.spines[["top", "right"]].set_visible(False)


def save(figure: Figure, file: Path) -> None:
    with whole(file) as draft:
        figure.savefig(draft, dpi=90)
