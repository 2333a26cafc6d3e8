"""Small pictures of objects. They are asked for first and made together, so that each file is read once."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps, ImageStat

from groundcore.errors import WordgroundError
from groundcore.vision.features import Percept
from groundcore.vision.pictures import Picture

SIDE = 96
MARGIN = 0.08


class Sight(NamedTuple):
    """One picture of an item."""

    item: str
    picture: Picture
    percept: Percept


class Thumbnail(NamedTuple):
    number: int
    caption: str


class Thumbnails:
    def __init__(self) -> None:
        self._numbers: dict[tuple[Picture, tuple[tuple[int, ...], ...]], int] = {}

    def of(self, sight: Sight, *rows: int) -> Thumbnail:
        """Ask for one object, or for a pair, of which the first is framed."""
        boxes = tuple(tuple(sight.percept.boxes[row].tolist()) for row in rows)
        caption = f"{sight.item}/{sight.picture.path.name}"
        if len(sight.percept) > 1:
            caption += f", object {' → '.join(str(int(sight.percept.ids[row])) for row in rows)}"
        return Thumbnail(self._numbers.setdefault((sight.picture, boxes), len(self._numbers)), caption)

    def images(self) -> dict[int, Image.Image]:
        """Return all that were asked for, by number."""
        wanted = defaultdict(list)
        for (picture, boxes), number in self._numbers.items():
            wanted[picture].append((number, boxes))
        images: dict[int, Image.Image] = {}
        for picture, crops in wanted.items():
            photo = _photo(picture)
            images |= {number: _crop(photo, boxes) for number, boxes in crops}
        return images


def _photo(picture: Picture) -> Image.Image:
    try:
        return Image.fromarray(replace(picture, depth=None, mask=None).read().rgb)
    except WordgroundError:  # moved since its features were computed, which is no reason to lose the report
        return Image.new("RGB", (1, 1))


def _crop(photo: Image.Image, boxes: tuple[tuple[int, ...], ...]) -> Image.Image:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    x, y = (min(lefts) + max(rights)) / 2, (min(tops) + max(bottoms)) / 2
    half = (0.5 + MARGIN) * max(max(rights) - min(lefts), max(bottoms) - min(tops))
    left, top = max(0, round(x - half)), max(0, round(y - half))
    right, bottom = (max(1, min(end, round(middle + half))) for end, middle in zip(photo.size, (x, y), strict=True))
    crop = photo.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    if len(boxes) > 1:
        frame = [end - start for end, start in zip(boxes[0], (left, top) * 2, strict=True)]
        ImageDraw.Draw(crop).rectangle(frame, outline="white", width=max(1, round(half / 24)))
    crop = crop.reduce(max(1, min(crop.size) // (2 * SIDE)))
    scale = SIDE / max(crop.size)
    crop = crop.resize((max(1, round(crop.width * scale)), max(1, round(crop.height * scale))))
    return ImageOps.pad(crop, (SIDE, SIDE), color=tuple(ImageStat.Stat(crop.crop((0, 0, crop.width, 1))).median))
