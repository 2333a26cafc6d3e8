"""A model's answers drawn on the picture that they are about."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from groundcore.vision.view import View
from wordground.answers import Grounding, Match, Naming

Mask = NDArray[np.integer[Any]]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

LONG_SIDE = (960, 1600)  # pictures are scaled into this range
WORDS_SHOWN = 4
FINE = 2  # Pillow does not smooth its lines, so they are drawn this much larger and reduced
INK, PAPER = "#16191f", "#f4f2ec"
COLOURS = ("#ffc845", "#5fd0ff", "#ff8fb8", "#86e57f", "#c3a6ff", "#ff9d5c", "#5ce6cf", "#e3ee6a")
STATUS_COLOURS = {"found": "#86e57f", "ambiguous": "#ffc845", "unsure": "#ff9d5c", "none": "#ff8f8f"}
# The first that has all the letters of a word draws it. Linux's, then macOS's, then Windows's.
FONTS = (
    "NotoSans-Regular.ttf", "DejaVuSans.ttf", "NotoSansDevanagari-Regular.ttf", "Lohit-Devanagari.ttf", "FreeSans.ttf",
    "NotoSansCJK-Regular.ttc", "Helvetica.ttc", "Kohinoor.ttc", "Arial Unicode.ttf", "segoeui.ttf", "Nirmala.ttf",
    "Nirmala.ttc", "msyh.ttc",
)  # fmt: skip


def draw_namings(view: View, mask: Mask, namings: Sequence[Naming]) -> Image.Image:
    """Outline each object, and write its likeliest words beside it."""
    canvas = _Canvas(view, mask, _colours([naming.object for naming in namings]))
    for naming in namings:
        likeliest = sorted(naming.words.items(), key=lambda pair: -(pair[1] or 0))[:WORDS_SHOWN]
        words = [word + (" ?" if p is None else "" if p > 0.5 else f" {p:.0%}") for word, p in likeliest]
        canvas.name(naming.object, f"{naming.object}  {', '.join(words) or '?'}")
    return canvas.captioned({0: "no objects", 1: "1 object"}.get(len(namings), f"{len(namings)} objects"))


def draw_match(view: View, mask: Mask, match: Match) -> Image.Image:
    """Pick out the objects meant, or the candidates, and say how well each fits."""
    colour = STATUS_COLOURS[match.status]
    fitting = match.objects
    canvas = _Canvas(
        view, mask, dict.fromkeys(fitting, colour) | ({match.destination: COLOURS[1]} if match.destination else {})
    )
    for number, p in sorted(match.probabilities.items(), key=lambda pair: -pair[1]):
        if number == match.destination:
            canvas.label("to", canvas.arrow(fitting[0], number)[None], PAPER)
        elif number in fitting or p >= 0.2:
            canvas.name(number, f"{number}  {p:.0%}")
    return canvas.captioned(f"“{match.text}”  {match.question or ''}".strip(), match.status, colour)


def draw_grounding(view: View, mask: Mask, grounding: Grounding, *, caption: bool = True) -> Image.Image:
    """Write each word beside its object, or on an arrow from a relation's referent to its landmark."""
    said: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for reading in grounding.words:
        if reading.objects:
            said[reading.objects].append(reading.word)
    canvas = _Canvas(view, mask, _colours([number for objects in said for number in objects]))
    middles = {pair: canvas.arrow(*pair) for pair in said if len(pair) == 2}
    for pair, middle in middles.items():
        canvas.label(" ".join(said[pair]), middle[None], PAPER)
    for number in canvas.colours:
        canvas.name(number, " ".join([f"{number} ", *said.get((number,), [])]).strip())
    return canvas.captioned(f"“{grounding.text}”") if caption else canvas.finished()


def _colours(numbers: list[int]) -> dict[int, str]:
    return {number: COLOURS[place % len(COLOURS)] for place, number in enumerate(dict.fromkeys(numbers))}


