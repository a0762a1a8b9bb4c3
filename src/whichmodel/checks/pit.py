"""Where each row falls among the predictions made without it: the LOO probability integral transform."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr, bdtrc

from whichmodel.checks import uniformity
from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.facets import DirectLoo
from whichmodel.core.target import LEFT, RIGHT
from whichmodel.numerics.psis import k_threshold, psis_weights

ALPHA = 0.01
LEVELS = (0.5, 0.8, 0.95, 0.99)
_COVERAGE_TAIL = 0.0025


@dataclass(frozen=True, eq=False)
class Pit:
    """A row that weighs too much to be left out is not `reliable`, and gets the benefit of the doubt."""

    values: Floats
    reliable: Bools

    @cached_property
    def p_value(self) -> float:
        """Of the simultaneous test of uniformity."""
        sure = uniformity.counts_below(self.values[self.reliable])
        return uniformity.p_value(sure, sure + self.doubtful, len(self.values))

    @property
    def doubtful(self) -> int:
        return int((~self.reliable).sum())

    def inside(self, level: float) -> Bools:
        """The rows that fall in their central LOO interval."""
        return np.abs(self.values - 0.5) <= level / 2

    def miscovers(self, level: float) -> bool:
        sure, n = int((self.inside(level) & self.reliable).sum()), len(self.values)
        return bool(min(bdtr(sure + self.doubtful, n, level), bdtrc(sure - 1, n, level)) < _COVERAGE_TAIL)

    @cached_property
    def failed(self) -> bool:
        return self.p_value < ALPHA or any(map(self.miscovers, LEVELS))


def direct_pit(
    direct: DirectLoo, rows: Ints, low: Floats, high: Floats, sides: Ints, rng: np.random.Generator
) -> Pit:
    """From each row's distribution without it. A row that spans `low` to `high` gets a random place.

    So does one that is censored, in the tail on its side.
    """
    left_out = direct.predictive(rows)
    below = left_out.cdf(low)
    above = below if np.array_equal(low, high) else left_out.cdf(high)
    below, above = np.where(sides == LEFT, 0, below), np.where(sides == RIGHT, 1, above)
    return Pit(below + rng.random(len(rows)) * (above - below), direct.is_informed(rows))


def class_pit(direct: DirectLoo, rows: Ints, positions: Floats, rng: np.random.Generator) -> Pit:
    """A random place in each row's class, with the classes in the model's order."""
    chances, own = direct.predictive(rows).chances(), (np.arange(len(rows)), positions.astype(np.intp))
    return Pit(chances.cumsum(1)[own] - rng.random(len(rows)) * chances[own], direct.is_informed(rows))


def loo_pit(observed: Floats, replicates: Floats, log_lik: Floats, rng: np.random.Generator) -> Pit:
    """The weighted rank of each observation among its replicates, which are draws × rows like `log_lik`.

    Ties are broken at random, and the observation counts as one more draw, tied with itself. With equal
    weights that is exactly uniform under the model, for counts too and with any number of draws.
    """
    weights, k = psis_weights(log_lik)
    jitter, doubtful = rng.random(len(observed)), k > k_threshold(len(log_lik))
    values = _rank(observed, replicates, weights, jitter)
    # Where one draw has all the weight, that rank is noise. But leaving a row out moves the predictions away
    # from it, so it lies at least as far out as with equal weights.
    some = replicates[:, doubtful]
    fitted = _rank(observed[doubtful], some, np.full(some.shape, 1 / len(some)), jitter[doubtful])
    values[doubtful] = np.where(
        np.abs(fitted - 0.5) > np.abs(values[doubtful] - 0.5), fitted, values[doubtful]
    )
    return Pit(values, ~doubtful)


def _rank(observed: Floats, replicates: Floats, weights: Floats, jitter: Floats) -> Floats:
    below = np.einsum("dr,dr->r", weights, replicates < observed)
    tied = np.einsum("dr,dr->r", weights, replicates == observed)
    own = np.einsum("dr,dr->r", weights, weights)
    return (below + jitter * (tied + own)) / (1 + own)
