"""Special functions, where SciPy's are slow or lose digits."""

from collections.abc import Callable
from functools import wraps

import numpy as np
from scipy.special import digamma, gammaln

from whichmodel.core.arrays import Floats

# From here on, Stirling's series is right to rounding, and a difference of gamma functions is not.
_LARGE = 1e4
_SHIFT = 5


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def logistic(x: Floats) -> Floats:
    """Several times faster than SciPy's `expit`."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def _by_table(function: Callable[[Floats, Floats], Floats]) -> Callable[[Floats, Floats], Floats]:
    """Where many rows share one `a` and a few small counts, each count is worked out once."""

    @wraps(function)
    def looked_up(a: Floats, count: Floats) -> Floats:
        if np.shape(a)[-1:] == (1,) and np.ndim(count) == 1 and 4 * (count.max(initial=0) + 50) < len(count):
            codes = count.astype(np.intp)
            if (codes == count).all() and codes.min() >= 0:
                return function(a, np.arange(codes.max() + 1.0)).take(codes, axis=-1)
        return function(a, count)

    return looked_up


def log_factorial(count: Floats) -> Floats:
    return log_rising(np.ones(1), count).reshape(np.shape(count))


@_by_table
def log_rising(a: Floats, count: Floats) -> Floats:
    """log Γ(a + count) − log Γ(a).

    >>> float(np.exp(log_rising(np.array(2.0), np.array(3.0))).round(9))
    24.0
    """
    if np.ndim(count) == 0 and not count:
        return np.zeros(np.shape(a))
    plain, top = gammaln(a + count) - gammaln(a), a + count
    if not np.any(a > _LARGE):
        return plain
    series = (a - 0.5) * np.log1p(count / a) + count * (np.log(top) - 1) - count / (12 * a * top)
    return np.where(a > _LARGE, series, plain)


@_by_table
def rising_slope(a: Floats, count: Floats) -> Floats:
    """The derivative of `log_rising` by log a."""
    plain, top = a * (digamma(a + count) - digamma(a)), a + count
    if not np.any(a > _LARGE):
        return plain
    series = a * np.log1p(count / a) + count / top * (0.5 + (1 / a + 1 / top) / 12)
    return np.where(a > _LARGE, series, plain)


@_by_table
def rising_bend(a: Floats, count: Floats) -> Floats:
    """The second derivative of `log_rising` by a, times a²."""
    plain, share = a * a * (trigamma(a + count) - trigamma(a)), a / (a + count)
    if not np.any(a > _LARGE):
        return plain
    return np.where(a > _LARGE, -count * share - (1 - share**2) / 2 - (1 - share**3) / (6 * a), plain)


def trigamma(x: Floats) -> Floats:
    """By recurrence and the asymptotic series: right to 1e-9, and ten times faster than SciPy's."""
    r = 1 / (x + _SHIFT)
    square = r * r
    total = r + square * (
        0.5 + r * (1 / 6 + square * (-1 / 30 + square * (1 / 42 + square * (-1 / 30 + square * 5 / 66))))
    )
    for step in range(_SHIFT):
        total += 1 / (x + step) ** 2
    return total
