"""How well `find` answers a user's own requests, each with a pixel of every object that fits it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from groundcore.corpus.items import find_pictures, item_matcher, require_folder
from groundcore.corpus.sheets import read_text
from groundcore.errors import WordgroundError, blaming
from groundcore.vision.features import Percept
from wordground.answers import Match
from wordground.model import Model

FIGURES = ("right", "settled", "likeliest", "found_wrong")
MOST_SETTLED = 3  # candidates that one question can choose among
EXAMPLE = '{"item": "table1", "text": "the mug", "at": [[320, 240]]}'
UNSEEN = -1


class Request(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    item: str
    text: str
    at: list[tuple[FiniteFloat, FiniteFloat]]
    kind: str | None = None
    language: str | None = None
    any: Annotated[bool | None, Field(description="any one of those that fit will do")] = None


class Outcome(NamedTuple):
    request: Request
    fitting: set[int]
    match: Match

    @property
    def right(self) -> bool:
        status, objects = self.match.status, set(self.match.objects)
        if not self.fitting:
            return status == "none" or (self.request.kind == "no_action" and status != "found")
        if len(self.fitting) > 1 and self.request.kind != "plural":
            accepts_any = self.request.kind == "any" or self.request.any
            return bool(self.likeliest) and (status == "ambiguous" or (status == "found" and bool(accepts_any)))
        return status == "found" and objects == self.fitting

    @property
    def settled(self) -> bool:
        asks = self.match.status in ("ambiguous", "unsure") and len(self.match.objects) <= MOST_SETTLED
        return self.right or (asks and set() < self.fitting <= set(self.match.objects))

    @property
    def likeliest(self) -> bool | None:
        fits = self.match.probabilities
        return (
            (self.match.object or max(fits, key=fits.__getitem__, default=0)) in self.fitting if self.fitting else None
        )

    @property
    def found_wrong(self) -> bool | None:
        return not self.fitting >= set(self.match.objects) if self.match.status == "found" else None


def evaluate_requests(model: Model, folder: Path, risk: float) -> dict[str, Any]:
    outcomes, kinds = list(outcomes_of(model, folder, risk)), defaultdict(list)
    for outcome in outcomes:
        if outcome.request.kind:
            kinds[outcome.request.kind].append(outcome)
    return {
        "figures": compute_figures(outcomes),
        "kinds": {kind: compute_figures(own) for kind, own in sorted(kinds.items())},
        "unseen": sum(min(outcome.fitting, default=0) < 0 for outcome in outcomes),
        "mistakes": [
            {
                "item": one.request.item,
                "text": one.request.text,
                "status": one.match.status,
                "objects": one.match.objects,
                "fitting": sorted(one.fitting),
            }
            for one in outcomes
            if not one.right
        ],
    }


def outcomes_of(model: Model, folder: Path, risk: float) -> Iterator[Outcome]:
    require_folder(folder)
    requests = read_requests(file := folder / "requests.jsonl")
    pictures, _ = find_pictures(folder, (request.item for _, request in requests))
    by_item, folder_of = defaultdict(list), item_matcher(pictures)
    for line, request in requests:
        if (item := folder_of(request.item)) not in pictures:
            raise WordgroundError(f"{file}, line {line}: the item {item} has no pictures. Add one to its folder.")
        by_item[item].append((line, request))
    frames = (max(pictures[item], key=lambda one: bool(one.depth or one.mask)) for item in by_item)
    for own, percept in zip(by_item.values(), model.see(frames), strict=True):
        for line, request in own:
            with blaming(f"{file}, line {line}"):
                outcome = score_request(model, percept, request, risk)
            yield outcome


def score_request(model: Model, percept: Percept, request: Request, risk: float) -> Outcome:
    fitting = {_object_at(percept, *pixel) or UNSEEN - index for index, pixel in enumerate(request.at)}
    return Outcome(request, fitting, model.find(percept, request.text, request.language, risk))


def read_requests(file: Path) -> list[tuple[int, Request]]:
    requests = []
    for number, line in enumerate(read_text(file).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            requests += [(number, Request.model_validate(json.loads(line)))] if line.strip() else []
        except ValueError as error:
            first = error.errors()[0] if isinstance(error, ValidationError) else None
            cause = f"{' '.join(map(str, first['loc'][:1]))}: {first['msg']}".lstrip(": ") if first else error
            raise WordgroundError(f"{file}, line {number}: {cause}. Write it like {EXAMPLE}") from error
    if not requests:
        raise WordgroundError(f"{file}: there are no requests. Write one JSON object a line.")
    return requests


def _object_at(percept: Percept, x: float, y: float) -> int | None:
    assert percept.surfaces
    height, width = percept.surfaces.shape.tolist()
    if not (0 <= x < width and 0 <= y < height):
        raise WordgroundError(f"the pixel {x:g}, {y:g} is outside the picture, which is {width} x {height}.")
    rows = (row for row in range(len(percept)) if percept.surfaces.mask(row)[int(y), int(x)])
    return next((int(percept.ids[row]) for row in rows), None)


def compute_figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    marks = {name: [mark for one in outcomes if (mark := getattr(one, name)) is not None] for name in FIGURES}
    figures = {name: round(float(mean(own)), 4) if own else None for name, own in marks.items()}
    return {"requests": len(outcomes), **figures, "found": len(marks["found_wrong"])}
