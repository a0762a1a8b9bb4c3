import numpy as np
import pytest
from scipy import stats

from whichmodel.numerics.balance import is_balanced


def funnel(rng):
    scale = rng.normal(0, 1.5, (4000, 1))
    draws = np.hstack([scale, rng.normal(0, np.exp(scale), (4000, 5))])
    return (
        draws,
        lambda t: (
            stats.norm.logpdf(t[:, 0], 0, 1.5) + stats.norm.logpdf(t[:, 1:], 0, np.exp(t[:, :1])).sum(1)
        ),
    )


def slow_chains(rng):
    draws = rng.normal(size=(4, 1000, 3))
    for step in range(1, 1000):
        draws[:, step] = 0.9 * draws[:, step - 1] + 0.19**0.5 * draws[:, step]
    return draws.reshape(-1, 3), lambda t: -(t**2).sum(1) / 2


def with_an_edge(rng):
    return rng.exponential(size=(4000, 2)), lambda t: stats.expon.logpdf(t).sum(1)


def heavy(rng):
    return rng.standard_t(2, (4000, 2)), lambda t: stats.t.logpdf(t, 2).sum(1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [funnel, slow_chains, with_an_edge, heavy])
def test_true_draws_pass_whatever_their_shape(make, seed):
    assert is_balanced(*make(np.random.default_rng(seed)), 4)


@pytest.mark.parametrize("size", [2, 50])
@pytest.mark.parametrize("flaw", ["shifted", "narrow", "uncorrelated"])
def test_a_flaw_in_one_direction_is_found(flaw, size):
    draws, precision = np.random.default_rng(0).normal(size=(4000, size)), np.eye(size)
    precision[0, 1] = precision[1, 0] = 0.7 * (flaw == "uncorrelated")
    draws[:, 0] = {"shifted": draws[:, 0] + 0.5, "narrow": draws[:, 0] * 0.7}.get(flaw, draws[:, 0])
    assert not is_balanced(draws, lambda t: -(t @ precision * t).sum(1) / 2, 4)
