"""Save a camera's frames as a data folder."""

import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image


def save_frame(root: Path, item: str, bgr: np.ndarray, millimetres: np.ndarray, matrix: np.ndarray, text: str) -> None:
    """Add one view of an item, and one thing said about it. The depth must be aligned to the colour."""
    folder = root / item
    folder.mkdir(parents=True, exist_ok=True)
    view = len(list(folder.glob("*_depth.png"))) + 1
    Image.fromarray(bgr[..., ::-1]).save(folder / f"{view}.png")
    Image.fromarray(millimetres.astype(np.uint16)).save(folder / f"{view}_depth.png")

    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    (folder / "camera.json").write_text(json.dumps({"fx": fx, "fy": fy, "cx": cx, "cy": cy, "depth_scale": 1000}))
    with (root / "descriptions.csv").open("a", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([(item, text)] if file.tell() else [("item", "text"), (item, text)])
