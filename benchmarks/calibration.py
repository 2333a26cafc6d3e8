"""Fit the weights of the prior's factors and of re-identification on the twelve training tables.

python benchmarks/calibration.py
"""

import json
from collections import defaultdict
from itertools import combinations

import numpy as np
import torch
from real_frames import REQUESTS, frame_folder
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GroupKFold, cross_val_predict

from groundcore.gallery import Gallery
from groundcore.prior.colour_names import BASIC
from groundcore.prior.factors import Factor, factors_of
from groundcore.prior.glossary import split_description
from groundcore.prior.likeness import Likeness
from groundcore.prior.naming import ZeroShot
from groundcore.prior.siglip import Siglip
from groundcore.reference.layout import layout_of
from groundcore.vision.features import Percept, perceive
from groundcore.vision.standardiser import Standardiser
from wordground.cli.inputs import pictures_at
from wordground.training.settings import read_settings, recipe_of

LABELS = json.loads((REQUESTS / "naming.json").read_text("utf-8"))
# The features that each uses. A kind is taken to be as wide as one thing's views, in any colour and size.
LIKENESSES = {
    "same thing": (1, 1, 1, 1, 0),
    "same thing, in a known lab": (0, 1, 1, 1, 1),
    "same thing, with no prior": (0, 0, 1, 1, 0),
    "same kind": (1, 1, 0, 0, 0),
}


def gallery_of(percepts: list[Percept]) -> Gallery:
    inputs = {name: torch.cat([one.inputs[name] for one in percepts]) for name in percepts[0].inputs}
    each = torch.arange(sum(map(len, percepts)))
    return Gallery.fit(Standardiser.fit(inputs), inputs, each, each)


def listed(words: str) -> set[str]:
    return set(filter(None, words.split(", ")))


def last_factor(phrase: str) -> Factor | None:
    """Return the one factor that a labelled phrase tests, given the others."""
    if phrase.startswith("with "):
        return Factor((), "part", (phrase, ""))
    factors = factors_of(split_description(phrase, "en", has_noun=phrase not in BASIC))
    return factors[-1] if factors and (len(factors) == 1 or factors[-1].regression == "modifier") else None


def examples() -> dict[str, list[tuple[str, list[float], bool]]]:
    """Return each regression's rows: the frame, the features and the truth."""
    prior, rows, recipe = Siglip(), defaultdict(list), recipe_of(read_settings([]))
    phrases = listed(LABELS["absent"]).union(BASIC, *(listed(thing["true"]) for thing in LABELS["things"].values()))
    factors = {phrase: factor for phrase in sorted(phrases) if (factor := last_factor(phrase))}
    pictures = [pictures_at([frame_folder(frame)])[0] for frame in LABELS["frames"]]
    percepts = list(perceive(pictures, recipe, prior=prior, surfaces=True))
    likeness, seen = Likeness(prior, gallery_of(percepts)), []
    for (frame, things), percept in zip(LABELS["frames"].items(), percepts, strict=True):
        naming = ZeroShot.of(prior, percept, layout := layout_of(percept))
        for name, x, y, *which in things:
            row = next(row for row in range(len(percept)) if percept.surfaces.mask(row)[y, x])
            seen.append((frame, [name.partition(",")[0], *which], likeness.appearance(percept, layout).rows([row])))
            true, arguable = (listed(LABELS["things"][name][verdict]) for verdict in ("true", "arguable"))
            noun = LABELS["things"][name]["true"].split(", ")[1 if "cuboid" in true else 0]
            for phrase, (_, regression, arguments) in factors.items():
                if phrase in arguable - true or (regression == "modifier" and arguments[1] not in true):
                    continue
                arguments = (f"{noun} {phrase}", noun) if regression == "part" else arguments
                rows[regression].append((frame, getattr(naming, regression)(*arguments)[row].tolist(), phrase in true))
                # Everyday names stand in for the nouns that are not listed, of which there are few here.
                if regression == "kind" and (" " in phrase or phrase in listed(LABELS["absent"])):
                    rows["noun"].append((frame, naming.noun(phrase)[row].tolist(), phrase in true))
    for (frame, name, one), (other_frame, other_name, other) in combinations(seen, 2):
        if frame != other_frame:
            compared = likeness.compared(one, other)[0, 0]
            for regression, used in LIKENESSES.items():
                rows[regression].append((frame, (compared * torch.tensor(used)).tolist(), name == other_name))
    return rows


if __name__ == "__main__":
    for regression, own in examples().items():
        frames, features, truths = map(np.array, zip(*own, strict=True))
        fitted = LogisticRegression(alpha=1e-4, max_iter=1000).fit(features, truths)
        held_out = cross_val_predict(fitted, features, truths, groups=frames, cv=GroupKFold(4), method="predict_proba")
        weights = tuple(np.r_[fitted.coef_[0], fitted.intercept_].round(2).tolist())
        figures = f"F1 {f1_score(truths, held_out[:, 1] > 0.5):.2f}, log loss {log_loss(truths, held_out):.3f}"
        print(f'"{regression}": {weights},  # {truths.sum()} true of {len(truths)}; on held-out frames {figures}')
