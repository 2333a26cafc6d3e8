"""Progress bars, which show on a terminal."""

import os
from typing import Any

from tqdm import tqdm

ALWAYS = "WORDGROUND_PROGRESS"  # set, they are written to a file or a pipe too


def progress_bar(title: str, total: int | None, hidden: bool = False, **options: Any) -> tqdm:
    return tqdm(
        desc=title, total=total, leave=False, disable=hidden or (False if os.environ.get(ALWAYS) else None), **options
    )
