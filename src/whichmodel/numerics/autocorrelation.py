"""Effective sample size from split chains, by Geyer's initial monotone sequence (Vehtari et al. 2021)."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError

FEWEST_PER_CHAIN = 6


def split_chains(series: Floats, chains: int) -> Floats:
    """Rows that hold one chain after another, as rows × half chains × draws. A middle draw is dropped."""
    length = series.shape[1] // chains
    if length < FEWEST_PER_CHAIN:
        raise InputError(
            f"{chains:,} chains of {length} draws are too short to judge. "
            "Sample more, or check that the chains come first and the draws second."
        )
    if length % 2:
        series = np.delete(series, np.s_[length // 2 :: length], axis=1)
    return np.ascontiguousarray(series).reshape(len(series), 2 * chains, length // 2)


def effective_sizes(halves: Floats) -> Floats:
    """The ESS of the mean of each row of `halves`, which comes from `split_chains` and is overwritten.

    A constant row counts as independent draws.
    """
    from whichmodel.numerics.kernels.autocorrelation import fill_sizes

    sizes = np.empty(len(halves))
    fill_sizes(halves, sizes)
    return sizes
