"""Fit the description, setting and confidence classifiers and their thresholds, and write them into the package.

python -m recipes.confidence.fit FRAME_DIRECTORY...

Run it after any change to the parser, the features, the resolver or the segmenter. Each later stage is fitted on the
out-of-fold predictions of the one before, with one fold for each source of frames, and the printed figures are out of
fold too. README.md describes the data.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import wordground
from groundcore.prior.classifier import Classifier, Classifiers
from groundcore.prior.combination import Judge
from groundcore.prior.siglip import Siglip
from groundcore.reference.confidence import OUTCOMES, collect_evidence
from groundcore.reference.expression import Looks, Related
from groundcore.reference.scene import Scene
from groundcore.reference.status import RISK, answer
from recipes.confidence.classifiers import calibrate_thresholds, fit_classifier
from recipes.confidence.dataset import FOLD_COUNT, LabelledFrame, LabelledRequest, load_frames

# The number of hidden units and the weight penalty of each classifier.
DESCRIPTION_SIZE = (16, 12.0)
SETTING_SIZE = (0, 50.0)
CONFIDENCE_SIZE = (16, 15.0)
LABEL_KINDS = ("attribute", "support")  # lines that label objects, and that nobody would say as requests
UNFITTED = Classifier(*[torch.empty(0)] * len(Classifier._fields))


class Rows(NamedTuple):
    features: Tensor
    labels: Tensor
    frame: LabelledFrame


def fit_folds(rows: Sequence[Rows], size: tuple[int, float], class_count: int = 2) -> list[Classifier]:
    """Return the classifier that omits each fold, and last the one that omits none."""
    classifiers = []
    for fold in range(FOLD_COUNT + 1):
        features, labels, _ = zip(*(row for row in rows if row.frame.fold != fold), strict=True)
        classifiers.append(fit_classifier(torch.cat(features), torch.cat(labels), *size, class_count))
    return classifiers


def iterate_requests(
    frames: Sequence[LabelledFrame], classifiers: Sequence[Classifiers]
) -> Iterator[tuple[LabelledFrame, LabelledRequest, Scene]]:
    """Yield each request with a scene that uses the classifiers of its frame's fold."""
    for frame in frames:
        scenes = {
            language: Scene(Judge(frame.percept, language, Siglip(), None, classifiers=classifiers[frame.fold]))
            for language in {request.language for request in frame.requests}
        }
        for scene in scenes.values():  # the geometry does not depend on the language
            scene.judge.layout = next(iter(scenes.values())).judge.layout
        yield from ((frame, request, scenes[request.language]) for request in frame.requests)


def collect_object_rows(frames: Sequence[LabelledFrame]) -> tuple[list[Rows], list[Rows]]:
    """Return a row for each object, of each request that is only a description, and of each that is only a setting."""
    descriptions, settings = [], []
    for frame, request, scene in iterate_requests(frames, [Classifiers(UNFITTED, UNFITTED, UNFITTED, {})] * FOLD_COUNT):
        judge, targets = scene.judge, request.interpretation.reading.targets
        labels = torch.tensor([index in request.fitting for index in range(len(frame.percept))]).long()
        assert judge.open_text
        match targets[0].conditions if len(targets) == 1 and request.kind != "no_action" else ():
            case [Looks() as looks] if request.kind != "support":
                if factors := judge.score_factors(looks := judge.select_scorable(looks)):
                    descriptions.append(
                        Rows(judge.open_text.compute_description_features(looks, factors), labels, frame)
                    )
            case [Related(landmarks=[landmark])] if request.kind == "support":
                if setting := next((one for one in landmark.conditions if isinstance(one, Looks)), None):
                    settings.append(Rows(judge.open_text.compute_setting_features(setting), labels, frame))
    return descriptions, settings


def label_outcome(request: LabelledRequest, selected: set[int], candidate: int, accepts_any: bool) -> str:
    if not request.fitting_count:
        return "none"
    if request.fitting_count > 1 and request.kind != "plural" and not accepts_any:
        return "ambiguous" if candidate in request.fitting else "other"
    return "found" if selected == request.fitting or (accepts_any and selected <= request.fitting) else "other"


