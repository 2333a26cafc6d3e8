import math

import numpy as np
import pytest
import torch
from scipy import special, stats

from groundcore import draws

COUNT, SIGNIFICANCE = 20_000, 1e-4


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_categorical_draws_follow_the_weights_and_skip_zeros(dim, scale, generator):
    weights = torch.tensor([0, 3, 0, 1, 6, 0]) * scale
    counts = draws.categorical(weights.expand(COUNT, -1).movedim(1, dim), generator, dim).bincount(minlength=6)
    assert counts[[0, 2, 5]].sum() == 0
    assert stats.chisquare(counts[[1, 3, 4]], COUNT * np.array([0.3, 0.1, 0.6])).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("extreme", [0.0, 1 - 2**-24])
def test_the_most_extreme_random_numbers_still_skip_zeros(extreme, generator, monkeypatch):
    monkeypatch.setattr(torch, "rand", lambda shape, **_: torch.full(shape, extreme))
    assert draws.categorical(torch.tensor([[0, 0.3, 0.7, 0]]), generator).item() in (1, 2)


def test_log_weights_of_any_size_become_weights():
    weights = draws.to_weights_(torch.tensor([[-5000, 5000], [-5001, 5002], [-math.inf, 0]]), dim=0)
    torch.testing.assert_close(weights, torch.tensor([[1, math.exp(-2)], [math.exp(-1), 1], [0, 0]]))


def test_dirichlet_draws_have_beta_marginals(generator):
    concentration = torch.tensor([0.3, 0.0, 2.0, 7.5])
    drawn = draws.log_dirichlet(concentration.expand(COUNT, -1), generator).exp()
    assert not drawn[:, 1].any()
    for outcome in (0, 2, 3):
        marginal = stats.beta(concentration[outcome], concentration.sum() - concentration[outcome])
        assert stats.kstest(drawn[:, outcome], marginal.cdf).pvalue > SIGNIFICANCE


def test_a_tiny_concentration_gives_all_to_one_outcome(generator):
    drawn = draws.log_dirichlet(torch.tensor([1e-9, 3e-9]).expand(COUNT, -1), generator)
    assert drawn.isfinite().all()
    assert (drawn.amax(1) > -1e-6).all()
    assert stats.binomtest(int(drawn.argmax(1).sum()), COUNT, 0.75).pvalue > SIGNIFICANCE


def test_a_distribution_with_no_outcomes_is_zero_everywhere(generator):
    assert draws.log_dirichlet(torch.zeros(2, 3), generator).exp().tolist() == [[0, 0, 0]] * 2


def test_dirichlet_evidence_is_the_probability_of_one_sequence():
    counts, concentration = [3, 0, 2], [0.25, 1.5, 0.5]
    expected = stats.dirichlet_multinomial.logpmf(counts, concentration, 5) - math.log(special.comb(5, 2))
    evidence = draws.dirichlet_evidence(torch.tensor([[*counts, 0], [0] * 4]), torch.tensor([*concentration, 0]))
    assert evidence.tolist() == pytest.approx([expected, 0])


def test_tally_counts_each_chain_apart():
    assert draws.tally(torch.tensor([[0, 2, 2], [1, 1, 1]]), 4).tolist() == [[1, 0, 2, 0], [0, 3, 0, 0]]


@pytest.mark.parametrize("draw", [draws.uniform, draws.normal, draws.gamma, draws.categorical, draws.log_dirichlet])
def test_draws_come_from_the_given_generator_alone(draw):
    before, ones = torch.get_rng_state(), torch.ones(30, 4)
    first, again, other = (draw(ones, torch.Generator().manual_seed(seed)) for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)
