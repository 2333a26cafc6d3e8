"""Generated scenes with exact labels. They add plain shapes, false finishes and counts, and look-alikes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from datamodules.scenes.kinds import KINDS
from datamodules.scenes.layout import sample_scene
from datamodules.scenes.optics import frame
from datamodules.scenes.raycast import render
from datamodules.scenes.relations import relations_between
from datamodules.scenes.scene import COLORS, Scene, Setting, Thing, numbered
from groundcore.cache import made_once

SCENE_COUNT = 32
LOOK_ALIKE_SCENE_COUNT, LOOK_ALIKE_OBJECT_COUNT = 16, 13
SEED = 77
REQUESTS_PER_SCENE = 28
RELATIONS = ("on", "under", "inside", "to the left of", "to the right of", "in front of", "behind")


def get_synthetic_root() -> Path:
    """Return the cached directory of frames and their requests.jsonl, generating it on first use."""
    return made_once(
        f"frames/synthetic-{SEED}-{SCENE_COUNT}-{LOOK_ALIKE_SCENE_COUNT}-{REQUESTS_PER_SCENE}", _write_scenes
    )


def _write_scenes(root: Path) -> None:
    rng = np.random.default_rng(SEED)
    scenes = [sample_scene(rng, twins=index % 3 == 2) for index in range(SCENE_COUNT)]
    all_things, rows = [thing for scene in scenes for thing in scene.things], []
    for index, scene in enumerate(scenes):
        mask = _write_frame(scene, directory := root / f"synthetic_{index:02}")
        requests = list(_list_requests(scene.things, [all_things[other] for other in rng.choice(len(all_things), 3)]))
        for choice in rng.permutation(len(requests))[:REQUESTS_PER_SCENE]:
            text, things = requests[choice]
            kind = "plural" if text.startswith("both") else "synthetic"
            pixels = [_find_inner_pixel(mask == thing.id) for thing in things]
            rows.append({"item": directory.name, "text": text, "at": pixels, "kind": kind, "language": "en"})
    (root / "requests.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for index in range(LOOK_ALIKE_SCENE_COUNT):  # requests/look_alikes.jsonl is about these
        scene = _sample_look_alikes(np.random.default_rng([SEED, index]))
        _write_frame(scene, root / f"lookalikes_{index:02}", listener="opposite" if index % 2 else "camera")


def _write_frame(scene: Scene, directory: Path, **rig: str) -> np.ndarray:
    """Render `scene` into `directory`, and return its mask."""
    directory.mkdir(parents=True)
    rgb, depth, mask, camera = render(scene)
    Image.fromarray(rgb).save(directory / "view.png")
    Image.fromarray(np.nan_to_num(depth * 1000).round().astype(np.uint16)).save(directory / "view_depth.png")
    Image.fromarray(mask.astype(np.uint8)).save(directory / "truth.png")
    intrinsics = {key: value for key, value in asdict(camera).items() if key in ("fx", "fy", "cx", "cy")}
    (directory / "camera.json").write_text(json.dumps(intrinsics | rig))
    return mask


def _sample_look_alikes(rng: np.random.Generator) -> Scene:
    """Scatter objects of one kind and three colours, so that only their positions tell them apart."""
    kind, colors = str(rng.choice(["cube", "cube", "cup", "canister"])), rng.choice(list(COLORS), 3, replace=False)
    shape, _ = KINDS[kind].vary("small", rng)
    width, positions = 2 * shape.outline.max(), list[np.ndarray]()
    while len(positions) < LOOK_ALIKE_OBJECT_COUNT:
        position = rng.uniform(-1, 1, 2) * width * (3.6, 2.6)
        if all(np.linalg.norm(position - other) > 1.05 * width for other in positions):
            positions.append(position)
    things = numbered(
        [Thing(kind, str(rng.choice(colors)), "small", "matte", shape).moved(*xy) for xy in positions], rng
    )
    return Scene(things, frame(things, 50), Setting.sample(rng))


def _list_requests(things: Sequence[Any], distractors: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
    def select_things(**attributes: str) -> list[Any]:
        return [thing for thing in things if all(getattr(thing, key) == value for key, value in attributes.items())]

    for thing in [*things, *distractors]:
        yield f"the {thing.color} {thing.kind}", select_things(color=thing.color, kind=thing.kind)
        yield f"the {thing.color} one", select_things(color=thing.color)
    for thing, finish in zip(things, ["matte", "metallic"] * len(things), strict=False):
        yield (
            f"the {finish} {thing.color} {thing.kind}",
            select_things(color=thing.color, kind=thing.kind, material=finish),
        )
    for thing in things:
        alike = sorted(select_things(color=thing.color), key=lambda other: other.position[0])
        yield f"both {thing.color} things", alike if len(alike) == 2 else []
        yield f"the second {thing.color} {thing.kind} from the left", alike[1:2]
        yield f"anything but the {thing.color} {thing.kind}", [other for other in things if other not in alike]
    unique = [thing for thing in things if len(select_things(color=thing.color)) == 1]
    for index, (thing, landmark) in enumerate(permutations(unique, 2)):
        true = [name for name in RELATIONS if name in relations_between(thing, landmark, clearly=True)]
        false = RELATIONS[index // 2 % len(RELATIONS)]
        template = f"the {thing.color} {thing.kind} {{}} the {landmark.color} {landmark.kind}"
        if true and index % 2:
            yield template.format(true[0]), [thing]
        elif index % 2 == 0 and false not in relations_between(thing, landmark, clearly=False):
            yield template.format(false), []


def _find_inner_pixel(mask: np.ndarray) -> list[int]:
    y, x = np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)
    return [int(x), int(y)]
