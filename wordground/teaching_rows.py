"""A data folder's rows, as teachings."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from groundcore.corpus.examples import Corpus, Correction, Description, Pixel, Problem
from groundcore.errors import WordgroundError
from wordground.model import Model
from wordground.teaching import Teaching


def teachings_in(
    corpus: Corpus,
    model: Model,
    object: int | None = None,
    at: Pixel | None = None,
    problems: list[Problem] | None = None,
) -> Iterator[tuple[str, Teaching]]:
    """Teach a lone object all its rows at once. In a scene, each row may be about another object.

    Given `problems`, an item that cannot be seen is noted there and passed over.
    """
    said, corrected = defaultdict(list), defaultdict(list)
    for description in corpus.descriptions:
        said[description.item].append(description)
    for correction in corpus.corrections:
        corrected[correction.item].append(correction)
    for item in {**said, **corrected}:
        try:
            views = list(model.see(corpus.pictures.get(item, [])))
        except WordgroundError as error:
            if problems is None:
                raise
            problems.append(Problem(item, str(error)))
            continue
        language = (said[item] or corpus.descriptions)[0].language
        sentences = [(one.text, one.language) for one in said[item]]
        corrections = [(one.word, model.language_of(one.word, language), one.true) for one in corrected[item]]
        if all(len(view) < 2 for view in views) and not any(one.at for one in said[item]):
            yield f"{corpus.source}, item {item}", Teaching(views, sentences, corrections=corrections)
            continue
        teachings = [Teaching(views, [one]) for one in sentences] + [
            Teaching(views, [], None, [one]) for one in corrections
        ]
        rows: list[Description | Correction] = [*said[item], *corrected[item]]
        for row, teaching in zip(rows, teachings, strict=True):
            own = (object, at) if row.object is None and row.at is None else (row.object, row.at)
            sheet = corpus.source if teaching.sentences else f"{Path(corpus.source).parent}: labels"
            yield f"{sheet}, row {row.row}", teaching._replace(object=own[0], at=own[1])
