"""The commands that ask a trained model about pictures."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial, reduce
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from groundcore.errors import WordgroundError
from groundcore.files import whole
from groundcore.vision.features import read_with_mask
from groundcore.vision.pictures import Picture
from wordground.answers import Match
from wordground.cli.inputs import model_of, note_missing_depth, phrases_at, pictures_at
from wordground.cli.output import Line, emit, note
from wordground.cli.parsing import read_query
from wordground.model import Model

SIGNATURE = "wordground"  # on a drawn answer, the only kind of file that a later one may replace


def describe(options: Namespace) -> None:
    model = model_of(options)
    pictures = pictures_at(options.paths, options.depth, options.camera)
    drawings = _drawings(options.picture, pictures)
    words = [word.strip() for word in (options.words or "").split(",") if word.strip()] or None

    def lines() -> Iterator[Line]:
        for picture, percept, drawing in zip(pictures, model.see(pictures), drawings, strict=True):
            namings = model.describe(percept, words, options.language)
            _draw(model, "draw_namings", picture, namings, drawing)
            if not namings:
                note(f"{picture.path}: no object can be seen.")
            yield from ({"image": str(picture.path), **asdict(naming)} for naming in namings)

    emit(
        lines(), options.json, ["image", "object", "words"], lambda line: [line["image"], line["object"], _words(line)]
    )


def find(options: Namespace) -> None:
    if options.query is not None:
        if options.text is not None:
            raise WordgroundError("--query takes the place of TEXT. Give one or the other.")
        options.text = read_query(options.query)
    model = model_of(options)
    columns = ["image", "text", "status", "objects", "confidence", "centroid (m)", "question or reason"]
    emit(_ask_each(model, partial(_talk, model, options), "draw_match", options), options.json, columns, _match_cells)


def refer(options: Namespace) -> None:
    model = model_of(options)
    pictures = pictures_at(options.paths, options.depth, options.camera)
    lines = (
        {"image": str(picture.path), "object": number, "text": model.refer(percept, number, options.language)}
        for picture, percept in zip(pictures, model.see(pictures), strict=True)
        for number in (percept.ids.tolist() if options.object is None else [options.object])
    )
    emit(lines, options.json, ["image", "object", "text"], lambda line: list(line.values()))


def _talk(model: Model, options: Namespace, pairs: Sequence[tuple[Picture, str]], language: str) -> list[Match]:
    matches = model.find_each(pairs, language, options.risk, are_descriptions=options.text is None)
    return [reduce(model.reply, options.reply, match) for match in matches]


def ground(options: Namespace) -> None:
    model = model_of(options)
    lines = (
        {**line, "words": [word._asdict() for word in line["words"]]}
        for line in _ask_each(model, model.ground_each, "draw_grounding", options)
    )
    emit(lines, options.json, ["image", "word", "modality", "objects", "probability"], _reading_cells)


def _ask_each(model: Model, ask: Callable[..., Sequence[Any]], painter: str, options: Namespace) -> Iterator[Line]:
    """Ask in one batch a language, and answer in the order of the input."""
    rows = phrases_at(options, model.checkpoint.language(options.language))
    drawings = _drawings(options.picture, [picture for picture, *_ in rows])
    answers = {
        language: iter(ask([(picture, text) for picture, text, own in rows if own == language], language))
        for language in {language for *_, language in rows}
    }
    for (picture, _, language), drawing in zip(rows, drawings, strict=True):
        answer = next(answers[language])
        _draw(model, painter, picture, answer, drawing)
        yield {"image": str(picture.path), **asdict(answer)}
    note_missing_depth(picture for picture, *_ in rows)


def _drawings(out: Path | None, pictures: Sequence[Picture]) -> Sequence[Path | None]:
    """Name a file for each answer, numbered if there are several."""
    if out is None:
        return [None] * len(pictures)
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise WordgroundError(f"--picture {out}: the name must end in .png or .jpg.")
    files = [out.with_stem(f"{out.stem}-{number + 1}") for number in range(len(pictures))] if pictures[1:] else [out]
    asked = {one.path.resolve() for one in pictures}
    if clash := next((one for one in files if one.exists() and (one.resolve() in asked or not _is_ours(one))), None):
        raise WordgroundError(
            f"--picture {clash}: that file exists, and is not an earlier answer. Choose another name."
        )
    return files


def _is_ours(file: Path) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(file) as image:
        return image.getexif().get(ExifTags.Base.Software) == SIGNATURE
    return False


def _draw(model: Model, painter: str, picture: Picture, answer: object, out: Path | None) -> None:
    if out is not None:
        from wordground import drawing

        (exif := Image.Exif())[ExifTags.Base.Software] = SIGNATURE
        with whole(out) as draft:
            getattr(drawing, painter)(*read_with_mask(picture, model.segmenter), answer).save(draft, exif=exif)


def _words(line: Line) -> str:
    shown = (f"{word} (never learned)" if p is None else f"{word} {p:.2f}" for word, p in line["words"].items())
    return ", ".join(shown) or "none of the words I know"


def _match_cells(line: Line) -> list[object]:
    objects = ", ".join(map(str, line["objects"])) + (f" -> {line['destination']}" if line["destination"] else "")
    centroid = line["centroid"] and ", ".join(f"{value:.3f}" for value in line["centroid"])
    return [
        line["image"],
        line["text"],
        line["status"],
        objects,
        f"{line['confidence']:.2f}",
        centroid,
        line["question"] or line["reason"],
    ]


def _reading_cells(line: Line) -> list[object]:
    rows = [
        (word["word"], word["modality"], " -> ".join(map(str, word["objects"])), f"{word['probability']:.2f}")
        for word in line["words"]
    ]
    return [line["image"], *("\n".join(column) for column in zip(*rows, strict=True))]
