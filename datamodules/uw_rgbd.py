"""Lai, Bo, Ren and Fox's RGB-D Object Dataset, with the IRAL lab's English descriptions."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from datamodules.base import GroundingData
from datamodules.downloads import Download, download
from datamodules.gls import conf_download, read_conf
from groundcore.corpus.examples import Corpus, Problem
from groundcore.corpus.items import require_folder
from groundcore.errors import WordgroundError
from groundcore.vision.camera import MILLIMETRES, Camera
from groundcore.vision.image_files import listing
from groundcore.vision.pictures import Picture

FOCAL_LENGTH = 570.3
PICTURES = Download(
    "https://rgbd-dataset.cs.washington.edu/dataset/rgbd-dataset_eval/rgbd-dataset_eval.zip",
    "rgbd-dataset",
    pattern="*/*_[0-9]*/*_*.*",  # kind, object, frame
)
DESCRIPTIONS = conf_download(
    "UW_english/UW_document_per_instance_english.conf",
    "6701b18ab6482b3222c511fe1c5ead95a34d131a7e45a4be8b38c4f78a484ed8",
)


class UwData(GroundingData):
    """Takes `views` frames of each object at random, or all with None: neighbouring frames are nearly the same."""

    def __init__(self, root: str | None = None, views: int | None = 5, **common: Any) -> None:
        super().__init__(**common)
        if views is not None and views < 1:
            raise WordgroundError(f"data.views must be 1 or more, or null for all, not {views}.")
        self.root, self.views = root, views

    def read(self) -> Corpus:
        root = Path(self.root) if self.root else download("uw_rgbd", [DESCRIPTIONS, PICTURES])
        frame = next(root.glob("*/*/*/*_crop.png"), None)
        require_folder(top := frame.parents[2] if frame else root / PICTURES.place)
        descriptions, problems = read_conf(root / DESCRIPTIONS.place, "en")
        corpus = Corpus(str(root / DESCRIPTIONS.place), {}, descriptions, problems=problems)
        for kind in filter(Path.is_dir, listing(top)):
            for folder in filter(Path.is_dir, listing(kind)):
                if pictures := list(self._frames(folder, corpus.problems)):
                    corpus.pictures[f"{kind.name}/{folder.name}"] = pictures
        return corpus

    def _frames(self, folder: Path, problems: list[Problem]) -> Iterator[Picture]:
        names = {file.name for file in listing(folder)}
        frames = sorted(name.removesuffix("crop.png") for name in names if name.endswith("_crop.png"))
        whole = [one for one in frames if {f"{one}depthcrop.png", f"{one}maskcrop.png"} <= names]
        if len(whole) < len(frames):
            outcome = "are left out" if whole else "are read as colour alone"
            problems.append(
                Problem(str(folder), f"{len(frames) - len(whole)} frames lack mask or depth, and {outcome}")
            )
        usable = whole or frames
        rng = random.Random(f"{self.seed} {folder.name}")
        for frame in sorted(rng.sample(usable, min(self.views or len(usable), len(usable)))):
            colour, depth, mask, corner = (
                folder / f"{frame}{suffix}" for suffix in ("crop.png", "depthcrop.png", "maskcrop.png", "loc.txt")
            )
            try:
                yield Picture(colour, depth, mask, crop_camera(corner, colour)) if whole else Picture(colour)
            except OSError, ValueError:
                problems.append(Problem(str(corner), "skipped: it must hold x,y"))


def crop_camera(corner: Path, crop: Path) -> Camera:
    """Return a crop's own intrinsics, from the column and row of its corner in the whole frame, counted from 1.

    With no such file the crop is taken to be central, as the turntable nearly is.
    """
    with Image.open(crop) as image:
        column, row = 320.5 - image.width / 2, 240.5 - image.height / 2
        if corner.exists():
            column, row = map(int, corner.read_text().split(","))
        return Camera(FOCAL_LENGTH, FOCAL_LENGTH, 320 - column, 240 - row, MILLIMETRES, image.size)
