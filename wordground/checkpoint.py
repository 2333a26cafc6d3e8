"""model.ckpt: a plain, versioned dict that holds all that is needed to answer."""

import io
import os
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch

from groundcore.errors import WordgroundError
from groundcore.files import write_bytes
from groundcore.interfaces import Grounder
from groundcore.pretrained import Pretrained
from groundcore.prior.siglip import SIGLIP2
from groundcore.prior.taught import Taught
from groundcore.text.tokens import language_code
from groundcore.vision.features import Recipe
from groundcore.vision.segmentation.sam import SAM2
from wordground.migrations import migrated

FORMAT = "wordground"
VERSION = 4
BASE = "base"  # stands for the prior with no training

# A checkpoint names a family, never a class, so that it cannot choose what is imported. Each of these modules has
# `state_of` and `from_state`.
FAMILIES = {"gsem": "gsem.state", "linear": "gsem.state", "bayes": "bayes.state"}


class Trial(NamedTuple):
    """Held-out items, and the model that was tested on them if that was a fold's own."""

    items: list[str]
    grounder: Grounder | None = None
    taught: Taught = Taught()


@dataclass(frozen=True)
class Checkpoint:
    grounder: Grounder | None  # None for base
    recipe: Recipe
    languages: list[str]
    config: dict[str, Any]  # the run's settings, which say where its data was
    trained_on: list[str]  # a fingerprint of each item's first picture
    trials: list[Trial] = field(default_factory=list)
    prior: Pretrained | None = None
    taught: Taught = field(default_factory=Taught)

    @classmethod
    def base(cls) -> Checkpoint:
        return cls(None, Recipe((), segmenter=SAM2), ["en"], {"model": {"name": BASE}}, [], prior=SIGLIP2)

    @property
    def trained(self) -> Grounder:
        if self.grounder is None:
            raise WordgroundError("base has not been trained, so this cannot be asked of it. Train a model first.")
        return self.grounder

    def language(self, name: str | None) -> str:
        return language_code(name) if name else self.languages[0]

    def save(self, path: Path) -> None:
        save_tensors(
            path,
            {
                "format": FORMAT,
                "version": VERSION,
                "model": self.grounder and _pack(self.grounder),
                "prior": self.prior and self.prior.state(),
                "taught": self.taught.state(),
                "recipe": self.recipe.state(),
                "languages": self.languages,
                "config": self.config,
                "trained_on": self.trained_on,
                "trials": [
                    {"items": items, "model": own and _pack(own), "taught": taught.state()}
                    for items, own, taught in self.trials
                ],
            },
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Checkpoint:
        """Only the string "base" is the prior. A file of that name is "./base"."""
        if path == BASE:
            return cls.base()
        saved = _read(Path(path))
        try:
            saved = migrated(saved)
            return cls(
                saved["model"] and _unpack(saved["model"]),
                Recipe.from_state(saved["recipe"]),
                saved["languages"],
                saved["config"],
                saved["trained_on"],
                [
                    Trial(one["items"], one["model"] and _unpack(one["model"]), Taught.from_state(one["taught"]))
                    for one in saved["trials"]
                ],
                saved["prior"] and Pretrained.from_state(saved["prior"]),
                Taught.from_state(saved["taught"]),
            )
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise WordgroundError(f"{path}: this checkpoint is damaged ({error!r}). Train again.") from error


def save_tensors(path: Path, content: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_bytes(path, buffer.getvalue())


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise WordgroundError(f"{path}: there is no such checkpoint. Give the path of a run's model.ckpt.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch does not check its own checksums
                raise zipfile.BadZipFile
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise WordgroundError(f"{path}: this is cut short, damaged or not a checkpoint. Copy it again.") from error
    except pickle.UnpicklingError:
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT or not isinstance(saved.get("version"), int):
        raise WordgroundError(f"{path}: this is not a wordground checkpoint. Give the path of a run's model.ckpt.")
    if saved["version"] > VERSION:
        raise WordgroundError(
            f"{path}: this checkpoint has format {saved['version']}, and this wordground reads up to {VERSION}. "
            "Upgrade wordground."
        )
    return saved


def _pack(grounder: Grounder) -> dict[str, Any]:
    return {"family": grounder.family, "state": import_module(FAMILIES[grounder.family]).state_of(grounder)}


def _unpack(packed: Mapping[str, Any]) -> Grounder:
    return import_module(FAMILIES[packed["family"]]).from_state(packed["state"])
