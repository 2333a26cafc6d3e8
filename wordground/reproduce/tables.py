"""Results as tables, with each published figure in brackets beside the measured one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wordground.reproduce.results import Result

LEGEND = "A figure in [brackets] is the published one, from the paper's own data. ± is a standard deviation."


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    notes: list[str]  # why results are missing

    def markdown(self) -> str:
        lines = ["| " + " | ".join(row) + " |" for row in (self.columns, ["---"] * len(self.columns), *self.rows)]
        return "\n\n".join(["\n".join(lines), *self.notes])


def table_of(results: Sequence[Result], across: str | None = None) -> Table:
    """Give each figure a column; or, with `across`, each value of that label."""
    labels = [label for label in results[0].labels if label != across]
    names = _distinct(name for one in results for name in (*one.figures, *one.published) if not name.endswith("_sd"))
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for result in results:
        cells = rows.setdefault(tuple(str(result.labels[label]) for label in labels), {})
        if across:
            cells[str(result.labels[across])] = _cell(result, names[:1])
        else:
            cells |= {name: _cell(result, [name]) for name in names} or {"result": _cell(result, [])}
    columns = _distinct(column for cells in rows.values() for column in cells)
    return Table(
        [*labels, *columns],
        [[*row, *(cells.get(column, "") for column in columns)] for row, cells in rows.items()],
        _distinct(f"Not run: {' '.join(result.not_run.split())}" for result in results if result.not_run),
    )


def _cell(result: Result, names: Sequence[str]) -> str:
    parts = ["not run"] if result.not_run else []
    for name in names:
        if name in result.figures:
            parts.append(_number(result.figures[name]))
        if f"{name}_sd" in result.figures:
            parts.append(f"± {result.figures[f'{name}_sd']:.3f}")
        if name in result.published:
            parts.append(f"[{result.published[name]:g}]")
    return " ".join(parts)


def _number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.0e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))