def collect_answer_rows(
    frames: Sequence[LabelledFrame], classifiers: Sequence[Classifiers]
) -> tuple[list[Rows], list[bool]]:
    """Return a row for each request that has a target, and whether acting on its best answer would be wrong."""
    rows, is_wrong = [], []
    for frame, request, scene in iterate_requests(frames, classifiers):
        interpretation, reading = request.interpretation, request.interpretation.reading
        is_request = interpretation.parse.query.intent != "statement" and request.kind not in LABEL_KINDS
        if reading.targets and is_request and not reading.stray_words and not scene.judge.unknown_words(reading):
            evidence = collect_evidence(interpretation, scene)
            selected, accepts_any = (
                set(evidence.target_indices),
                all(one.quantifier == "any" for one in reading.targets),
            )
            outcome = label_outcome(request, selected, evidence.order[0], accepts_any)
            rows.append(Rows(torch.from_numpy(evidence.features)[None], torch.tensor([OUTCOMES.index(outcome)]), frame))
            is_wrong.append(not selected <= request.fitting)
    return rows, is_wrong


def fit_thresholds(
    rows: Sequence[Rows], is_wrong: Sequence[bool], classifiers: Sequence[Classifier]
) -> dict[str, Tensor]:
    """Calibrate each group of scenes on its own real frames."""
    groups = defaultdict(list)
    for (features, _, frame), wrong in zip(rows, is_wrong, strict=True):
        if not frame.is_synthetic:
            confidence = float(classifiers[frame.fold].compute_logits(features).softmax(1)[0, OUTCOMES.index("found")])
            groups[frame.group].append((confidence, wrong, frame.name))
    return {source: calibrate_thresholds(*map(np.array, zip(*group, strict=True))) for source, group in groups.items()}


def report_figures(frames: Sequence[LabelledFrame], classifiers: Sequence[Classifiers]) -> None:
    """Print the figures of `evaluate --requests` by group of scenes, and `right` by kind where the masks are given."""
    right, found_wrong = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for frame, request, scene in iterate_requests([frame for frame in frames if not frame.is_synthetic], classifiers):
        if request.kind in LABEL_KINDS:
            continue
        result, source = answer(request.interpretation, scene, RISK), frame.group
        expected = label_outcome(request, set(result.objects), next(iter(result.objects), -1), request.kind == "any")
        is_right = result.status == expected or (request.kind == "no_action" and result.status != "found")
        for key in [source, *[f"{source}, {request.kind}"] * source.startswith("given")]:
            right[key].append(is_right)
            found_wrong[key] += [not request.fitting.issuperset(result.objects)] * (result.status == "found")
    for key, values in sorted(right.items()):
        print(
            f"{key}: {len(values)} requests, right {mean(values):.3f}, found_wrong {mean(found_wrong[key] or [0]):.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("frame_roots", nargs="+", type=Path, metavar="FRAME_DIRECTORY")
    frames = list(load_frames(wordground.load("base"), parser.parse_args().frame_roots))
    description_rows, setting_rows = collect_object_rows(frames)
    stages = zip(fit_folds(description_rows, DESCRIPTION_SIZE), fit_folds(setting_rows, SETTING_SIZE), strict=True)
    classifiers = [Classifiers(description, setting, UNFITTED, {}) for description, setting in stages]
    answer_rows, is_wrong = collect_answer_rows(frames, classifiers)
    confidences = fit_folds(answer_rows, CONFIDENCE_SIZE, len(OUTCOMES))
    thresholds = fit_thresholds(answer_rows, is_wrong, confidences)
    classifiers = [
        one._replace(confidence=own, thresholds=thresholds) for one, own in zip(classifiers, confidences, strict=True)
    ]
    classifiers[-1].save_weights()
    print({source: table.T.round(decimals=3).tolist() for source, table in thresholds.items()})
    report_figures(frames, classifiers)


if __name__ == "__main__":
    main()
