"""All that the commands print: JSON lines for programs, and tables and messages for people."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

Line = dict[str, Any]

# What a terminal would obey and not show: control codes but tab and newline, and the overrides of writing direction.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(*lines: object, file: TextIO | None = None) -> None:
    """Print lines that may hold a user's names and phrases."""
    file = file or sys.stdout
    print(*(_shown(line, file) for line in lines), sep="\n", file=file, flush=True)


def note(*lines: object) -> None:
    say(*lines, file=sys.stderr)


def emit(
    lines: Iterable[Line], as_json: bool, columns: Sequence[str], cells: Callable[[Line], Sequence[object]]
) -> None:
    if as_json:
        for line in lines:
            print_json(line)
    else:
        print_table(columns, [cells(line) for line in lines])


def print_json(line: Line) -> None:
    # Escaped where standard output is not UTF-8, so that the line can always be written.
    say(json.dumps(line, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8", allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(Text(_shown(name, sys.stdout)), overflow="fold") for name in columns),
        box=box.SIMPLE_HEAD,
        show_edge=False,
    )
    for row in rows:
        table.add_row(*(Text(_shown("" if cell is None else cell, sys.stdout)) for cell in row))  # so [red] stays text
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def _shown(value: object, file: TextIO) -> str:
    """Spell out control codes, as JSON does, and the letters that the console's encoding lacks."""
    text, encoding = _CONTROLS.sub(lambda code: f"\\u{ord(code[0]):04x}", str(value)), file.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