class _Canvas:
    """A picture whose objects are outlined, and bright if they have a colour. Points are x, y in its own pixels."""

    def __init__(self, view: View, mask: Mask, colours: Mapping[int, str]) -> None:
        self.colours, long_side = colours, max(mask.shape)
        scale = float(np.clip(long_side, *LONG_SIDE)) / long_side
        self.size = max(1, round(mask.shape[1] * scale)), max(1, round(mask.shape[0] * scale))
        labels = np.asarray(Image.fromarray(mask.astype(np.int32)).resize(self.size, Image.Resampling.NEAREST))
        photo = Image.fromarray(view.rgb).resize(self.size, Image.Resampling.BICUBIC, reducing_gap=2)

        self.unit = max(self.size) / 44
        self.type_size = round(self.unit * min(1, (16 / max(1, len(colours))) ** 0.35))  # smaller in a crowd
        self.image = photo.point(lambda value: value * 0.72) if colours else photo
        self.rims = {
            number: self._outline(photo, labels == number, number, smoothing=min(0.6 * scale, 6))
            for number in sorted(np.unique(labels[labels > 0]).tolist(), key=colours.__contains__)
        }
        self.busy = np.where(np.isin(labels, list(colours)), 1.0, 0.4 * (labels > 0))  # what labels had best not cover
        self.strokes = Image.new("RGBA", (FINE * self.size[0], FINE * self.size[1]))
        self.labels: list[tuple[str, NDArray[Any], str]] = []  # text, box and colour

    def name(self, number: int, text: str) -> None:
        if number in self.rims:  # a speck may not outlive the scaling
            self.label(text, self.rims[number], self.colours.get(number, PAPER))

    def label(self, text: str, targets: NDArray[Any], colour: str) -> None:
        """Put a label in the free place nearest to any of the targets, with a line to it."""
        text = _wrapped(text, self.type_size, min(max(self.size) / 2.4, 0.8 * self.size[0]), lines=1)[0]
        box = self._free_box(np.array([_width(text, self.type_size) + self.type_size, 1.5 * self.type_size]), targets)
        self.labels.append((text, box, colour))
        centre = (box[:2] + box[2:]) / 2
        self._stroke([centre, targets[np.linalg.norm(targets - centre, axis=1).argmin()]], colour, self.unit / 12)

    def arrow(self, start: int, end: int) -> NDArray[Any]:
        """Draw a bowed arrow from one object to another, and return its middle."""
        tail, tip = (self.rims.get(number, np.array([self.size]) / 2).mean(0) for number in (start, end))
        way = (tip - tail) / max(1.0, math.dist(tail, tip))
        bow = (tail + tip) / 2 + np.array([way[1], -way[0]]) * max(3 * self.unit, 0.3 * math.dist(tail, tip))
        t = np.linspace(0.05, 0.95, 33)[:, None]
        curve = (1 - t) ** 2 * tail + 2 * t * (1 - t) * bow + t**2 * tip
        back = (curve[-2] - curve[-1]) / max(1e-6, math.dist(*curve[-2:])) * 0.7 * self.unit
        side = 0.5 * np.array([back[1], -back[0]])
        self._stroke([*curve, curve[-1] + back + side, curve[-1], curve[-1] + back - side], PAPER, self.unit / 7)
        return curve[len(curve) // 2]

    def finished(self) -> Image.Image:
        strokes = self.strokes.reduce(FINE)
        self.image.paste(strokes, mask=strokes)
        for text, box, fill in self.labels:
            _pill(self.image, text, box, self.type_size, fill)
        return self.image

    def captioned(self, caption: str, status: str = "", colour: str = PAPER) -> Image.Image:
        size, margin = round(self.unit), 0.8 * self.unit
        width = max(self.size[0], LONG_SIDE[0] * 2 // 3)  # a narrow picture still gets a readable caption
        badge = _width(status, size) + size if status else 0
        lines = _wrapped(caption, size, width - 3 * margin - badge, lines=4)
        page = Image.new("RGB", (width, round(self.size[1] + 2 * margin + 1.5 * size * len(lines))), INK)
        page.paste(self.finished(), ((width - self.size[0]) // 2, 0))
        top = self.size[1] + margin
        for row, line in enumerate(lines):
            _write(page, line, margin, top + 1.5 * size * row, size, PAPER)
        if status:
            _pill(page, status, np.array([width - margin - badge, top, width - margin, top + 1.5 * size]), size, colour)
        return page

    def _outline(self, photo: Image.Image, inside: NDArray[np.bool_], number: int, smoothing: float) -> NDArray[Any]:
        """Draw one object's outline, and return some points on it."""
        chosen, pad = number in self.colours, round(self.unit / 2)
        rows, columns = np.flatnonzero(inside.any(1)), np.flatnonzero(inside.any(0))
        x, y = max(0, int(columns[0]) - pad), max(0, int(rows[0]) - pad)
        inside = inside[y : rows[-1] + pad, x : columns[-1] + pad]
        blurred = ndimage.gaussian_filter(inside.astype(np.float32), smoothing)  # or scaled pixels would show as steps
        inside = blurred >= min(0.5, blurred.max())
        if chosen:
            self.image.paste(photo.crop((x, y, x + inside.shape[1], y + inside.shape[0])), (x, y), _alpha(inside))
        distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(~inside), 0.8)
        reach = self.unit / 6 if chosen else self.unit / 14
        for fill, edge in ((INK, reach + 1.5), (self.colours.get(number, PAPER), reach)):
            band = np.clip(edge + 1 - distance, 0, 1) * np.clip(2 * distance - 0.5, 0, 1)
            self.image.paste(fill, (x, y), _alpha(band if chosen else 0.5 * band))
        rim = np.argwhere(inside & ~ndimage.binary_erosion(inside))[:, ::-1] + np.array([x, y])
        return rim[:: 1 + len(rim) // 64]

    def _free_box(self, extent: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        step, gap = max(2, self.type_size // 3), self.type_size / 5
        xs, ys = (np.arange(gap, max(gap + 1, room - gap), step) for room in self.size - extent)
        x, y = np.meshgrid(xs + extent[0] / 2, ys + extent[1] / 2)
        covered = ndimage.uniform_filter(self.busy[::step, ::step], np.ceil(extent[::-1] / step) + 2)
        dx = np.abs(xs[:, None] + extent[0] / 2 - targets[:, 0])
        dy = np.abs(ys[:, None] + extent[1] / 2 - targets[:, 1])
        nearest = ((dx**2 / 2).astype(np.float32) + (dy**2).astype(np.float32)[:, None]).min(2) ** 0.5
        cost = nearest / self.unit + 20 * ndimage.map_coordinates(
            covered, [y / step, x / step], order=0, mode="nearest"
        )
        for _, (x0, y0, x1, y1), _ in self.labels:
            across, down = extent / 2 + gap
            cost += 1000 * ((x > x0 - across) & (x < x1 + across) & (y > y0 - down) & (y < y1 + down))
        centre = np.array([x.flat[cost.argmin()], y.flat[cost.argmin()]])
        return np.concatenate([centre - extent / 2, centre + extent / 2])

    def _stroke(self, points: list[NDArray[Any]], colour: str, width: float) -> None:
        path = [(FINE * x, FINE * y) for x, y in points]
        for fill, own in ((INK, width + 2), (colour, width)):
            ImageDraw.Draw(self.strokes).line(path, fill, round(FINE * own), joint="curve")


def _alpha(opacity: NDArray[Any]) -> Image.Image:
    return Image.fromarray((255 * opacity).astype(np.uint8))


def _pill(page: Image.Image, text: str, box: NDArray[Any], size: int, fill: str) -> None:
    x0, y0, x1, y1 = box.round().astype(int).tolist()
    shape = Image.new("L", (FINE * (x1 - x0), FINE * (y1 - y0)))
    ImageDraw.Draw(shape).rounded_rectangle((0, 0, *shape.size), FINE * size / 3, 255)
    page.paste(fill, (x0, y0), shape.reduce(FINE))
    _write(page, text, x0 + size / 2, y0, size, INK)


def _write(page: Image.Image, text: str, x: float, top: float, size: int, fill: str) -> None:
    for run, font in _runs(text, size):
        ImageDraw.Draw(page).text((x, top + 1.1 * size), run, fill, font, anchor="ls")
        x += font.getlength(run)


def _width(text: str, size: int) -> float:
    return sum(font.getlength(run) for run, font in _runs(text, size))


def _wrapped(text: str, size: int, width: float, lines: int) -> list[str]:
    letters = max(4, len(text))
    while True:
        rows = textwrap.wrap(text, letters, max_lines=lines, placeholder=" …") or [""]
        widest = max(_width(row, size) for row in rows)
        if widest <= width or letters == 4:
            return rows
        letters = max(4, min(letters - 1, int(letters * width / widest)))


def _runs(text: str, size: int) -> list[tuple[str, Font]]:
    """Part the text by font, since one that has Devanagari may have no Latin."""
    pieces = regex.findall(r"[\p{L}\p{M}\u200c\u200d]+ *|.", text)
    return [("".join(run), _font(name, size)) for name, run in groupby(pieces, _font_for)]


@lru_cache(4096)
def _font_for(piece: str) -> str | None:
    for name in _installed_fonts():
        font = _font(name, 16)
        missing = bytes(font.getmask("\uffff"))
        if all(letter.isspace() or bytes(font.getmask(letter)) != missing for letter in piece):
            return name
    return None


@cache
def _installed_fonts() -> list[str]:
    home = find_spec("matplotlib")  # its copy of DejaVu is there even on a system with no fonts
    spare = [f"{Path(home.origin).parent}/mpl-data/fonts/ttf/DejaVuSans.ttf"] if home and home.origin else []
    paths = []
    for name in (*FONTS, *spare):
        with suppress(OSError):
            paths.append(str(ImageFont.truetype(name).path))
    return paths


@lru_cache(64)
def _font(path: str | None, size: int) -> Font:
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)
