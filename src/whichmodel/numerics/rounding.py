"""Simulated responses, recorded as coarsely as the real ones were."""

import numpy as np

from whichmodel.core.arrays import Floats

# Fewer tied values than this are a floor, a ceiling or a spike, which a continuous model does miss.
_FEWEST_TIED = 3
# Of a step. It is over a half, since the steps of a transformed scale are uneven.
_REACH = 0.6


def as_recorded(replicates: Floats, observed: Floats) -> Floats:
    """Draws × rows, each moved to the nearest observed value if it lies within that value's step.

    The step is the gap from a tied value to its nearest neighbour, so it follows whole numbers, a fixed count
    of digits or the logarithm of either, with no grid to be known. Without ties nothing moves.
    """
    if (grid := _values_and_steps(observed)) is None:
        return replicates
    values, steps = grid
    with np.errstate(all="ignore"):
        unrounded = without_rounding_noise(replicates, np.interp(replicates.mean(0), values, steps))
    nearest = np.searchsorted(_middles(values), unrounded)
    return np.where(
        np.abs(unrounded - values[nearest]) <= _REACH * steps[nearest], values[nearest], unrounded
    )


def recorded_from(replicates: Floats, observed: Floats, whole: bool) -> tuple[Floats, Floats]:
    """The range that `as_recorded`, or rounding to `whole` numbers, turns into each row's observed value."""
    if whole:
        ends, step = (observed - 0.5, observed + 0.5), np.ones(())
    elif grid := _values_and_steps(observed):
        (values, steps), place = grid, np.searchsorted(grid[0], observed)
        middles, reach = np.concatenate([[-np.inf], _middles(values), [np.inf]]), _REACH * steps[place]
        ends = np.maximum(observed - reach, middles[place]), np.minimum(observed + reach, middles[place + 1])
        step = np.interp(replicates.mean(0), values, steps)
    else:
        return observed, observed
    mean, shrinkage = _sheppard(replicates, step)
    with np.errstate(all="ignore"):
        low, high = (np.where(shrinkage < 1, mean + (end - mean) / (shrinkage + 1e-9), end) for end in ends)
    return low, high


def without_rounding_noise(replicates: Floats, step: Floats | float) -> Floats:
    """A fit takes rounding for noise, which rounding its draws would add again."""
    mean, shrinkage = _sheppard(replicates, step)
    with np.errstate(all="ignore"):
        return np.where(shrinkage < 1, mean + shrinkage * (replicates - mean), replicates)


def _sheppard(replicates: Floats, step: Floats | float) -> tuple[Floats, Floats]:
    """Each row's mean, and the share of its spread that is left by Sheppard's correction."""
    with np.errstate(all="ignore"):  # A heavy tail on a log scale can overflow.
        return replicates.mean(0), np.sqrt(np.clip(1 - step**2 / 12 / replicates.var(0), 0, 1))


def _values_and_steps(observed: Floats) -> tuple[Floats, Floats] | None:
    values, counts = np.unique(observed, return_counts=True)
    if np.count_nonzero(tied := counts > 1) < _FEWEST_TIED:
        return None
    gaps = np.diff(values)
    nearest_gap = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    return values, np.minimum(nearest_gap, np.interp(values, values[tied], nearest_gap[tied]))


def _middles(values: Floats) -> Floats:
    return values[:-1] + np.diff(values) / 2
