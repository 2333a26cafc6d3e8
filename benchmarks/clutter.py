"""The Bayesian grounder on 100 drawn scenes of 15 objects and 1,000 phrases, and on a crowd of 200."""

import csv
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from bench import Row, command_row, resident, training
from PIL import Image

import wordground

COLOURS = {
    "red": (200, 30, 30), "green": (30, 160, 50), "blue": (35, 60, 205), "yellow": (230, 210, 40),
    "purple": (130, 40, 170), "white": (235, 235, 235),
}  # fmt: skip
SHAPES = {
    "ball": lambda x, y: np.hypot(x, y),
    "cube": lambda x, y: np.maximum(abs(x), abs(y)) * 1.1,
    "stick": lambda x, y: np.maximum(3 * abs(x), abs(y)),
}
SIDES = {"to the left of": (-1, 0), "to the right of": (1, 0), "behind": (0, -1), "in front of": (0, 1)}
CELL, FOCAL = 40, 600


def scene(count: int, rng: np.random.Generator) -> tuple[wordground.View, list[tuple[str, tuple[int, int]]]]:
    """Return things on a grid, seen from above, and the name and cell of each."""
    side = int(np.ceil(np.sqrt(count * 1.3)))
    rows, columns = np.indices((side * CELL, side * CELL))
    rgb, depth, mask = np.full((*rows.shape, 3), 120.0), np.ones(rows.shape), np.zeros(rows.shape, np.uint8)
    things = []
    for number, cell in enumerate(rng.permutation(side**2)[:count].tolist(), 1):
        (row, column), colour, shape = divmod(cell, side), rng.choice(list(COLOURS)), rng.choice(list(SHAPES))
        centre, radius = (np.array([column, row]) + 0.5) * CELL + rng.uniform(-3, 3, 2), rng.uniform(11, 15)
        reach = SHAPES[shape]((columns - centre[0]) / radius, (rows - centre[1]) / radius)
        bulge = np.sqrt(1 - reach[reach < 1] ** 2) if shape == "ball" else np.ones((reach < 1).sum())
        rgb[reach < 1] = np.outer(0.6 + 0.4 * bulge, COLOURS[colour] + rng.uniform(-12, 12, 3))
        depth[reach < 1], mask[reach < 1] = 0.98 - 0.02 * bulge, number
        things.append((f"the {colour} {shape}", (column, row)))
    camera = wordground.Camera(FOCAL, FOCAL, side * CELL / 2, side * CELL / 2)
    return wordground.View(rgb.astype(np.uint8), depth, camera, mask), things


def phrase(things: list[tuple[str, tuple[int, int]]], rng: np.random.Generator) -> tuple[str, int, int]:
    """Return a phrase about two neighbours, and their ids."""
    pairs = [
        (f"{name} {side} {other}", referent, landmark)
        for referent, (name, cell) in enumerate(things, 1)
        for landmark, (other, own) in enumerate(things, 1)
        for side, step in SIDES.items()
        if (cell[0] - own[0], cell[1] - own[1]) == step
    ]
    return pairs[rng.integers(len(pairs))]


def write_folder(root: Path, scenes: int, count: int, phrases: int) -> None:
    rng, rows = np.random.default_rng(0), [("item", "text")]
    for number in range(scenes):
        (view, things), folder = scene(count, rng), root / f"scene{number:04}"
        folder.mkdir(parents=True)
        Image.fromarray(view.rgb).save(folder / "view.png")
        Image.fromarray(np.rint(view.depth * 1000).astype(np.uint16)).save(folder / "view_depth.png")
        Image.fromarray(view.mask.astype(np.uint8)).save(folder / "view_mask.png")
        rows += [(folder.name, phrase(things, rng)[0]) for _ in range(phrases)]
    (root / "camera.json").write_text(
        json.dumps(dict(zip(("fx", "fy", "cx", "cy"), view.camera.figures, strict=False)))
    )
    with (root / "descriptions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def time_grounding(checkpoint: Path, count: int) -> Row:
    model, rng = wordground.load(checkpoint), np.random.default_rng(1)
    view, things = scene(count, rng)
    said, (seen,) = [phrase(things, rng) for _ in range(7)], model.see(view)
    text = " and ".join(text for text, *_ in said)
    model.ground(next(model.see(scene(2, rng)[0])), text)  # loads the encoder
    before, began = resident("VmRSS"), time.perf_counter()
    Path("/proc/self/clear_refs").write_text("5")  # which forgets the peak so far
    words = model.ground(seen, text).words
    seconds, growth = time.perf_counter() - began, resident("VmHWM") - before
    nouns = [word for word in words if word.word in SHAPES]
    meant = [things[number - 1][0] for _, *pair in said for number in pair]
    right = np.mean(
        [bool(word.objects) and things[word.objects[0] - 1][0] == name for word, name in zip(nouns, meant, strict=True)]
    )
    return (
        f"`ground` of {len(words)} words among {count} objects ({growth:.2f} GB more; {right:.0%} right)",
        "",
        None,
        seconds,
    )


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_folder(root := Path(folder, "scenes"), 100, 15, 10)
        rows = [
            command_row(work, *training(root, root.with_name(out), "model=bayes"), cache=root.with_name("cache"))
            for out, work in (("first", "`train model=bayes` on 100 scenes of 15"), ("again", "... features cached"))
        ]
        return rows + [time_grounding(Path(folder, "again", "model.ckpt"), count) for count in (15, 200)]
