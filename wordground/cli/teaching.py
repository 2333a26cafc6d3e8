"""The commands that grow a trained model."""

import warnings
from argparse import Namespace
from functools import reduce
from pathlib import Path

from groundcore.corpus.examples import Corpus
from groundcore.corpus.folder import pixel_of, read_folder
from groundcore.errors import WordgroundError, blaming
from groundcore.files import unused
from wordground.cli.inputs import model_of, pictures_at, require_pictures, warn
from wordground.cli.output import emit, note
from wordground.model import NOTHING_NEW
from wordground.teaching_rows import teachings_in


def teach(options: Namespace) -> None:
    out, model = unused(options.out), model_of(options)
    with blaming("--at"):
        at = options.at and pixel_of(options.at.split(","))
    if options.reply and options.text is None:
        raise WordgroundError("--reply answers a question about TEXT. Give the request too.")
    if options.text is not None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", NOTHING_NEW)
            pictures = pictures_at([options.path], options.depth, options.camera)
            if options.reply:
                taught = model.teach(
                    reduce(model.reply, options.reply, model.find(pictures[0], options.text, options.language))
                )
            else:
                taught = model.teach(pictures, options.text, options.object, options.language, at)
    else:
        corpus, taught = _corpus(options.path, model.checkpoint.language(options.language), options.camera), model
        for source, teaching in teachings_in(corpus, model, options.object, at):
            with blaming(source):
                taught = taught.teach_each([teaching])
    taught.save(out)
    if taught is model:
        note(f"wordground: {NOTHING_NEW}")
    new_words = taught.words_beyond(model)
    line = {"checkpoint": str(out), "new_words": new_words, "changed": taught is not model}
    emit([line], options.json, ["checkpoint", "new words"], lambda _: [out, ", ".join(new_words)])


def suggest(options: Namespace) -> None:
    model = model_of(options)
    pictures = pictures_at(options.paths, options.depth, options.camera)
    lines = (
        {"image": str(pictures[one.picture].path), "object": one.object, "score": one.score}
        for one in model.suggest(pictures)
    )
    emit(lines, options.json, ["image", "object", "score"], lambda line: list(line.values()))


def _corpus(folder: Path, language: str, camera: Path | None) -> Corpus:
    if folder.is_file():
        raise WordgroundError(f'{folder}: a picture needs words after it, such as "a striped mug".')
    corpus = read_folder(folder, language, camera)
    warn(corpus.problems)
    require_pictures(corpus)
    for one in corpus.corrections:
        if one.item not in corpus.pictures:
            raise WordgroundError(f"{folder}: labels, row {one.row}: the item {one.item} has no pictures. Add one.")
    return corpus
