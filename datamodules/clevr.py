"""Generated tabletop scenes, or the CLEVR generator's own scenes restaged. Either is rendered once, into the cache."""

from pathlib import Path
from typing import Any

from datamodules.base import GroundingData
from datamodules.scenes.folder import GENERATOR_VERSION, restage_clevr, write_scenes
from groundcore.cache import digest, made_once
from groundcore.corpus.examples import Corpus
from groundcore.corpus.folder import find_sheet, read_folder
from groundcore.errors import WordgroundError


class ClevrData(GroundingData):
    def __init__(
        self,
        root: str | None = None,
        scenes: int = 240,
        scene_seed: int = 0,
        renderer: str = "open3d",
        noise: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.root, self.scenes, self.scene_seed = Path(root) if root else None, scenes, scene_seed
        self.rendering: dict[str, Any] = {"renderer": renderer, "noise": noise}

    def read(self) -> Corpus:
        if self.root and self.root.is_dir() and find_sheet(self.root, "descriptions"):
            raise WordgroundError(f"{self.root}: this is a data folder, not CLEVR's scene JSON. Add data=folder.")
        settings = repr((self.scenes, self.scene_seed, self.rendering, GENERATOR_VERSION))
        return read_folder(made_once(f"scenes/{digest(settings, *self._sources())}", self._render))

    def _render(self, folder: Path) -> None:
        if self.root:
            restage_clevr(self.root, folder, self.scene_seed, **self.rendering)
        else:
            write_scenes(folder, self.scenes, self.scene_seed, **self.rendering)

    def _sources(self) -> list[str | Path]:
        if not self.root:
            return []
        files = [self.root] if self.root.is_file() else sorted(self.root.rglob("*.json"))
        return ["restaged", *filter(Path.is_file, files)]
