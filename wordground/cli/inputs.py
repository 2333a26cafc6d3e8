"""What CKPT and PATH mean: a model, and a picture or the pictures of a folder."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from groundcore.corpus.examples import Corpus, Problem
from groundcore.corpus.folder import read_folder
from groundcore.corpus.items import find_pictures
from groundcore.errors import WordgroundError
from groundcore.vision.albums import Album
from groundcore.vision.file_names import depth_names, role_of_folder
from groundcore.vision.pictures import Picture
from wordground.cli.output import note
from wordground.model import Model, load


def model_of(options: Namespace) -> Model:
    return load(options.checkpoint, segmenter=options.segmenter)


def pictures_at(paths: Sequence[Path], depth: Path | None = None, camera: Path | None = None) -> list[Picture]:
    if depth and (paths[1:] or paths[0].is_dir()):
        raise WordgroundError("--depth names the depth of one picture. Give one colour file.")
    pictures = []
    for path in paths:
        if not path.is_dir():
            pictures.append(Picture.at(path, depth, camera))
            continue
        if role_of_folder(path) == "colour" and path in (album := Album(path.parent, camera)).parts:
            pictures += [picture for picture in album.pictures if picture.path.parent == path]
            continue
        items, problems = find_pictures(path, camera=camera)
        warn(problems)
        if not items:
            raise WordgroundError(f"{path}: there are no pictures in this folder. Give PNG or JPEG files.")
        pictures += sorted((one for own in items.values() for one in own), key=lambda one: one.path.parent != path)
    return pictures


def phrases_at(options: Namespace, language: str) -> list[tuple[Picture, str, str]]:
    """Pair TEXT with each picture; or, with no TEXT, each description with its item's first picture."""
    path = options.path
    if options.text is not None:
        return [(picture, options.text, language) for picture in pictures_at([path], options.depth, options.camera)]
    if path.is_file():
        raise WordgroundError(f'{path}: a picture needs a phrase after it, such as "the red cup".')
    if options.depth:
        raise WordgroundError("--depth names the depth of one picture. Give one colour file.")
    corpus = read_folder(path, language, options.camera)
    warn(corpus.problems)
    require_pictures(corpus)
    return [(corpus.pictures[one.item][0], one.text, one.language) for one in corpus.descriptions]


def note_missing_depth(pictures: Iterable[Picture]) -> None:
    """Say so once, however many lack it."""
    if flat := list(dict.fromkeys(picture.path for picture in pictures if not picture.has_depth)):
        others = f", nor for {len(flat) - 1} more" if flat[1:] else ""
        warn([Problem(str(flat[0]), f"no depth{others}. Looked for {depth_names(flat[0])}. --depth names another.")])


def require_pictures(corpus: Corpus) -> None:
    for one in corpus.descriptions:
        if one.item not in corpus.pictures:
            raise WordgroundError(f"{corpus.source}, row {one.row}: the item {one.item} has no pictures. Add one.")


def warn(problems: Iterable[Problem]) -> None:
    for file, problem in problems:
        note(f"{file}: {problem}")
