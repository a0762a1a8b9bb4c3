"""The continuous ranked probability score, E|X − y| − ½ E|X − X′| (Gneiting and Raftery 2007)."""

from collections.abc import Callable

import numpy as np

from whichmodel.core.arrays import Floats

_CELLS = 2e7
_FEWEST, _MOST = 200, 2000
_BLOCK_ROWS = 512


def sample_size(rows: int) -> int:
    """The noise of single rows averages out, so a long table needs fewer draws of each."""
    return int(np.clip(_CELLS // rows, _FEWEST, _MOST)) // 4 * 4


def crps_of_rows(simulate: Callable[[slice], Floats], observed: Floats) -> Floats:
    """`simulate` gives draws × a block of the rows."""
    blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(observed), _BLOCK_ROWS))
    return np.concatenate([crps(simulate(rows), observed[rows], sampled=True) for rows in blocks])


def crps(values: Floats, observed: Floats, weights: Floats | None = None, sampled: bool = False) -> Floats:
    """Of values × rows with their `weights`; or without bias, of what they were `sampled` from.

    >>> crps(np.array([[0.0], [1.0]]), np.array([1.0]), np.array([[0.3], [0.7]])).round(2)
    array([0.09])
    """
    errors = values - observed
    if weights is None:
        errors, weights = np.sort(errors, axis=0), np.full((len(values), 1), 1 / len(values))
    else:
        order = np.argsort(errors, axis=0)
        errors, weights = (np.take_along_axis(each, order, axis=0) for each in (errors, weights))
    below_less_above = 2 * weights.cumsum(0) - weights - 1
    half_spread = (weights * below_less_above * errors).sum(0)
    if sampled:  # A draw is at no distance from itself.
        half_spread /= np.maximum(1 - (weights**2).sum(0), 1e-9)
    return (weights * np.abs(errors)).sum(0) - half_spread
