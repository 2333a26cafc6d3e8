"""A picture on disk: its colour file, and the depth, mask and camera that go with it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from groundcore.cache import digest
from groundcore.errors import WordgroundError, blaming
from groundcore.vision.camera import Camera
from groundcore.vision.image_files import read_colours, read_values, read_with, stored_shape_if_turned, unreadable
from groundcore.vision.rig import Rig
from groundcore.vision.view import View

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Picture:
    path: Path
    depth: Path | None = None
    mask: Path | None = None
    camera: Camera | None = None
    rig: Rig = field(default_factory=Rig)

    @classmethod
    def at(cls, path: File, depth: File | None = None, camera: File | None = None) -> Picture:
        """Return the picture in this colour file, with the files beside it that belong to it, or those named."""
        from groundcore.vision.albums import picture_at

        return picture_at(Path(path), Path(depth) if depth else None, Path(camera) if camera else None)

    @property
    def has_depth(self) -> bool:
        return bool(self.depth) or self.path.suffix.lower() == ".pcd"

    def fingerprint(self) -> str:
        """Hash all that the picture's content depends on, and not its name or date."""
        files = (self.path, self.depth, self.mask)
        try:
            return digest(*(file or b"" for file in files), repr(self.camera))
        except OSError as error:
            raise unreadable(error.filename or self.path, error) from error

    def cache_key(self) -> str:
        """Hash also the settings that change which objects are seen, or whether the picture is refused."""
        camera = self.camera and (self.camera.size, self.camera.states_unit)
        return digest(self.fingerprint(), repr((camera, self.rig.pose, self.rig.workspace)))

    def read(self) -> View:
        mask = read_with(self.mask, read_values) if self.mask else None
        if self.path.suffix.lower() == ".pcd":
            from groundcore.vision.pcd import read_pcd

            cloud = read_with(self.path, read_pcd)
            rgb, depth, camera = cloud.rgb, cloud.depth, cloud.camera
            if depth is None and mask is None:
                raise WordgroundError(f"{self.path}: no point of the cloud has a reading. Check the camera.")
        else:
            rgb = read_with(self.path, read_colours)
            depth = self.depth and read_with(self.depth, read_values)
            camera = self.camera
            self._check_turn(self.depth, depth)
            self._check_turn(self.mask, mask)
        with blaming(self.path):
            view = View(rgb, depth, camera, mask)
        view.rig = self.rig
        return view

    def _check_turn(self, companion: Path | None, values: Any) -> None:
        """Beside a picture that EXIF turns, an array of the size stored may go with it turned or unturned."""
        stored = companion and read_with(self.path, stored_shape_if_turned)
        if companion and stored and values.shape[:2] == stored and not read_with(companion, stored_shape_if_turned):
            raise WordgroundError(
                f"{self.path}: its EXIF tag turns it, but {companion.name} has no such tag, so they may not line up. "
                "Save both the same way up, with no EXIF orientation."
            )
