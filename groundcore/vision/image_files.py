"""Reading one file of colours, distances or labels."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from groundcore.errors import WordgroundError, blaming
from groundcore.vision.view import MAX_PIXELS, check_size

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")  # not those that Pillow hands to other programs
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_PARSING_ERRORS = (OSError, ValueError, EOFError, SyntaxError)


def listing(folder: Path) -> list[Path]:
    """Return a folder's entries in order, less what operating systems and office programs leave there."""
    entries = read_with(folder, lambda folder: sorted(folder.iterdir()))
    return [entry for entry in entries if not entry.name.startswith((".", "~$")) and entry.name.lower() not in _CLUTTER]


def holds_distances(path: Path) -> bool:
    """Say whether a file has one channel of more than 8 bits. One that does not open is blamed when it is read."""
    if path.suffix.lower() in (".png", ".tif", ".tiff"):
        with suppress(WordgroundError, *_PARSING_ERRORS), _open(path) as image:
            return image.mode.startswith(("I", "F"))
    return path.suffix.lower() == ".npy"


def read_with(path: Path, reader: Callable[[Path], Any]) -> Any:
    try:
        with blaming(path):
            return reader(path)
    except _PARSING_ERRORS as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> WordgroundError:
    cause = getattr(error, "strerror", None) or str(error).replace(f" '{path}'", "")
    return WordgroundError(f"{path}: cannot be read ({cause}). Check that it opens, and save it again.")


def _open(path: Path) -> Image.Image:
    """Read only the header. Pillow's own limit on size is above ours, so its warning would add nothing."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise WordgroundError(f"the picture is far over the limit of {MAX_PIXELS:,} pixels. Resize it.") from error


def _upright(path: Path) -> Image.Image:
    with _open(path) as image:
        check_size(*image.size)
        return ImageOps.exif_transpose(image)


def stored_shape_if_turned(path: Path) -> tuple[int, int] | None:
    if path.suffix.lower() == ".npy":
        return None
    with _open(path) as image:
        # A PNG may keep its EXIF after its pixels, and only `info` does not decode them all to look.
        is_tagged = image.format != "PNG" or image.info.keys() & {"exif", "xmp", "Raw profile type exif"}
        turned = is_tagged and image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
        return (image.height, image.width) if turned else None


def read_colours(path: Path) -> NDArray[Any]:
    image = _upright(path)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip
        return np.asarray(image).astype(np.uint16)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def read_values(path: Path) -> NDArray[Any]:
    """Return the numbers as they were stored: metres, millimetres, labels or palette indices."""
    if path.suffix.lower() == ".npy":
        return np.load(path, mmap_mode="r")
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise WordgroundError("JPEG blurs the values of a mask or of depth. Save it as PNG, from the original.")
    image = _upright(path)
    by_colour = image.mode == "LA" or (image.mode == "P" and _background_has_moved(image))
    return np.asarray(image.convert("RGBA") if by_colour else image)


def _background_has_moved(mask: Image.Image) -> bool:
    """Labelling tools keep index 0 for the background. Editors and optimisers may put black anywhere in a palette."""
    colours = np.asarray(mask.convert("RGBA"))
    blank = np.asarray(mask)[(colours[..., 3] == 0) | ~colours[..., :3].any(-1)]
    return bool(blank.size and blank.min() > 0)
