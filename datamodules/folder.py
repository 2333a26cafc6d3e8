"""A user's own data folder."""

from pathlib import Path
from typing import Any

from datamodules.base import GroundingData
from groundcore.corpus.examples import Corpus
from groundcore.corpus.folder import read_folder
from groundcore.corpus.items import lacking_views
from groundcore.errors import WordgroundError


class FolderData(GroundingData):
    def __init__(self, root: str | None, language: str = "en", **common: Any) -> None:
        super().__init__(**common)
        if root is None:
            raise WordgroundError("data=folder needs the folder. Add data.root=PATH.")
        self.root, self.language = Path(root), language

    def read(self) -> Corpus:
        corpus = read_folder(self.root, self.language)
        corpus.problems += lacking_views(corpus.pictures)
        return corpus
