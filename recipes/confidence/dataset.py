"""The labelled requests, paired with the detections of their frames."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from groundcore.errors import WordgroundError
from groundcore.prior.combination import Judge
from groundcore.reference.confidence import get_scene_group
from groundcore.reference.interpretation import Interpretation, interpret_requests
from groundcore.vision.features import Percept
from recipes.confidence.frames import CONDITIONS, detect_objects
from recipes.confidence.synthetic import get_synthetic_root
from wordground.model import Model

REQUEST_DIRECTORY = Path(__file__).with_name("requests")
PIXEL_TOLERANCE = 3
# Segmenting is slow, so only every nth frame is used in those conditions.
FRAME_STRIDES = {"true masks": 1, "segmented": 2, "photo": 4}
FOLD_COUNT = 4
LARGE_SOURCES = ("hots", "nyu", "tum")  # each is a fold, and all other sources make up the last


class LabelledRequest(NamedTuple):
    text: str
    language: str
    kind: str
    interpretation: Interpretation
    fitting: frozenset[int]  # the indices of the detections that it is true of
    fitting_count: int  # of objects in the frame, detected or not


class LabelledFrame(NamedTuple):
    name: str
    fold: int
    percept: Percept
    requests: list[LabelledRequest]
    is_synthetic: bool
    group: str


def load_frames(model: Model, frame_roots: Sequence[Path]) -> Iterator[LabelledFrame]:
    """Yield each frame under `frame_roots` that has requests, once in each condition. Refused frames are skipped."""
    rows, synthetic_root = defaultdict(list), get_synthetic_root()
    for path in [*sorted(REQUEST_DIRECTORY.glob("*.jsonl")), synthetic_root / "requests.jsonl"]:
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            rows[row["item"]].append(row)
    interpretations = _interpret_rows([row for item_rows in rows.values() for row in item_rows])
    directories = sorted(path for root in frame_roots for path in root.iterdir() if path.name in rows)
    masked = [path for path in directories if (path / "truth.png").exists()]
    selections = [(path, condition) for condition in CONDITIONS for path in masked[:: FRAME_STRIDES[condition]]]
    selections += [(path, "segmented") for path in directories if path not in masked]
    selections += [(path, "true masks") for path in sorted(synthetic_root.glob("*/"))]
    for index, (directory, condition) in enumerate(selections):
        try:
            percept = detect_objects(model, directory, condition)
        except WordgroundError as error:
            print(f"skipped {directory.name} ({condition}): {error}", file=sys.stderr)
            continue
        source, is_synthetic = directory.name.partition("_")[0], directory.parent == synthetic_root
        fold = (
            LARGE_SOURCES.index(source)
            if source in LARGE_SOURCES
            else index % FOLD_COUNT
            if is_synthetic
            else FOLD_COUNT - 1
        )
        if len(percept):
            group = get_scene_group(Judge(percept, "en", None, None))
            requests = _label_requests(percept, rows[directory.name], interpretations)
            yield LabelledFrame(directory.name, fold, percept, requests, is_synthetic, group)


def _interpret_rows(rows: list[dict[str, Any]]) -> dict[tuple[str, str], Interpretation]:
    interpretations: dict[tuple[str, str], Interpretation] = {}
    for language in {row["language"] for row in rows}:
        texts = [row["text"] for row in rows if row["language"] == language]
        interpretations |= {
            (text, language): result for text, result in zip(texts, interpret_requests(texts, language), strict=True)
        }
    return interpretations


def _label_requests(
    percept: Percept, rows: list[dict[str, Any]], interpretations: dict[tuple[str, str], Interpretation]
) -> list[LabelledRequest]:
    assert percept.surfaces
    labels = percept.surfaces.labels(range(1, len(percept) + 1))

    def find_index(x: int, y: int) -> int:
        """Return the index of the detection that has most pixels near (x, y), or -1."""
        window = labels[
            tuple(slice(max(0, center - PIXEL_TOLERANCE), center + PIXEL_TOLERANCE + 1) for center in (y, x))
        ]
        return int(labels[y, x] or np.bincount(window[window > 0], minlength=1).argmax()) - 1

    return [
        LabelledRequest(
            row["text"],
            row["language"],
            row["kind"],
            interpretations[row["text"], row["language"]],
            frozenset(find_index(*pixel) for pixel in row["at"]) - {-1},
            len(row["at"]),
        )
        for row in rows
    ]
