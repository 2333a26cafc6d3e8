"""The CLEVR generator's scene JSON, restaged on a tabletop."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.scenes.meshes import box, rod, sphere
from datamodules.scenes.optics import frame
from datamodules.scenes.rays import survey
from datamodules.scenes.scene import COLORS, Scene, Setting, Thing, numbered
from groundcore.errors import WordgroundError
from groundcore.vision.view import MAX_OBJECTS

METRES_A_UNIT = 0.085  # gives CLEVR's objects about the sizes of the generated ones
# CLEVR's solids are as wide as they are high. These have a radius of 1.
SOLIDS = {"ball": sphere(1, sides=32).moved(z=1), "cube": box(2, 2, 0, 2), "cylinder": rod(1, 0, 2)}
WORDS = {
    "shape": {"sphere": "ball", "cube": "cube", "cylinder": "cylinder"},
    "color": {color: color for color in COLORS},
    "size": {"small": "small", "large": "big"},
    "material": {"rubber": "matte", "metal": "metallic"},
}
# The JSON has the camera's bearing but not its tilt. The first of these is about CLEVR's own.
DEGREES_DOWN = (27, 35, 43, 50)
MIN_VISIBLE_SHARE = 0.5


def read_clevr(source: Path) -> list[tuple[str, Any]]:
    """Each scene's JSON, with a name to blame it by. A folder is searched for files of one scene or of many."""
    if not source.exists():
        raise WordgroundError(f"{source}: does not exist. Give CLEVR's scene JSON, or a folder that holds it.")
    collected: list[tuple[str, Any]] = []
    single: list[tuple[str, Any]] = []
    for path in _json_files(source):
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise WordgroundError(f"{path}: cannot be read as JSON ({error}). Mend or remove it.") from error
        if isinstance(content, dict) and isinstance(content.get("scenes"), list):
            collected += [(f"{path}, scene {n}", entry) for n, entry in enumerate(content["scenes"])]
        elif isinstance(content, dict) and "objects" in content:
            single.append((str(path), content))
    if not collected and not single:
        raise WordgroundError(f"{source}: holds no CLEVR scenes. Give a file like CLEVR_val_scenes.json.")
    # The generator writes every scene twice: in a file of its own, and in one file of them all.
    return collected or single


def restage(entry: Any, rng: np.random.Generator) -> Scene:
    """Set a CLEVR scene out as its camera saw it, raising the camera where one object would hide another."""
    try:
        x, y, _ = entry["directions"]["right"]
        staged = [_thing(described, np.arctan2(y, x)) for described in entry["objects"]]
    except (KeyError, TypeError, ValueError) as error:
        raise WordgroundError(f"is not as CLEVR's generator writes it ({type(error).__name__}: {error}).") from error
    if not 2 <= len(staged) <= MAX_OBJECTS:
        raise WordgroundError(f"has {len(staged)} objects, and a scene needs 2 to {MAX_OBJECTS}. Remove it.")
    things, setting = numbered(staged, rng), Setting.sample(rng)
    for degrees in DEGREES_DOWN:
        scene = Scene(things, frame(things, degrees), setting)
        if (least_visible := survey(scene).share.min()) >= MIN_VISIBLE_SHARE:
            break
    if least_visible == 0:
        raise WordgroundError("one of its objects cannot be seen. Check their 3d_coords.")
    return scene


def _json_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    # The question files beside the scenes run to hundreds of megabytes.
    return sorted(path for path in source.rglob("*.json") if "questions" not in path.name)


def _thing(described: dict[str, Any], camera_bearing: float) -> Thing:
    for field, words in WORDS.items():
        if described[field] not in words:
            raise WordgroundError(f"the {field} {described[field]!r} is not one of {', '.join(words)}.")
    kind, color, size, material = (words[described[field]] for field, words in WORDS.items())
    x, y, radius = METRES_A_UNIT * np.array(described["3d_coords"], dtype=float)
    if not (np.isfinite([x, y, radius, described["rotation"]]).all() and radius > 0):
        raise WordgroundError("3d_coords and rotation must be finite, with each object's centre above the floor.")
    place = complex(x, y) * np.exp(-1j * camera_bearing)
    # The generator draws a rotation from 0 to 360, but Blender takes it as radians.
    shape = SOLIDS[kind].scaled(radius).turned("z", np.degrees(described["rotation"] - camera_bearing))
    return Thing(kind, color, size, material, shape, (place.real, place.imag, 0))
