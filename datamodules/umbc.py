"""Pillai and Matuszek's 72 objects, described in English, Spanish and Hindi."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datamodules.base import GroundingData
from datamodules.downloads import Download, download
from datamodules.gls import conf_download, read_conf
from groundcore.corpus.examples import Corpus
from groundcore.corpus.items import find_pictures, require_folder
from groundcore.errors import WordgroundError
from groundcore.text.tokens import language_code

PICTURES = Download(
    "https://github.com/nispillai/DataSet-GroundedLanguageAcquisition/archive/"
    "ab68823065a2267c70c4e450ad8a7f97e12356d6.zip",
    "UMBC-RGB-DATASET",
)
DESCRIPTIONS = {
    "en": conf_download("english/english_raw.conf", "c0534aa1c5f09b230afb0b68b33dcd8ba9eed9ede0fd2c07108e254ed5bb73ac"),
    "es": conf_download(
        "spanish/sp_3batches_lowinst_raw.conf", "6bda7980a711532747b8dbc8cf1263eed65bb95ec4075d5e36decb99d888f05e"
    ),
    "hi": conf_download(
        "hindi/hindi_main_excluded_workers_raw.conf", "bd811c3be00712081e0eb898c5a55e4120f9004d347fdc89b6c7c3c8b1b385dc"
    ),
}


class UmbcData(GroundingData):
    def __init__(self, root: str | None = None, language: str | Sequence[str] = "en", **common: Any) -> None:
        super().__init__(**common)
        self.root = root
        self.languages = [*map(language_code, language.split(",") if isinstance(language, str) else language)]
        if not self.languages or not set(self.languages) <= DESCRIPTIONS.keys():
            raise WordgroundError(f"data.language must be en, es, hi or a list of them, not {language}.")

    def read(self) -> Corpus:
        sources = {language: DESCRIPTIONS[language] for language in self.languages}
        root = Path(self.root) if self.root else download("umbc", [*sources.values(), PICTURES])
        require_folder(root)
        pictures, problems = find_pictures(root / PICTURES.place)
        corpus = Corpus(str(root / "conf_files"), pictures, [], problems=problems)
        for language, source in sources.items():
            descriptions, problems = read_conf(root / source.place, language)
            corpus.descriptions += descriptions
            corpus.problems += problems
        return corpus
