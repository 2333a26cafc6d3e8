"""Learning curves and chain traces, as lines ready for an SVG."""

import csv
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

MOST_POINTS = 200

Series = dict[int, float]  # by step


class Chart(NamedTuple):
    title: str
    lines: list[str]  # SVG points in a square of 100, with y pointing down
    steps: tuple[int, int]
    values: tuple[str, str]  # the lowest and the highest


def logged_charts(folder: Path) -> list[Chart]:
    """Chart each train/ column of the CSV logs, of which a resumed run has several."""
    columns: dict[str, Series] = defaultdict(dict)
    for log in sorted(folder.glob("logs/*/metrics.csv"), key=lambda file: (len(file.parent.name), file)):
        with suppress(csv.Error, KeyError, TypeError, ValueError):  # a killed run's log may be cut short
            for row in csv.DictReader(log.read_text("utf-8", "replace").splitlines(), restkey=""):
                for name, value in row.items():
                    if name.startswith("train/") and value and math.isfinite(float(value)):
                        columns[name][int(row["step"])] = float(value)
    return [chart(name, [series]) for name, series in columns.items() if len(series) > 1]


def chart(title: str, lines: Sequence[Series]) -> Chart:
    arrays = [np.array(sorted(series.items())) for series in lines]
    low, high = np.concatenate(arrays).min(0), np.concatenate(arrays).max(0)
    drawn = []
    for points in arrays:
        kept = points[np.linspace(0, len(points) - 1, min(len(points), MOST_POINTS)).round().astype(int)]
        scaled = np.divide(kept - low, high - low, out=np.full_like(kept, 0.5), where=high > low)
        drawn.append(" ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in scaled))
    return Chart(title, drawn, (int(low[0]), int(high[0])), (_label(low[1]), _label(high[1])))


def _label(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
