"""Score `base` beside a whole-sentence SigLIP baseline on the same objects. Only aggregate figures are printed.

python -m benchmarks.held_out DIRECTORY [--condition "true masks"] [--condition segmented]

DIRECTORY has the format of `evaluate --requests`, with a truth.png in each item for the condition "true masks".
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import wordground
from groundcore.reference.status import RISK
from groundcore.vision.features import Percept
from recipes.confidence.frames import CONDITIONS, detect_objects
from wordground.evaluation.requests import Outcome, compute_figures, read_requests, score_request

FIGURES = ("right", "likeliest", "found_wrong")


def rank_by_sentence(model: wordground.Model, percept: Percept, outcome: Outcome) -> tuple[Outcome, float]:
    """Return `outcome` with the object that is most similar to the whole request as `found`, and that similarity."""
    if not len(percept):
        return outcome._replace(match=replace(outcome.match, status="none")), -np.inf
    similarities = percept.embeddings @ model.prior.phrases([outcome.request.text])[0]
    best_id = int(percept.ids[similarities.argmax()])
    match = replace(outcome.match, status="found", object=best_id, objects=[best_id])
    return outcome._replace(match=match), float(similarities.max())


def apply_best_cutoff(ranked: list[tuple[Outcome, float]]) -> dict[str, float]:
    """Answer `none` below the cut-off that makes most of these very requests right, which favours the baseline."""
    refusals = [outcome._replace(match=replace(outcome.match, status="none")) for outcome, _ in ranked]
    figures = (
        compute_figures(
            [found if score >= cutoff else none for (found, score), none in zip(ranked, refusals, strict=True)]
        )
        for _, cutoff in ranked
    )
    return max(figures, key=lambda candidate: candidate["right"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--condition", action="append", choices=CONDITIONS)
    options, model = parser.parse_args(), wordground.load("base")
    requests = defaultdict(list)
    for _, request in read_requests(options.directory / "requests.jsonl"):
        requests[request.item].append(request)
    print(f"| Objects | Method | requests | {' | '.join(FIGURES)} |\n|---|---|--:|{'--:|' * len(FIGURES)}")
    for condition in options.condition or CONDITIONS[:2]:
        outcomes, ranked = [], []
        for item, item_requests in requests.items():
            try:
                percept = detect_objects(model, options.directory / item, condition)
            except wordground.WordgroundError as error:
                print(f"refused, and not counted: {error}", file=sys.stderr)
                continue
            scored = [score_request(model, percept, request, RISK) for request in item_requests]
            outcomes += scored
            ranked += [rank_by_sentence(model, percept, outcome) for outcome in scored]
        for method, figures in {
            "`base`": compute_figures(outcomes),
            "whole sentence": apply_best_cutoff(ranked),
        }.items():
            cells = " | ".join(f"{figures[name] or 0:.3f}" for name in FIGURES)
            print(f"| {condition} | {method} | {figures['requests']} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
