"""The data folder that all teaching is written into, before it is answered."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from PIL import Image

from groundcore.cache import digest
from groundcore.corpus.examples import Corpus, Description, Pixel
from groundcore.corpus.folder import find_sheet, read_folder
from groundcore.corpus.sheets import read_sheet
from groundcore.corpus.writing import with_row, without_row
from groundcore.errors import WordgroundError
from groundcore.files import whole, writing
from groundcore.vision.camera import MILLIMETRES
from groundcore.vision.image_files import read_values, read_with
from groundcore.vision.view import NO_READING, View
from wordground.server.frames import ID_LENGTH, Mask, NotFound

PREFIX = "frame-"  # of the items that are ours to change


class Lesson(NamedTuple):
    id: str  # which outlasts a spreadsheet's sorting and saving
    said: Description


class Notebook:
    """An item is whole before a row names it, and the sheet is replaced whole, so a kill loses nothing."""

    def __init__(self, root: Path, language: str) -> None:
        self.root, self.language = root, language
        if root.exists() and not root.is_dir():
            raise WordgroundError(f"{root}: this is a file. Give --data a folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out any other server of this folder."""
        with writing(self.root / ".lock"), FileLock(self.root / ".lock"):
            yield

    def stamp(self) -> str:
        """Return a text that changes when someone saves a sheet."""
        sheets = (find_sheet(self.root, name) for name in ("descriptions", "labels") if self.root.is_dir())
        return digest(*filter(None, sheets))

    def read(self) -> Corpus:
        sheet = find_sheet(self.root, "descriptions") if self.root.is_dir() else None
        if sheet is None or not read_sheet(sheet, ["item", "text"]):
            return Corpus(str(self.root), {}, [])
        return read_folder(self.root, self.language)

    def add(self, frame: str, view: View, mask: Mask, text: str, language: str, at: Pixel | None) -> None:
        if not (folder := self.root / f"{PREFIX}{frame}").exists():
            with whole(folder) as draft:
                _save_view(draft, view, mask)
        x, y = (f"{value:g}" for value in at) if at else ("", "")
        with_row(self.root, {"item": folder.name, "text": text, "language": language, "x": x, "y": y})

    def remove(self, lesson: str) -> Description:
        """An item with no rows left is hidden, not deleted: it may be the only copy of a posted frame."""
        lessons = lessons_of(self.read())
        if not (gone := next((one.said for one in lessons if one.id == lesson), None)):
            raise NotFound("that teaching is not in the sheet; it may have been undone already.")
        without_row(self.root, gone.row)
        folder = self.root / gone.item
        if gone.item.startswith(PREFIX) and folder.is_dir() and sum(one.said.item == gone.item for one in lessons) == 1:
            aside = next(
                own for number in range(1, 10**6) if not (own := self.root / f".undone/{folder.name}-{number}").exists()
            )
            with writing(aside):
                folder.rename(aside)
        return gone

    def mended(self, frame: str) -> Mask | None:
        """Return the mask that a frame was given, if it was mended or taught."""
        file = next((one for one in self._masks(frame) if one.is_file()), None)
        return None if file is None else read_with(file, read_values).astype(np.int32)

    def mend(self, frame: str, mask: Mask) -> None:
        """A frame that nothing is said of yet is no item, so its mask waits out of sight."""
        own, waiting = self._masks(frame)
        with whole(own if own.parent.is_dir() else waiting) as draft:
            _save_mask(draft, mask)

    def _masks(self, frame: str) -> tuple[Path, Path]:
        return self.root / f"{PREFIX}{frame}" / "view_mask.png", self.root / ".masks" / f"{frame}.png"


def lessons_of(corpus: Corpus) -> list[Lesson]:
    lessons, repeats = [], Counter[str]()
    for one in corpus.descriptions:
        repeats[content := repr((one.item, one.text, one.language, one.object, one.at))] += 1
        lessons.append(Lesson(digest(content, str(repeats[content]))[:ID_LENGTH], one))
    return lessons


def _save_view(folder: Path, view: View, mask: Mask) -> None:
    folder.mkdir()
    Image.fromarray(view.rgb).save(folder / "view.png", compress_level=1)
    _save_mask(folder / "view_mask.png", mask)
    settings = view.rig.settings()
    if view.depth is not None and view.camera:
        scale = max(view.camera.depth_scale, MILLIMETRES)
        units = np.rint(view.depth * scale)
        Image.fromarray(np.where(units < NO_READING, units, 0).astype(np.uint16)).save(
            folder / "view_depth.png", compress_level=1
        )
        settings |= dict(zip(("fx", "fy", "cx", "cy"), view.camera.figures, strict=False))
        settings |= {"depth_scale": scale, "width": mask.shape[1], "height": mask.shape[0]}
    (folder / "camera.json").write_text(json.dumps(settings))


def _save_mask(file: Path, mask: Mask) -> None:
    Image.fromarray(mask.astype(np.uint8 if mask.max() < 256 else np.uint16)).save(file, compress_level=1)
