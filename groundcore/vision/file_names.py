"""Which files make one picture, by the words in their names and in those of their folders."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

FileRole = Literal["depth", "mask", "camera", "colour"]

# The first role that a name has a word for is its own, so aligned_depth_to_color is depth.
WORDS: dict[FileRole, tuple[str, ...]] = {
    "depth": ("depth", "depths", "depthmap", "depthimage"),
    "mask": ("mask", "masks", "seg", "segmentation"),
    "camera": ("camera", "intrinsics"),
    "colour": ("rgb", "color", "colour", "colors", "bgr", "image", "images", "img", "imgs"),
}
ALIGNED = ("aligned", "registered")
FILLERS = (*ALIGNED, "to", "raw", "rect", "frame", "frames", "map", "maps")
EXAMPLES = "{0}_depth.png, {0}-depth.png, {0}.depth.png, depth_{0}.png and depth/{0}.png, and the same as .npy or .tif"

_TOKEN = re.compile(r"\d+|[A-Z]?[a-z]+|[^\W\d_]+?(?=[A-Z][a-z]|[\W\d_]|$)")
_SAYS_NOTHING = {*FILLERS, *(word for own in WORDS.values() for word in own)}


class FileName(NamedTuple):
    """What a file holds, and the rest of its name, which the files of one picture share."""

    role: FileRole | None
    key: tuple[str, ...]
    aligned: bool

    @classmethod
    def of(cls, text: str, roles: tuple[FileRole, ...] = ("depth", "mask", "colour")) -> FileName:
        words = [word.casefold() for word in _TOKEN.findall(text)]
        role = next((role for role in roles if set(WORDS[role]) & set(words)), None)
        key = tuple(str(int(word)) if word.isdecimal() else word for word in words if word not in _SAYS_NOTHING)
        return cls(role, key, not set(ALIGNED).isdisjoint(words))


def role_of_folder(folder: Path) -> FileRole | None:
    """Only a name that says nothing else counts: rgb, but not rgb_keyboard."""
    name = FileName.of(folder.name)
    return None if name.key else name.role


def bare_stem(path: Path) -> str:
    """Return a colour file's name without the word that says so."""
    words = "|".join(WORDS["colour"])
    return re.sub(rf"(?i)[-_. ]({words})$|^({words})[-_. ]", "", path.stem) or path.stem


def depth_names(path: Path) -> str:
    return EXAMPLES.format(bare_stem(path))
