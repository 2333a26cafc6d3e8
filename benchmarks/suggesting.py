"""The learning curve on UMBC when objects are described in the order suggested, and in a random order.

python benchmarks/suggesting.py UMBC_ROOT [model=logistic ...]
"""

import random
from collections.abc import Iterator

import torch
from umbc import Umbc

from wordground.model import Model

SEEDS = 5
DESCRIPTIONS_AN_OBJECT = 10
SIZES = (3, 6, 9, 12, 15, 18, 24, 30, 36, 48)  # objects described; the first few are always random


def by_suggestion(umbc: Umbc, model: Model, items: list[str]) -> list[str]:
    views = umbc.views(items)
    return list(dict.fromkeys(views[one.picture][0] for one in model.suggest([percept for _, percept in views])))


def curve(umbc: Umbc, seed: int, suggested: bool) -> Iterator[float]:
    """Yield the F1 on one held-out object of each class, training again at each size."""
    rng = random.Random(seed)
    test = [rng.choice(items) for items in umbc.classes.values()]
    order = rng.sample([item for item in umbc.items if item not in test], len(umbc.items) - len(test))
    said = {
        item: rng.sample([one for one in umbc.data.descriptions if one.item == item], DESCRIPTIONS_AN_OBJECT)
        for item in order
    }
    for size in SIZES:
        model = umbc.train(order[:size], [one for item in order[:size] for one in said[item]], seed)
        yield umbc.word_f1(model, test)
        if suggested:
            order[size:] = by_suggestion(umbc, model, order[size:])


if __name__ == "__main__":
    umbc = Umbc(__doc__)
    curves = torch.tensor([[[*curve(umbc, seed, suggested)] for seed in range(SEEDS)] for suggested in (False, True)])
    print("descriptions  random         suggested")
    for size, by_order in zip(SIZES, curves.permute(2, 0, 1), strict=True):
        print(
            f"{size * DESCRIPTIONS_AN_OBJECT:<12}", *(f"{f1.mean():.3f} ± {f1.std():.3f}" for f1 in by_order), sep="  "
        )
