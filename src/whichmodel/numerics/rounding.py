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
    values, counts = np.unique(observed, return_counts=True)
    if np.count_nonzero(tied := counts > 1) < _FEWEST_TIED:
        return replicates
    gaps = np.diff(values)
    nearest_gap = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    steps = np.minimum(nearest_gap, np.interp(values, values[tied], nearest_gap[tied]))
    with np.errstate(all="ignore"):
        unrounded = without_rounding_noise(replicates, np.interp(replicates.mean(0), values, steps))
    nearest = np.searchsorted(values[:-1] + gaps / 2, unrounded)
    return np.where(
        np.abs(unrounded - values[nearest]) <= _REACH * steps[nearest], values[nearest], unrounded
    )


def without_rounding_noise(replicates: Floats, step: Floats | float) -> Floats:
    """A fit takes rounding for noise, which rounding its draws would add again (Sheppard's correction)."""
    with np.errstate(all="ignore"):  # A heavy tail on a log scale can overflow.
        mean = replicates.mean(0)
        shrinkage = np.sqrt(np.clip(1 - step**2 / 12 / replicates.var(0), 0, 1))
        return np.where(shrinkage < 1, mean + shrinkage * (replicates - mean), replicates)
