import math

import pytest
import torch

from bayes import hyperparameters as hp
from bayes.diagnostics import is_climbing, r_hat

NOISE = torch.randn(40, 4, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
APART = torch.tensor([0.0, 10, 20, 30])
CLIMB = torch.arange(40.0)[:, None]


def test_r_hat_of_readings_worked_by_hand():
    # Each chain changes its mind on one word of four, and differs from the other on three.
    earlier, later = torch.tensor([[1, 2, 3, 4], [1, 5, 6, 4]]), torch.tensor([[1, 2, 3, 9], [1, 5, 6, 7]])
    assert r_hat(earlier, later) == pytest.approx(math.sqrt((3 / 4 + hp.R_HAT_SLACK) / (1 / 4 + hp.R_HAT_SLACK)))


def test_r_hat_is_near_one_only_where_chains_draw_from_one_posterior():
    earlier, later = torch.randint(3, (2, 4, 2000), generator=torch.Generator().manual_seed(0))
    assert r_hat(earlier, later) == pytest.approx(1, abs=0.02)
    assert r_hat(earlier, earlier) > 5
    assert r_hat(0 * earlier, 0 * later) == r_hat(earlier[:1], later[:1]) == 1


@pytest.mark.parametrize(
    ("trace", "expected"),
    [(NOISE, False), (NOISE + APART, False), (0 * NOISE, False), (0 * NOISE + APART, False), (NOISE + CLIMB, True)],
    ids=["agreeing", "level but apart", "frozen", "frozen apart", "climbing"],
)
def test_only_a_rise_beyond_the_wavering_is_a_climb(trace, expected):
    assert is_climbing(trace) is expected
