"""The pictures of one folder: its colour files, each with the depth, mask and camera that go with it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from groundcore.errors import WordgroundError, blaming
from groundcore.vision import camera_files
from groundcore.vision.camera import EXAMPLE, Camera
from groundcore.vision.file_names import FileName, FileRole, role_of_folder
from groundcore.vision.image_files import holds_distances, listing
from groundcore.vision.pictures import Picture
from groundcore.vision.rig import Rig

COLOUR_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".pcd")
COMPANION_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".jpg", ".jpeg", ".bmp")
TIFF_SUFFIXES = (".tif", ".tiff")
CAMERA_SUFFIXES = (".json", ".yaml", ".yml", ".txt")


def picture_at(path: Path, depth: Path | None = None, camera: Path | None = None) -> Picture:
    """Return the picture in a colour file. `depth` and `camera` outrank the files that their names would find."""
    for file, what in ((path, "picture"), (depth, "depth file"), (camera, "camera file")):
        if file and not file.is_file():
            raise WordgroundError(f"{file}: there is no such {what}. Check the path.")
    folder = Path(os.path.abspath(path)).parent if path.parent.name in ("", "..") else path.parent  # noqa: PTH100
    if "depth" in (FileName.of(path.stem).role, role_of_folder(folder)) and holds_distances(path):
        raise WordgroundError(f"{path}: this is depth. Name the colour picture, and its depth is found beside it.")
    album = Album(folder.parent, camera) if role_of_folder(folder) == "colour" else None
    return (album if album and folder in album.parts else Album(path.parent, camera)).picture(path, depth)


class Album:
    """A folder's files, and those of folders such as rgb/ and depth/ in it."""

    def __init__(self, folder: Path, camera: Path | None = None) -> None:
        self.folder, self.camera, self._settings = folder, camera, dict[tuple[Path, int | None], Mapping[str, Any]]()
        entries = listing(folder)
        self.folders = [entry for entry in entries if entry.is_dir()]
        self.names = _named(set(entries) - set(self.folders), None)
        parts = {one: _named(listing(one), role) for one in self.folders if (role := role_of_folder(one))}
        every = [name for own in (self.names, *parts.values()) for name in own.values()]
        colours = {name.key for name in every if name.role in (None, "colour")}
        paired = any(
            name.role == "depth" or (name.role == "mask" and name.key in colours)
            for own in parts.values()
            for name in own.values()
        )
        self.parts = list(parts) if paired and colours else []
        self.names |= {file: name for one in self.parts for file, name in parts[one].items()}

    @cached_property
    def pictures(self) -> list[Picture]:
        return [self.picture(file) for file in self._colour_files()]

    @property
    def strays(self) -> list[Path]:
        used = {file for one in self.pictures for file in (one.path, one.depth, one.mask)}
        return [file for file in self.names if file not in used and not _is_camera(file)]

    def picture(self, path: Path, depth: Path | None = None) -> Picture:
        is_cloud = path.suffix.lower() == ".pcd"
        depth, mask = None if is_cloud else depth or self._companion(path, "depth"), self._companion(path, "mask")
        files = (
            [self.camera] if self.camera else [*self._by_key["camera", FileName.of(path.stem).key][:1], *self._cameras]
        )
        if depth and not files:
            raise WordgroundError(
                f"{depth}: depth needs a camera. Name its file with --camera, or write a camera.json in this folder "
                f"or above, like {EXAMPLE}"
            )
        files = [file for file in files if depth or file == self.camera or file.name == "camera.json"]
        settings: dict[str, Any] = {}
        for file in files:
            further = self._read(file, path)
            # A size belongs to the figures that it was written with.
            settings = {
                name: own for name, own in further.items() if "fx" not in settings or name not in ("width", "height")
            } | settings
        with blaming(files[0] if files else path):
            return Picture(path, depth, mask, Camera.of(settings) if depth else None, Rig.of(settings))

    def _colour_files(self) -> list[Path]:
        """Beside other formats, a TIFF or a picture of 16-bit grey is more often a measurement than one more view."""
        plain = [file for file, name in self.names.items() if name.role in (None, "colour")]
        masks = [
            file for file, name in self.names.items() if name.role == "mask" and not file.stem.lower().endswith("_mask")
        ]
        for files, suffixes in ((plain, COLOUR_SUFFIXES), (plain, TIFF_SUFFIXES), (masks, COLOUR_SUFFIXES)):
            if chosen := [file for file in files if file.suffix.lower() in suffixes]:
                is_depth = role_of_folder(self.folder) == "depth"
                return [file for file in chosen if not holds_distances(file)] or chosen * (not is_depth)
        return []

    def _companion(self, path: Path, role: FileRole) -> Path | None:
        """Prefer raw values to a preview, aligned depth to other, and the picture's own name to a like one."""
        key, usual = FileName.of(path.stem).key, f"{path.stem}_{role}".lower()
        files = [
            file
            for file in self._by_key[role, key]
            if file.name != path.name or file.parent.name != path.absolute().parent.name
            if file.stem.lower() == usual or file.stem.lower().removesuffix(f"_{role}") not in self._stems
        ]
        return min(
            files,
            key=lambda file: (
                role == "depth" and len(files) > 1 and not holds_distances(file),
                not self.names[file].aligned,
                file.stem.lower() != usual,
                COMPANION_SUFFIXES.index(file.suffix.lower()),
            ),
            default=None,
        )

    @cached_property
    def _stems(self) -> set[str]:
        """The names that a file called NAME_depth belongs to alone."""
        own = {file.stem.lower() for file, name in self.names.items() if name.role in (None, "colour")}
        return own - {file.stem.lower() for file, name in self.names.items() if name.role in ("depth", "mask")}

    @cached_property
    def _by_key(self) -> dict[tuple[FileRole | None, tuple[str, ...]], list[Path]]:
        files: dict[tuple[FileRole | None, tuple[str, ...]], list[Path]] = defaultdict(list)
        for file, name in self.names.items():
            if file.suffix.lower() in (CAMERA_SUFFIXES if name.role == "camera" else COMPANION_SUFFIXES):
                files[name.role, name.key] += [file] * bool(name.key or name.role != "camera")
        return files

    @cached_property
    def _cameras(self) -> list[Path]:
        """Return the camera files from here up to the nearest camera.json, the nearest first."""
        files: list[Path] = []
        here = Path(os.path.abspath(self.folder))  # noqa: PTH100 - resolve() would follow a linked folder away
        for folder in [*(one for one in self.parts if role_of_folder(one) == "colour"), here, *here.parents]:
            own = list(filter(os.path.isfile, (folder / name for name in camera_files.FILES)))
            files += [file for file in own if not files or file.name == "camera.json"][:2]
            if any(file.name == "camera.json" for file in own):
                break
        return files

    def _read(self, file: Path, picture: Path) -> Mapping[str, Any]:
        numbers = [int(word) for word in FileName.of(picture.stem).key if word.isdecimal()]
        frame = numbers[-1] if numbers and file.stem == "scene_camera" else None
        if (file, frame) not in self._settings:
            with blaming(file):
                self._settings[file, frame] = camera_files.settings_of(camera_files.read_settings(file, frame))
        return self._settings[file, frame]


def _named(files: Iterable[Path], role: FileRole | None) -> dict[Path, FileName]:
    """A folder's role is that of all the files in it."""
    names = {
        file: FileName.of(file.stem, ("camera",)) if file.suffix.lower() in CAMERA_SUFFIXES else FileName.of(file.stem)
        for file in sorted(files)
    }
    return {
        file: name._replace(role=role, aligned=name.aligned or FileName.of(file.parent.name).aligned)
        if role in ("depth", "mask")
        else name
        for file, name in names.items()
    }


def _is_camera(file: Path) -> bool:
    return file.name in camera_files.FILES or (
        file.suffix in CAMERA_SUFFIXES and bool(FileName.of(file.stem, ("camera",)).role)
    )
