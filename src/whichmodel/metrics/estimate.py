"""A metric's value with each row's share of its error, from which intervals and paired tests follow."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from whichmodel.core.arrays import Floats

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Measurement:
    """`influence` sums to zero, and its sum of squares is the variance of `value` over independent rows.

    `trials` is the number of rows that a share rests on.
    """

    value: float
    influence: Floats
    trials: float = math.inf


def mean_of(values: Floats) -> Measurement:
    mean, count = float(values.mean()), len(values)
    return Measurement(mean, (values - mean) / math.sqrt(count * (count - 1)), count)


def pseudo_values(estimate: Measurement) -> Floats:
    """A value for each row, with the metric's own mean and error. For a mean, they are its terms."""
    rows = len(estimate.influence)
    return estimate.value + estimate.influence * math.sqrt(rows * (rows - 1))


def share_interval(estimate: Measurement, influence: Floats) -> Interval:
    """Wilson's interval, for as many trials as would give a binomial share this variance.

    `influence` has one value for each independent unit. A share of 0 or 1 has no variance to go by.
    """
    share, variance = estimate.value, float(influence @ influence)
    trials = min(estimate.trials, len(influence))
    if variance > 1e-24 and 0 < share < 1:
        trials = share * (1 - share) / variance
    return wilson(share, trials)


def wilson(share: float, trials: float) -> Interval:
    z = ndtri(0.975)
    reach = z * math.sqrt(share * (1 - share) / trials + (z / trials / 2) ** 2)
    middle, scale = share + z**2 / trials / 2, 1 + z**2 / trials
    return min(max((middle - reach) / scale, 0), share), max(min((middle + reach) / scale, 1), share)


def loss_interval(estimate: Measurement, influence: Floats) -> Interval:
    """A t interval on the log scale, which stays positive and leans to the right as a mean of losses does.

    The fewer the rows that carry the variance, the fewer its degrees of freedom (Satterthwaite's rule).
    """
    se = math.sqrt(influence @ influence)
    if not (estimate.value > 0 and se > 0):
        return estimate.value, estimate.value
    concentration = float(np.square(np.square(influence / se)).sum()) - 1 / len(influence)
    freedom = min(2 / max(concentration, 1e-300), len(influence) - 1)
    factor = float(np.exp(stdtrit(freedom, 0.975) * se / estimate.value))
    return estimate.value / factor, estimate.value * factor


def complement_interval(estimate: Measurement, influence: Floats) -> Interval:
    """For one minus a ratio of losses, which cannot pass 1."""
    low, high = loss_interval(Measurement(1 - estimate.value, estimate.influence), influence)
    return 1 - high, 1 - low
