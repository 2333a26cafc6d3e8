"""The frames that a server holds: those of a folder, and the latest that were posted."""

import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundcore.cache import digest
from groundcore.errors import WordgroundError, blaming
from groundcore.vision import camera_files
from groundcore.vision.albums import COLOUR_SUFFIXES, COMPANION_SUFFIXES, TIFF_SUFFIXES
from groundcore.vision.camera import EXAMPLE, Camera
from groundcore.vision.features import Percept
from groundcore.vision.pictures import Picture
from groundcore.vision.rig import Rig
from groundcore.vision.view import View

ID_LENGTH = 12
SUFFIXES = {
    "colour": (*COLOUR_SUFFIXES, *TIFF_SUFFIXES),
    "depth": COMPANION_SUFFIXES,
    "mask": COMPANION_SUFFIXES,
    "camera": tuple(dict.fromkeys(PurePath(name).suffix for name in camera_files.FILES)),
}

Mask = NDArray[np.int32]


class NotFound(WordgroundError):
    """There is no such frame, lesson or change."""


class Upload(NamedTuple):
    name: str
    content: bytes


@dataclass(eq=False)
class Frame:
    id: str
    name: str
    source: Picture | View
    stream: str | None = None
    percept: Percept | None = None
    revision: int = 0  # of its mask
    lock: threading.RLock = field(default_factory=threading.RLock)

    @classmethod
    def of(cls, picture: Picture, name: str) -> Frame:
        files = (file for file in (picture.path, picture.depth) if file)
        stamps = [(str(file.absolute()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return cls(digest(repr(stamps))[:ID_LENGTH], name, picture)

    @classmethod
    def posted(cls, uploads: Mapping[str, Upload], stream: str | None) -> Frame:
        """Read uploads as files are read. Their names are only shown, and never opened."""
        with tempfile.TemporaryDirectory() as scratch:
            files = {role: Path(scratch, role + _suffix(role, upload)) for role, upload in uploads.items()}
            for role, file in files.items():
                file.write_bytes(uploads[role].content)
            try:
                view = _read(files)
            except WordgroundError as error:
                raise WordgroundError(str(error).replace(str(Path(scratch, "_"))[:-1], "")) from error
        name = PurePath(uploads["colour"].name.replace("\\", "/")).name[-80:]
        return cls(
            digest(*(one.content for one in uploads.values()), stream or "")[:ID_LENGTH], stream or name, view, stream
        )

    def view(self) -> View:
        return self.source if isinstance(self.source, View) else self.source.read()


def _suffix(role: str, upload: Upload) -> str:
    suffix = PurePath(upload.name).suffix.lower()
    return suffix if suffix in SUFFIXES[role] else SUFFIXES[role][0]


def _read(files: Mapping[str, Path]) -> View:
    camera, rig = None, Rig()
    if file := files.get("camera"):
        with blaming(file):
            settings = camera_files.settings_of(camera_files.read_settings(file))
            camera, rig = Camera.of(settings) if "depth" in files else None, Rig.of(settings)
    elif "depth" in files:
        raise WordgroundError(f"depth needs a camera. Send one with it, like {EXAMPLE}")
    return Picture(files["colour"], files.get("depth"), files.get("mask"), camera, rig).read()
