"""The sheet of what training would read: each item's masks beside its descriptions."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps
from scipy import ndimage

from groundcore.corpus.examples import Corpus, Correction, Description
from groundcore.errors import WordgroundError
from groundcore.vision.features import read_with_mask
from groundcore.vision.pictures import Picture
from groundcore.vision.segmentation import Segmenter
from wordground.drawing import COLOURS, INK
from wordground.report.pages import write_page

MOST_ITEMS = 300
VIEWS = 3
SIZE = (280, 210)


class MaskedPicture(NamedTuple):
    name: str
    image: Image.Image | None
    remark: str


class Item(NamedTuple):
    name: str
    views: list[MaskedPicture]
    more_views: int
    descriptions: list[Description]
    corrections: list[Correction]


def write_sheet(path: Path, folder: Path, corpus: Corpus, segmenter: Segmenter) -> None:
    names = list(dict.fromkeys([*corpus.pictures, *(one.item for one in corpus.descriptions)]))
    items = _items(corpus, names, segmenter)
    write_page(path, "sheet.html", folder=folder, corpus=corpus, items=items, total=len(names), most=MOST_ITEMS)


def _items(corpus: Corpus, names: list[str], segmenter: Segmenter) -> Iterator[Item]:
    """Yield those with a problem first, reading one item's pictures at a time."""
    descriptions, corrections = defaultdict(list), defaultdict(list)
    for description in corpus.descriptions:
        descriptions[description.item].append(description)
    for correction in corpus.corrections:
        corrections[correction.item].append(correction)
    blamed = {problem.file for problem in corpus.problems}

    def is_sound(name: str) -> bool:
        pictures = corpus.pictures.get(name, [])
        return bool(pictures and descriptions[name]) and blamed.isdisjoint(str(one.path) for one in pictures)

    for name in sorted(names, key=is_sound)[:MOST_ITEMS]:
        pictures = sorted(corpus.pictures.get(name, []), key=lambda one: str(one.path) not in blamed)
        views = [_masked(picture, segmenter) for picture in pictures[:VIEWS]]
        yield Item(name, views, len(pictures) - len(views), descriptions[name], corrections[name])


def _masked(picture: Picture, segmenter: Segmenter) -> MaskedPicture:
    """Dim the background, and outline and number each object."""
    try:
        view, mask = read_with_mask(picture, segmenter)
    except WordgroundError as error:
        return MaskedPicture(picture.path.name, None, str(error).removeprefix(f"{picture.path}: "))
    scale = min(room / side for room, side in zip(SIZE, mask.shape[::-1], strict=True))
    size = max(1, round(mask.shape[1] * scale)), max(1, round(mask.shape[0] * scale))
    pixels = np.array(Image.fromarray(view.rgb).resize(size, reducing_gap=2))
    labels = np.asarray(Image.fromarray(mask.astype(np.int32)).resize(size, Image.Resampling.NEAREST))
    pixels[labels == 0] //= 2
    rims = ndimage.minimum_filter(labels, 5, mode="constant") != ndimage.maximum_filter(labels, 5)
    numbers = np.unique(labels[labels > 0]).tolist()
    colours = {number: COLOURS[place % len(COLOURS)] for place, number in enumerate(numbers)}
    for number, colour in colours.items():
        pixels[rims & (labels == number)] = ImageColor.getrgb(colour)
    image, font = Image.fromarray(pixels), ImageFont.load_default(15)
    for number, colour in colours.items():
        y, x = np.argwhere(labels == number).mean(0)
        ImageDraw.Draw(image).text((x, y), str(number), colour, font, "mm", stroke_width=2, stroke_fill=INK)
    count = len(np.unique(mask[mask > 0]))
    origin = "its mask" if view.mask is not None else "segmented" if view.depth is not None else "no mask or depth"
    remark = f"{count} object{'s' * (count != 1)}, {origin}"
    return MaskedPicture(picture.path.name, ImageOps.pad(image, SIZE, color=INK), remark)
