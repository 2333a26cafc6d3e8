"""Tiny drawn pictures and data folders, whose right answers are known."""

import csv
import json
from itertools import product

import numpy as np
from PIL import Image

COLOURS = {"red": (205, 30, 30), "green": (30, 170, 50), "blue": (35, 60, 210), "yellow": (230, 215, 40)}
SHAPES = ("ball", "stick")
CAMERA = {"fx": 200, "fy": 200, "cx": 23.5, "cy": 23.5, "depth_scale": 1000}
SIDE = 48


def draw(*things, seed=0):
    """Return colour, depth in millimetres and a mask of (colour, shape) pairs side by side, numbered from 1."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((SIDE, SIDE * max(1, len(things))))
    rgb, depth, mask = np.zeros((*rows.shape, 3)), np.full(rows.shape, 1000.0), np.zeros(rows.shape, np.uint8)
    for number, (colour, shape) in enumerate(things, 1):
        down, across, radius = rows - 23.5, columns - 23.5 - SIDE * (number - 1), rng.uniform(13, 17)
        bulge = radius**2 - down**2 - across**2 if shape == "ball" else (9 - across**2) * (abs(down) < radius + 4)
        inside = bulge > 0
        rgb[inside] = COLOURS[colour] + rng.uniform(-15, 15, 3)
        depth[inside] = 800 - 4 * np.sqrt(bulge[inside])
        mask[inside] = number
    return rgb.astype(np.uint8), depth.astype(np.uint16), mask


def save(path, *things, seed=0, depth=True):
    """Write a picture, and with `depth` also its depth, its mask and a camera beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rgb, millimetres, mask = draw(*things, seed=seed)
    Image.fromarray(rgb).save(path)
    if depth:
        Image.fromarray(millimetres).save(path.with_name(f"{path.stem}_depth.png"))
        Image.fromarray(mask).save(path.with_name(f"{path.stem}_mask.png"))
        path.with_name("camera.json").write_text(json.dumps(CAMERA))
    return path


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def write_toys(root, copies=3, depth=True):
    """Write a data folder of every colour and shape: items like red_ball_0, with two views and three descriptions."""
    rows = [("item", "text")]
    for number, (colour, shape, copy) in enumerate(product(COLOURS, SHAPES, range(copies))):
        item = f"{colour}_{shape}_{copy}"
        for view in (1, 2):
            save(root / item / f"{view}.png", (colour, shape), seed=100 + 2 * number + view, depth=depth)
        rows += [(item, text) for text in (f"a {colour} {shape}", f"This {shape} is {colour}.", f"{colour} {shape}s")]
    write_rows(root / "descriptions.csv", rows)
    return root
