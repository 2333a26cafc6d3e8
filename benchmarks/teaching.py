"""Teach "a dax" from one UMBC picture, and pick out the other objects of its class from those never trained on.

python benchmarks/teaching.py UMBC_ROOT [model=bayes ...]
"""

from statistics import mean

from umbc import Umbc, f1

import wordground
from wordground.model import Model

FOLDS = 4
NEW_WORD = "dax"  # real class names such as "orange" and "cube" are also said of other classes


def taught_f1(umbc: Umbc, model: Model, shown: str, tested: list[str]) -> float:
    """Return the mean over the object's pictures, each taught alone."""
    pictures = [view for _, view in umbc.views([shown])]
    views = umbc.views([item for item in tested if item != shown])
    true = [item.partition("/")[0] == shown.partition("/")[0] for item, _ in views]
    taught = (model.teach(picture, f"this is a {NEW_WORD}") for picture in pictures)
    return mean(
        f1([one.describe(view, NEW_WORD)[0].words[NEW_WORD] > 0.5 for _, view in views], true) for one in taught
    )


if __name__ == "__main__":
    umbc, base = Umbc(__doc__), wordground.load("base")
    folds = [[items[fold] for items in umbc.classes.values()] for fold in range(FOLDS)]
    knowing = [umbc.train([item for item in umbc.items if item not in fold]) for fold in folds]
    rows = []
    print(f"{'class':14}no name  named  base")
    for number, (name, own) in enumerate(umbc.classes.items()):
        unseen = list(dict.fromkeys([*folds[number % FOLDS], *own]))
        unknowing = umbc.train([item for item in umbc.items if item not in unseen])
        trials = (
            [(unknowing, shown, unseen) for shown in own],
            [(knowing[fold], own[fold - 1], folds[fold]) for fold in range(FOLDS)],
            [(base, shown, unseen) for shown in own],
        )
        rows.append([mean(taught_f1(umbc, *trial) for trial in alike) for alike in trials])
        print("{:14}{:<9.3f}{:<7.3f}{:.3f}".format(name, *rows[-1]), flush=True)
    print("{:14}{:<9.3f}{:<7.3f}{:.3f}".format("mean", *map(mean, zip(*rows, strict=True))))
