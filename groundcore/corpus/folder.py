"""The data-folder reader."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from groundcore.corpus.examples import Corpus, Correction, Description, Pixel, Problem
from groundcore.corpus.items import find_pictures, item_matcher, require_folder
from groundcore.corpus.key import read_key
from groundcore.corpus.sheets import Row, read_sheet
from groundcore.errors import WordgroundError, blaming
from groundcore.prior.colour_names import COLOUR_NAMES
from groundcore.text.tokens import in_dictionary, is_language_code, language_code, tokenize
from groundcore.vision.image_files import listing

_ID = re.compile(r"(\d{1,9})([.,]0*)?")  # a spreadsheet may write 3 as 3.0
_GROUPED = re.compile(r"[1-9][.,]\d{3}")
_PIXEL = TypeAdapter(tuple[FiniteFloat, FiniteFloat])
_VERDICTS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_folder(root: Path, language: str = "en", camera: Path | None = None) -> Corpus:
    """Read a data folder. `language` is that of the rows that name none."""
    require_folder(root)
    sheet, problems = find_sheet(root, "descriptions"), list[Problem]()
    if sheet is None:
        raise WordgroundError(f"{root}: there is no descriptions.csv. Write one with the columns item,text.")
    descriptions = list(_descriptions(sheet, _language(language), problems))
    if not descriptions:
        raise WordgroundError(f"{sheet}: there are no descriptions. Add rows like mug,a red cup with a handle")
    pictures, strays = find_pictures(root, (one.item for one in descriptions), camera)
    problems[:0] = strays
    labels, key, folder_of = find_sheet(root, "labels"), root / "key.jsonl", item_matcher(pictures)
    return Corpus(
        str(sheet),
        pictures,
        [one._replace(item=folder_of(one.item)) for one in descriptions],
        [one._replace(item=folder_of(one.item)) for one in _corrections(labels, problems)] if labels else [],
        [one._replace(item=folder_of(one.item)) for one in read_key(key)] if key.is_file() else [],
        problems,
    )


def find_sheet(root: Path, name: str) -> Path | None:
    sheets = [file for file in listing(root) if file.name.lower() in (f"{name}.csv", f"{name}.tsv", f"{name}.xlsx")]
    if len(sheets) > 1:
        raise WordgroundError(f"{root}: both {sheets[0].name} and {sheets[1].name} are here. Keep the one to be read.")
    return sheets[0] if sheets else None


def _descriptions(sheet: Path, language: str, problems: list[Problem]) -> Iterator[Description]:
    for number, cells in _without_names(read_sheet(sheet, ["item", "text"]), sheet, problems):
        with blaming(f"{sheet}, row {number}"):
            if cells["item"] and tokenize(cells["text"]):
                own = _language(cells["language"] if cells.get("language", "").strip() else language)
                yield Description(cells["item"], cells["text"], own, number, *_pointer(cells))
            else:
                problems.append(Problem(str(sheet), f"row {number} has no {'words' if cells['item'] else 'item'}"))


def _without_names(rows: list[Row], sheet: Path, problems: list[Problem]) -> list[Row]:
    """Leave out a column `object` that mostly holds what the objects are, and note the odd cell in one of ids."""
    filled = [(number, cells["object"]) for number, cells in rows if cells.get("object")]
    names = [(number, cell) for number, cell in filled if not _ID.fullmatch(cell)]
    if not names or 2 * len(names) < len(filled):
        problems += [
            Problem(str(sheet), f"row {number} points at nothing: {cell!r} is no id") for number, cell in names
        ]
        return rows
    number, cell = names[0]
    problems.append(
        Problem(str(sheet), f"the column object is ignored, since it holds names: {cell!r} in row {number}")
    )
    return [(number, {**cells, "object": ""}) for number, cells in rows]


def _pointer(cells: Mapping[str, str]) -> tuple[int | None, Pixel | None]:
    """A pixel outlives segmenting again, so it is taken before an id."""
    x, y = cells.get("x", ""), cells.get("y", "")
    if "x" in cells and "y" in cells and (x or y):
        if grouped := next(filter(_GROUPED.fullmatch, (x, y)), None):
            raise WordgroundError(f"{grouped} may be thousands or a decimal. Write the pixel as a plain whole number.")
        return None, pixel_of((x.replace(",", "."), y.replace(",", ".")))
    return (int(number[1]) if (number := _ID.fullmatch(cells.get("object", ""))) else None), None


def pixel_of(pair: Any) -> Pixel:
    try:
        return _PIXEL.validate_python(pair)
    except ValidationError as error:
        raise WordgroundError(f"{pair!r} is not a pixel. Give x and y as two numbers, such as 320, 240.") from error


def _language(name: str) -> str:
    """Many short words are also some language's code, but the end of "a cup, red" is not meant as one."""
    code = language_code(name)
    is_word = len(code) == 3 and (code in COLOUR_NAMES or (name.startswith(" ") and in_dictionary(code, "en")))
    if is_word or not is_language_code(code):
        raise WordgroundError(
            f"{name.strip()!r} is not a language. Write a code such as en, and put text with a comma in double quotes."
        )
    return code


def _corrections(sheet: Path, problems: list[Problem]) -> Iterator[Correction]:
    def by_position(first: list[str]) -> list[str] | None:
        return ["item", "word", "true"] if first[2:] and first[2] in _VERDICTS else None

    for number, cells in _without_names(read_sheet(sheet, ["item", "word"], by_position), sheet, problems):
        others = [column for column in cells if column not in ("item", "word", "object", "x", "y")]
        columns = [column for column in others if column.startswith("true")] or others
        if len(columns) != 1:
            raise WordgroundError(f"{sheet}: it is not clear which column holds true or false. Name that one true.")
        verdict = cells[columns[0]]
        if not (cells["item"] and cells["word"] and verdict.lower() in _VERDICTS):
            raise WordgroundError(
                f"{sheet}, row {number}: a correction is an item, a word, and true or false, "
                f"not {cells['item']},{cells['word']},{verdict}"
            )
        with blaming(f"{sheet}, row {number}"):
            yield Correction(cells["item"], cells["word"], _VERDICTS[verdict.lower()], number, *_pointer(cells))
