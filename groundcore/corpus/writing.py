"""Adding a row to a folder's descriptions, or taking one out, and keeping all else that people have put there."""

import csv
import io
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from groundcore.corpus.folder import find_sheet
from groundcore.corpus.sheets import Grid, read_grid
from groundcore.files import write_bytes, writing

FORMULA = ("=", "+", "-", "@", "\t", "\r")


def with_row(root: Path, cells: Mapping[str, str]) -> None:
    sheet = find_sheet(root, "descriptions")
    grid = read_grid(sheet, ["item", "text"]) if sheet else Grid([[]], 0, [], ",")
    new = [name for name in cells if name not in grid.columns]
    width = max(len(row) for row in grid.rows[grid.top :]) if new else 0
    columns = [*grid.columns, *[""] * (width - len(grid.columns)), *new]
    grid.rows[grid.top] += [*[""] * (width - len(grid.columns)), *new]
    grid.rows.append([as_text(cells.get(name, "")) for name in columns])
    _write(sheet or root / "descriptions.csv", grid)


def without_row(root: Path, number: int) -> None:
    """Rows are counted from 1."""
    sheet = find_sheet(root, "descriptions")
    assert sheet
    grid = read_grid(sheet, ["item", "text"])
    del grid.rows[number - 1]
    _write(sheet, grid)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(FORMULA) else cell


def as_item(item: str) -> str:
    """Spell an item's name as a path if it starts like a formula. That means the same when it is read."""
    return item if as_text(item) == item else f"./{item}"


def _write(sheet: Path, grid: Grid) -> None:
    """Excel needs the byte-order mark to read UTF-8. A workbook goes on as CSV, and is kept under another name."""
    text = io.StringIO()
    csv.writer(text, delimiter=grid.delimiter).writerows(grid.rows)
    is_workbook = sheet.suffix.lower() == ".xlsx"
    write_bytes(sheet.with_suffix(".csv") if is_workbook else sheet, text.getvalue().encode("utf-8-sig", "replace"))
    if is_workbook:
        names = (sheet.with_stem(f"{sheet.stem}-old{number or ''}") for number in count())
        with writing(sheet):
            sheet.rename(next(name for name in names if not name.exists()))
