"""A real frame's first answer, later requests, and a stream's later frames, beside the peer."""

import sys
from functools import partial
from statistics import mean, median

import numpy as np
from bench import Row, timed
from peer import PEER, Peer
from real_frames import FRAMES, frame_folder, requests_in

import wordground
from groundcore.prior import siglip
from wordground.cli.inputs import pictures_at

TABLES, IN_VIDEO = ("test33", "test64"), "the red cap"
REPEATS = 5


def first_answers(model: wordground.Model, peer: Peer, item: str) -> list[Row]:
    """Accuracy is the share of the frame's requests that something fits, whose likeliest mask holds a right pixel."""
    view = pictures_at([frame_folder(item)])[0].read()
    requests = [one for one in requests_in("tables") if one["item"] == item and one["at"]]

    def ours() -> wordground.Match:
        siglip._recent.cache_clear()
        return model.find(view, requests[0]["text"], requests[0].get("language"))

    works = (lambda: peer.find(peer.see(view.rgb), requests[0]["text"]), ours)
    times = np.min([[timed(work)[0] for work in works] for _ in range(REPEATS)], axis=0)  # in turn, as the load varies
    theirs, (seen,) = peer.see(view.rgb), model.see(view)

    def likeliest(request: dict) -> np.ndarray:
        match = model.find(seen, request["text"], request.get("language"))
        return seen.surfaces.labels(seen.ids.tolist()) == (
            match.object or max(match.probabilities, key=match.probabilities.get)
        )

    rights = [
        mean(any(pick(one)[int(y), int(x)] for x, y in one["at"]) for one in requests)
        for pick in (lambda one: peer.find(theirs, one["text"]), likeliest)
    ]
    known = median(timed(partial(model.find, seen, one["text"], one.get("language")), 3)[0] for one in requests)
    marks = np.random.default_rng().permutation(10**6)[:9]
    new = median(timed(partial(model.find, seen, f"the model {mark}x"))[0] for mark in marks)
    encoder = timed(lambda: peer.encode("the model 7x"), 5)[0]
    return [
        (
            f"A frame of {len(seen)} objects to the first answer ({rights[1]:.0%} right)",
            f"{PEER} ({rights[0]:.0%})",
            *times,
        ),
        ("... another request, with a new phrase", "the text encoder", encoder, new),
        ("... with known phrases", "the text encoder", encoder, known),
    ]


def later_frames(model: wordground.Model, peer: Peer) -> Row:
    views, watcher = [picture.read() for picture in pictures_at([FRAMES / "video"])], model.watch()
    watcher.see(views[0])
    runs = [timed(lambda: model.find(watcher.see(view), IN_VIDEO)) for view in views[1:]]  # noqa: B023
    theirs = mean(timed(lambda: peer.find(peer.see(view.rgb), IN_VIDEO))[0] for view in views[1::6])  # noqa: B023
    found = mean(match.status == "found" and match.object == runs[-1][1].object for _, match in runs)
    times = [seconds for seconds, _ in runs]
    work = f"A stream's mean later frame (median {median(times):.2f} s, most {max(times):.1f} s; {found:.0%} found)"
    return work, PEER, theirs, mean(times)


def run() -> list[Row]:
    model, peer = wordground.load("base", "cpu"), Peer()
    model.warm_up()
    rows = [row for item in TABLES for row in first_answers(model, peer, item)]
    if not (FRAMES / "video").is_dir():
        print(f"The stream is left out, since {FRAMES / 'video'} is missing.", file=sys.stderr)
        return rows
    return [*rows, later_frames(model, peer)]
