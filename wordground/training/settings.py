"""From the command line's `name=value` words to settings, and from settings to objects."""

import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Literal

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from hydra.utils import get_class
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, StrictBool, TypeAdapter, ValidationError

from datamodules.base import GroundingData
from groundcore.errors import WordgroundError
from groundcore.pretrained import Pretrained
from groundcore.prior.siglip import SIGLIP2
from groundcore.vision.features import Recipe
from groundcore.vision.segmentation.sam import SAM2

_PACKAGE = Path(__file__).resolve().parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
PATH_SETTINGS = ("data.root", "out")

# The model's and the data's own settings are checked against their classes, and the trainer's by Lightning.
TYPES: dict[str, Any] = {
    "seed": Annotated[int, Field(strict=True, ge=0, lt=2**63)],
    "resume": StrictBool,
    "prior": Literal["siglip2", "none"],
    "segmenter": Literal["sam2", "geometry"],
    "out": str | None,
    "data.root": str | None,
    "features.descriptors": list[str],
    "features.backbones": list[str] | str,
    "model.descriptors": list[str],
    "logger.mode": str,
    "logger.project": str,
    "logger.entity": str | None,
    "logger.group": str | None,
    "trainer": dict,
}

Settings = dict[str, Any]


def read_settings(overrides: Sequence[str]) -> Settings:
    """Compose the configs. Paths are taken as typed, past Hydra's grammar, and made absolute."""
    paths, others = {}, []
    for override in overrides:
        name, equals, value = override.partition("=")
        if not equals and not name.startswith("~"):
            raise WordgroundError(f"{override}: a setting is written name=value, such as model=gsem.")
        if is_path(override):
            paths[name.lstrip("+")] = None if value == "null" else _absolute(name, value)
        else:
            others.append(override)
    with composing():
        settings: Any = OmegaConf.to_container(compose("train", others), resolve=True)
    for name, annotation in TYPES.items():
        _checked(name, _look_up(settings, name), annotation)
    settings["out"] = paths.get("out", settings["out"])
    settings["data"]["root"] = paths.get("data.root", settings["data"]["root"])
    return settings


def is_path(override: str) -> bool:
    return override.partition("=")[0].lstrip("+") in PATH_SETTINGS


@contextmanager
def composing() -> Iterator[None]:
    """Open the configs to Hydra, and turn its complaints into ours."""
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            yield
    except MissingConfigException as error:
        choices = f" Choose one of {', '.join(error.options)}." if error.options else ""
        raise WordgroundError(f"there is no config {error.missing_cfg_file}.{choices}") from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).strip().partition("\n")[0]
        sweep = " Add -m for a run with each value, or put a list in [brackets]." if "--multirun" in str(error) else ""
        raise WordgroundError(f"{cause}{sweep} `wordground train --show` lists the settings.") from error


def recipe_of(settings: Settings) -> Recipe:
    features = settings["features"]
    backbones = [features["backbones"]] if isinstance(features["backbones"], str) else features["backbones"]
    descriptors = [*features["descriptors"], *settings["model"]["descriptors"]]
    if not descriptors and not backbones:
        raise WordgroundError("features.descriptors and features.backbones are both empty. Name at least one.")
    return Recipe.choose(descriptors, backbones, SAM2 if backbones and settings["segmenter"] == "sam2" else None)


def prior_of(settings: Settings) -> Pretrained | None:
    """With no backbone nothing is downloaded, so there is no prior either."""
    return SIGLIP2 if settings["prior"] == "siglip2" and settings["features"]["backbones"] else None


def data_of(settings: Settings, recipe: Recipe, prior: Pretrained | None) -> GroundingData:
    # `evaluate` passes a checkpoint's settings, and a checkpoint must not choose what is imported.
    shipped = {OmegaConf.load(file)["_target_"] for file in (CONFIGS / "data").glob("*.yaml")}  # type: ignore[index]
    if settings["data"]["_target_"] not in shipped:
        raise WordgroundError(f"{settings['data']['_target_']} is not a data source that configs/data names.")
    return prepare("data", settings["data"])(recipe=recipe, seed=settings["seed"], prior=prior)


def prepare(group: str, config: Mapping[str, Any]) -> partial[Any]:
    """Check a group's values against its class's signature, and return the class with them filled in."""
    target = get_class(config["_target_"])
    values = {name: value for name, value in config.items() if name not in ("_target_", "name", "descriptors")}
    parameters = {
        name: parameter
        for ancestor in (*reversed(target.__mro__), getattr(target, "options_class", object))
        for name, parameter in inspect.signature(ancestor.__init__).parameters.items()  # type: ignore[misc]
    }
    for name, value in values.items():
        if name not in parameters:
            raise WordgroundError(f"{group}.{name} is not a setting of {group}={config['name']}.")
        values[name] = _checked(f"{group}.{name}", value, parameters[name].annotation)
    return partial(target, **values)


def _checked(name: str, value: Any, annotation: Any) -> Any:
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        raise WordgroundError(f"{name}={value}: {error.errors()[0]['msg']}.") from error


def _look_up(settings: Settings, name: str) -> Any:
    try:
        return reduce(getitem, name.split("."), settings)
    except (KeyError, TypeError) as error:
        raise WordgroundError(f"{name} is missing. `wordground train --show` lists the settings.") from error


def _absolute(name: str, path: str) -> str:
    if not path:
        raise WordgroundError(f"{name}= needs a path.")
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111 - Path's own fails on a folder named ~old
