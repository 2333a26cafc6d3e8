"""Spreadsheets as people save them: CSV in any common encoding and delimiter, or a workbook."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from groundcore.errors import WordgroundError

DELIMITERS = ",;\t"
# What else a column may be called, where none has its own name.
OTHER_NAMES = {
    "item": ("image", "picture", "file", "filename", "file_name", "image_path", "path", "folder", "scene"),
    "text": ("caption", "description", "sentence", "utterance", "phrase", "request"),
    "language": ("lang", "locale"),
}
# Read as Windows-1252, UTF-8 gives such pairs, and other alphabets give whole words of accented letters.
_UTF_8 = re.compile("[ÃÂ][\xa0-\xbf‚ƒ„…†‡ˆ‰Š‹Œ•–˜™š›œ]|à[¤¥]|â€")
_OTHER_ALPHABET = re.compile(r"\b[À-ÿ]{4,}\b")
MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000

Row = tuple[int, dict[str, str]]  # its number in the spreadsheet, and its cells by column
Table = list[list[str] | csv.Error]  # a row may be broken only because the delimiter was not the file's own


class Grid(NamedTuple):
    rows: list[list[str]]
    top: int  # the header's index
    columns: list[str]
    delimiter: str


def read_sheet(
    path: Path, required: Sequence[str], headless: Callable[[list[str]], Sequence[str] | None] = lambda _: None
) -> list[Row]:
    """Return the rows below the first one that names the required columns, less the empty ones.

    Cells are stripped, but for `text`, into which answers hold offsets, and `language`.
    Where no row names the columns, `headless` may tell them from the cells of the first row.
    """
    if found := _headed(path, required):
        table, top, header, _ = found
        return list(_rows(path, header, table, top + 1))
    for table, _ in _readings(path):
        if columns := headless(next((_names(row) for row in table if isinstance(row, list) and any(row)), [])):
            return list(_rows(path, list(columns), table, 0))
    raise WordgroundError(
        f"{path}: no row names the columns. Start the file with the line {','.join(required)} and save it as CSV UTF-8."
    )


def read_grid(path: Path, required: Sequence[str]) -> Grid:
    """Return every cell as it was typed, of a sheet that reads."""
    read_sheet(path, required)
    table, *rest = _headed(path, required)  # type: ignore[misc]
    return Grid([row if isinstance(row, list) else [] for row in table], *rest)


def _headed(path: Path, required: Sequence[str]) -> tuple[Table, int, list[str], str] | None:
    for table, delimiter in _readings(path):
        for top, row in enumerate(table):
            if isinstance(row, list) and set(required) <= set(header := _header(row)):
                if twice := [name for name in required if header.count(name) > 1]:
                    raise WordgroundError(f"{path}, row {top + 1}: two columns are named {twice[0]}. Rename one.")
                return table, top, header, delimiter
    return None


def read_text(path: Path) -> str:
    """Decode by the byte-order mark, or else as UTF-8, or else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(_content(path) or b"\n", user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    for sign, cause in (
        (_UTF_8, "mixes UTF-8 with another encoding"),
        (_OTHER_ALPHABET, "is in another alphabet's encoding"),
    ):
        if not (decoded.original_encoding or "utf").startswith("utf") and (found := sign.search(text)):
            line = text.count("\n", 0, found.start()) + 1
            raise WordgroundError(
                f"{path}, line {line}: the file {cause}, so its letters would be misread. Save it as UTF-8."
            )
    return text


def _rows(path: Path, header: list[str], table: Table, top: int) -> Iterator[Row]:
    for number, cells in enumerate(table[top:], top + 1):
        if isinstance(cells, csv.Error):
            raise WordgroundError(
                f"{path}, row {number}: cannot be read as CSV ({cells}). A cell that starts with a double quote "
                "must end with one; write any inside it twice."
            )
        if any(_names(cells)[len(header) :]):
            raise WordgroundError(
                f"{path}, row {number}: there are more cells than columns. Put text that has a comma in double quotes."
            )
        if any(_names(cells)) and _header(cells) != header:
            pairs = zip(header, cells + [""] * (len(header) - len(cells)), strict=False)
            yield number, {name: cell if name in ("text", "language") else cell.strip() for name, cell in pairs}


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _header(cells: list[str]) -> list[str]:
    names = _names(cells)
    for name, others in OTHER_NAMES.items():
        if name not in names and (other := next((one for one in others if one in names), None)):
            names[names.index(other)] = name
    return names


def _readings(path: Path) -> Iterator[tuple[Table, str]]:
    """Yield each table that the file might be: a workbook's sheets, or its text cut by each delimiter."""
    if path.suffix.lower() == ".xlsx":
        return ((table, ",") for table in _sheets(path))
    text = read_text(path)
    _check_cells(path, max(map(text.count, "\r\n")) + max(map(text.count, DELIMITERS)))
    return ((list(_cut(text, delimiter)), delimiter) for delimiter in DELIMITERS)


def _cut(text: str, delimiter: str) -> Iterator[list[str] | csv.Error]:
    padded = f'{delimiter} "' in text
    # Unless it is strict, the reader lets an unclosed quote swallow the rows below it.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=padded, strict=True)
    while True:
        try:
            yield from reader
            return
        except csv.Error as error:
            yield error


def _sheets(path: Path) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(_content(path)))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            _check_cells(path, math.prod(last + 1 for last in sheet.end or ()))
            rows = sheet.to_python(skip_empty_area=False)
            yield [[f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    except CalamineError as error:
        raise WordgroundError(f"{path}: cannot be read as a workbook ({error}). Save it as CSV UTF-8.") from error


def _check_cells(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise WordgroundError(
            f"{path}: the sheet spans {count:,} cells, and the limit is {MAX_CELLS:,}. Delete unused rows and columns."
        )


def _content(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise WordgroundError(f"{path}: the file has {size:,} bytes, and the limit is {MAX_BYTES:,}. Shorten it.")
        return path.read_bytes()
    except OSError as error:
        raise WordgroundError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
