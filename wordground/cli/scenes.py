"""The commands that make scenes and masks."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from groundcore.errors import WordgroundError
from groundcore.files import whole
from wordground.cli.output import Line, emit, note


def render(options: Namespace) -> None:
    from datamodules.scenes.folder import write_scenes

    write_scenes(options.folder, options.scenes, options.seed, renderer=options.renderer, noise=options.noise)
    line = {"folder": str(options.folder), "scenes": options.scenes}
    emit([line], options.json, list(line), lambda line: list(line.values()))


def segment(options: Namespace) -> None:
    emit(_segment_each(options), options.json, ["image", "mask", "objects"], lambda line: list(line.values()))


def _segment_each(options: Namespace) -> Iterator[Line]:
    from groundcore.vision.features import read_with_mask
    from groundcore.vision.file_names import depth_names
    from groundcore.vision.objects import is_bare_table
    from wordground.cli.inputs import note_missing_depth, pictures_at
    from wordground.model import load

    segmenter = load("base", segmenter=options.segmenter).segmenter
    pictures = [replace(one, mask=None) for one in pictures_at(options.paths, options.depth, options.camera)]
    for picture in pictures:
        if not (segmenter.sam or picture.has_depth):
            raise WordgroundError(
                f"{picture.path}: no depth, which geometry needs. Looked for {depth_names(picture.path)}."
            )
        view, mask = read_with_mask(picture, segmenter)
        if not mask.any():
            cause = "nothing is on the table" if is_bare_table(view) else "the frame cannot be made out"
            note(f"{picture.path}: {cause}, so its mask is empty.")
        with whole(file := _free_name(picture.path, options.out)) as draft:
            Image.fromarray(mask.astype(np.uint8)).save(draft, compress_level=1)
        yield {"image": str(picture.path), "mask": str(file), "objects": int(mask.max())}
    note_missing_depth(pictures)


def _free_name(picture: Path, out: Path) -> Path:
    """Name a mask after its picture and that picture's folder, and never take the name of a file that is there."""
    folder = picture.absolute().parent
    stem = picture.stem if folder == out.absolute() else f"{folder.name}_{picture.stem}"
    files = (out / f"{stem}{f'-{number}' if number > 1 else ''}_mask.png" for number in count(1))
    return next(file for file in files if not file.exists())
