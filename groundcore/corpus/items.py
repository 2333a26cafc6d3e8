"""A data folder's items, and which of them a name in a sheet means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from groundcore.corpus.examples import Problem
from groundcore.errors import WordgroundError
from groundcore.vision.albums import COMPANION_SUFFIXES, Album
from groundcore.vision.file_names import bare_stem, depth_names
from groundcore.vision.pictures import Picture

Items = dict[str, list[Picture]]


def find_pictures(root: Path, named: Iterable[str] = (), camera: Path | None = None) -> tuple[Items, list[Problem]]:
    """Return the pictures of each item, and the files that belong to no picture.

    An item is a folder at any depth, a picture that lies in the root, or one that is `named` by its file.
    """
    require_folder(root)
    top, items, problems = Album(root, camera), Items(), list[Problem]()
    albums = [top]
    for album in albums:
        for folder in album.folders:
            links_back = folder.is_symlink() and folder.resolve() in (parent.resolve() for parent in folder.parents)
            albums += [] if links_back or folder in album.parts else [Album(folder, camera)]
        if album is not top and album.pictures:
            items[_relative(album.folder, root)] = album.pictures
        strays = [file for file in album.strays if album is not top or file.suffix.lower() in COMPANION_SUFFIXES]
        problems += [Problem(str(file), "not a picture, nor the depth or mask of one") for file in strays]
    folders = set(items)
    for picture in top.pictures:
        if (name := _item_name(bare_stem(picture.path))) in folders:
            problems.append(Problem(str(picture.path), f"skipped: move it into the folder {name}, or rename it"))
        else:
            items.setdefault(name, []).append(picture)
    return dict(sorted(_with_named_files(items, root, set(named)).items())), problems


def require_folder(root: Path) -> None:
    if not root.is_dir():
        raise WordgroundError(f"{root}: there is no such folder. Check the path.")


def item_matcher(items: Collection[str]) -> Callable[[str], str]:
    """Spreadsheets turn 007 into 7 and mug into Mug, so such a name means an item if it can mean only one."""
    alike = defaultdict(list)
    for item in items:
        alike[_loosely(item)].append(item)

    def item_of(typed: str) -> str:
        name = _item_name(typed)
        candidates = alike.get(_loosely(name), [])
        return candidates[0] if len(candidates) == 1 else name

    return item_of


def lacking_views(items: Mapping[str, Sequence[Picture]]) -> Iterator[Problem]:
    """Report a view with no depth or mask where another of its item has one, or most of all the views do."""
    for what, has in (("depth", lambda one: one.has_depth), ("mask", lambda one: bool(one.mask))):
        every = [has(picture) for own in items.values() for picture in own]
        for own in items.values():
            if 2 * sum(every) > len(every) or any(map(has, own)):
                for picture in (one for one in own if not has(one)):
                    names = depth_names(picture.path) if what == "depth" else f"{bare_stem(picture.path)}_mask.png"
                    yield Problem(str(picture.path), f"no {what}, though other views have it. Looked for {names}")


def _with_named_files(items: Items, root: Path, named: set[str]) -> Items:
    """Make an item of a name that is a file's, as mug/1.png is, or starts some, as mug does mug_2.png."""
    item_of = item_matcher(items)
    if not (unknown := {name for name in map(item_of, named) if name not in items}):
        return items
    by_name: dict[str, list[Picture]] = defaultdict(list)
    for item, own in items.items():
        for picture in own:
            path = PurePosixPath(_relative(picture.path, root))
            names = {path, path.with_suffix(""), path.parent, path.name, picture.path.absolute().as_posix().strip("/")}
            names |= {re.sub(r"[-_ ]\d+$", "", item)} if item == bare_stem(picture.path) else set()
            for name in {_loosely(str(name)) for name in names}:
                by_name[name].append(picture)
    files = {
        name: own
        for name in unknown
        if len({picture.path.parent for picture in by_name.get(_loosely(name), [])}) == 1
        and (own := by_name[_loosely(name)])
    }
    taken, described = {picture for own in files.values() for picture in own}, set(map(item_of, named))
    rest = {item: [one for one in own if item in described or one not in taken] for item, own in items.items()}
    return {item: own for item, own in rest.items() if own} | files


def _relative(path: Path, root: Path) -> str:
    return _item_name(path.relative_to(root).as_posix())


def _item_name(name: str) -> str:
    # macOS decomposes the accents in file names, and spreadsheets do not.
    return unicodedata.normalize("NFC", name.replace("\\", "/").removeprefix("./").strip("/"))


def _loosely(name: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", name.casefold())
