"""Public data sets, fetched once into the user's cache."""

import zipfile
import zlib
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pooch

from groundcore.cache import cache_folder, made_once
from groundcore.errors import WordgroundError


class Download(NamedTuple):
    url: str
    place: str  # below the data set's root; for a zip file, the folder to take from it
    sha256: str | None = None
    pattern: str | None = None  # of a zip file's members, if they are known by that and not by their folder


def download(name: str, parts: list[Download]) -> Path:
    """Return the data set's root, laid out as `data.root` expects."""
    for part in parts:
        made_once(f"data/{name}/{part.place}", partial(_fetch, part, parts))
    return cache_folder() / "data" / name


def _fetch(part: Download, parts: list[Download], draft: Path) -> None:
    pooch.get_logger().setLevel("WARNING")
    arrival = draft.with_name(f"{draft.name}.download")
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
        pooch.retrieve(part.url, part.sha256, arrival.name, arrival.parent, downloader=downloader)
        if part.url.endswith(".zip"):
            _unpack(arrival, part, draft)
        else:
            arrival.replace(draft)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        steps = "".join(f"\n  {one.url} -> DIR/{one.place}" for one in parts)
        kept = ""
        if zipfile.is_zipfile(arrival):  # it may have taken an hour, and can be unpacked by hand
            kept = f"The file is kept as {arrival.replace(draft.with_name(PurePosixPath(part.url).name))}.\n"
        raise WordgroundError(
            f"{part.url}: the download failed ({type(error).__name__}: {error})\n{kept}"
            f"To do it by hand, put these in a folder DIR, unpacking any zip file, and pass data.root=DIR:{steps}"
        ) from error
    finally:
        arrival.unlink(missing_ok=True)


def _unpack(archive: Path, part: Download, target: Path) -> None:
    """Extract the part's files, however deep they lie in the archive."""
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            if not member.is_dir() and (below := _below(PurePosixPath(member.filename), part)):
                member.filename = "/".join(below)
                zipped.extract(member, target)  # drops any ".." and root, so nothing lands outside
    if not target.exists():
        raise ValueError(f"the archive has no {part.pattern or part.place}")


def _below(path: PurePosixPath, part: Download) -> tuple[str, ...]:
    if part.pattern:
        return path.parts[-len(PurePosixPath(part.pattern).parts) :] if path.match(part.pattern) else ()
    return path.parts[path.parts.index(part.place) + 1 :] if part.place in path.parts[:-1] else ()
