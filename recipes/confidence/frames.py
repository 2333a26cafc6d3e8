"""Load a labelled frame in each of the three ways that a user may supply one."""

import shutil
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from groundcore.cache import digest, made_once
from groundcore.vision.features import Percept
from wordground.model import Model

Condition = Literal["true masks", "segmented", "photo"]
CONDITIONS: tuple[Condition, ...] = ("true masks", "segmented", "photo")
UNJUDGED_LABEL = 255


def load_true_mask(frame_directory: Path) -> np.ndarray:
    labels = np.array(Image.open(frame_directory / "truth.png"))
    return labels * (labels != UNJUDGED_LABEL)


def detect_objects(model: Model, frame_directory: Path, condition: Condition) -> Percept:
    """Return the frame's detections. The frame is staged as files, so that its features are cached."""
    image_path = next(frame_directory.glob("view.*"))
    if condition == "segmented":
        return next(model.see(image_path))

    def stage_frame(directory: Path) -> None:
        directory.mkdir()
        shutil.copyfile(image_path, directory / image_path.name)
        if condition == "true masks":
            for name in ("view_depth.png", "camera.json"):
                shutil.copyfile(frame_directory / name, directory / name)
            Image.fromarray(load_true_mask(frame_directory)).save(directory / "view_mask.png")

    return next(model.see(made_once(f"frames/{digest(image_path, condition)}", stage_frame) / image_path.name))
