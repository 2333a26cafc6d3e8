"""The command that reads a data folder as training would, and shows what it found."""

import os
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from datamodules.folder import FolderData
from groundcore.corpus.examples import Corpus, Problem
from groundcore.corpus.items import find_pictures, require_folder
from groundcore.errors import WordgroundError
from groundcore.text.stopwords import phrases
from wordground.checkpoint import BASE
from wordground.cli.output import emit, note, say
from wordground.model import Model, load
from wordground.report.sheet import write_sheet


def check(options: Namespace) -> None:
    """List the problems. One that would stop training is listed too, and then ends the command as bad input."""
    require_folder(options.folder)
    out = options.out or _writable_folder() / "check.html"
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise WordgroundError(f"{out}: already exists, and is not a page. Give --out a name such as check.html.")
    corpus, refusal = _read(options.folder, model := load(BASE, segmenter=options.segmenter))
    write_sheet(out, options.folder.resolve(), corpus, model.segmenter)
    if corpus.problems:
        lines = (problem._asdict() for problem in corpus.problems)
        emit(lines, options.json, Problem._fields, lambda line: list(line.values()))
    elif not options.json:
        say(f"No problems in {len(corpus.pictures)} items and {len(corpus.descriptions)} descriptions.")
    note(f"The masks and descriptions are in {out}")
    if refusal:
        raise refusal


def _read(folder: Path, model: Model) -> tuple[Corpus, WordgroundError | None]:
    data = FolderData(str(folder), recipe=model.checkpoint.recipe, prior=model.checkpoint.prior)
    data.device, data.embed = model.device, False  # the objects are found, but not named
    try:
        data.setup()
        if not any(phrases(one.text, one.language).words for one in data.descriptions):
            raise WordgroundError(f"{data.corpus.source}: there is no word to learn. Say what each object is.")
    except WordgroundError as error:
        corpus = getattr(data, "corpus", None) or _pictures_alone(folder)
        corpus.problems.insert(0, _problem(str(error), folder))
        return corpus, error
    return data.corpus, None


def _pictures_alone(folder: Path) -> Corpus:
    with suppress(WordgroundError):
        pictures, problems = find_pictures(folder)
        return Corpus(str(folder), pictures, [], problems=problems)
    return Corpus(str(folder), {}, [])


def _problem(message: str, folder: Path) -> Problem:
    """Part a message such as "things/labels.csv, row 3: ..." into its file and the rest."""
    for end, letter in enumerate(message):
        if letter in ":," and os.path.exists(message[:end]):  # noqa: PTH110 - Path's own fails on a long name
            return Problem(message[:end], message[end + 1 :].strip())
    return Problem(str(folder), message)


def _writable_folder() -> Path:
    here = Path()
    writable = os.access(here, os.W_OK) and here.stat().st_mode & 0o222  # root has access to anything
    return here if writable else Path(tempfile.mkdtemp(prefix="wordground-"))
