"""Write scenes as a data folder with an answer key."""

import csv
import json
from collections.abc import Callable
from dataclasses import asdict
from numbers import Integral
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from datamodules.scenes.clevr import read_clevr, restage
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.optics import CAMERA, Rendering
from datamodules.scenes.renderers import open_renderer
from datamodules.scenes.scene import Scene
from datamodules.scenes.sensor import with_noise
from datamodules.scenes.sentences import Sentence, describe
from groundcore.errors import WordgroundError, blaming
from groundcore.files import whole, write_json, write_text

GENERATOR_VERSION = 1  # raise it whenever a seed would give other scenes, sentences or pictures

Author = Callable[[int, np.random.Generator], tuple[Scene, Sentence]]


def write_scenes(
    folder: Path,
    count: int = 240,
    seed: int = 0,
    *,
    renderer: str = "open3d",
    noise: bool = False,
    progress: bool = True,
) -> None:
    """Generate scenes into a new or empty folder. Each depends only on the seed and its own number."""

    def invent(_: int, rng: np.random.Generator) -> tuple[Scene, Sentence]:
        scene = sample_scene(rng)
        return scene, describe(scene.things, rng)

    _check_whole_number("the number of scenes", count, least=1)
    _write(Path(folder), invent, count, seed, renderer, noise, progress)


def restage_clevr(
    source: Path,
    folder: Path,
    seed: int = 0,
    *,
    renderer: str = "open3d",
    noise: bool = False,
    progress: bool = True,
) -> int:
    """Render and describe the scenes of CLEVR's scene JSON, or of a folder that holds it. Return their number."""
    entries = read_clevr(Path(source))

    def adapt(number: int, rng: np.random.Generator) -> tuple[Scene, Sentence]:
        name, entry = entries[number]
        with blaming(name):
            scene = restage(entry, rng)
            return scene, describe(scene.things, rng)

    _write(Path(folder), adapt, len(entries), seed, renderer, noise, progress)
    return len(entries)


def _write(folder: Path, author: Author, count: int, seed: int, renderer: str, noise: bool, progress: bool) -> None:
    _check_whole_number("the seed", seed, least=0)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WordgroundError(f"{folder}: already exists and is not an empty folder. Choose a new one.")
    with open_renderer(renderer) as render, whole(folder.resolve()) as draft:
        sentences = {}
        for number in tqdm(range(count), "Rendering", unit="scene", leave=False, disable=None if progress else True):
            item, rng = f"scene{number:04d}", np.random.default_rng([seed, number])
            scene, sentences[item] = author(number, rng)
            clean = render(scene)
            _write_pictures(draft / item, with_noise(clean, rng) if noise else clean)
        _write_sentences(draft, sentences)
        write_json(draft / "camera.json", asdict(CAMERA))


def _write_pictures(item: Path, rendering: Rendering) -> None:
    item.mkdir(parents=True)
    depth = (rendering.depth * CAMERA.depth_scale).round().astype(np.uint16)
    pictures: dict[str, np.ndarray] = {"view": rendering.rgb, "view_depth": depth, "view_mask": rendering.mask}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(item / f"{name}.png", compress_level=1)


def _write_sentences(folder: Path, sentences: dict[str, Sentence]) -> None:
    with (folder / "descriptions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("item", "text"), *((item, said.text) for item, said in sentences.items())])
    write_text(folder / "key.jsonl", "".join(json.dumps(said.key(item)) + "\n" for item, said in sentences.items()))


def _check_whole_number(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise WordgroundError(f"{name} must be a whole number, {least} or more, not {value!r}.")
