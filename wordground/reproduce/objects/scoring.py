"""F1 by the paper's protocol, which draws a few pictures, and the strict F1 over all that were held out."""

import random
from collections.abc import Sequence
from statistics import mean

import torch
from jaxtyping import Float, Int
from torch import Tensor

from wordground.evaluation.agreement import UNSCORED, Outcomes

TRIALS = 10
TRUE_PICTURES, FALSE_PICTURES = (3, 4), (4, 6)  # the fewest and the most in a trial

Verdict = tuple[bool, bool]  # whether the word is true of a picture, and whether the model said so


def compound(probabilities: Float[Tensor, "picture word"], truths: Int[Tensor, "picture word"]) -> Outcomes:
    """Judge one word, or several as a phrase: it is true where all of them are, and false where any is."""
    truth = torch.where((truths == 0).any(1), 0, truths.amin(1))
    scored = truth != UNSCORED
    return Outcomes(probabilities.nan_to_num().prod(1)[scored], truth[scored])


def f1_scores(folds: Sequence[Outcomes], rng: random.Random) -> dict[str, float] | None:
    """Return both figures, or None where no held-out picture is a true one."""
    verdicts = [[*zip(fold.truth.bool().tolist(), (fold.probabilities > 0.5).tolist(), strict=True)] for fold in folds]
    trials = [_f1(_draw(fold, rng)) for fold in verdicts if any(true for true, _ in fold) for _ in range(TRIALS)]
    return {"paper": mean(trials), "strict": _f1([one for fold in verdicts for one in fold])} if trials else None


def _draw(verdicts: Sequence[Verdict], rng: random.Random) -> list[Verdict]:
    drawn = []
    for side, bounds in ((True, TRUE_PICTURES), (False, FALSE_PICTURES)):
        pool = [verdict for verdict in verdicts if verdict[0] == side]
        drawn += rng.sample(pool, min(rng.randint(*bounds), len(pool)))
    return drawn


def _f1(verdicts: Sequence[Verdict]) -> float:
    return 2 * sum(true and said for true, said in verdicts) / sum(true + said for true, said in verdicts)
