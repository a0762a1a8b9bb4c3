"""Errors that allow for autocorrelation, by an autoregression of each estimate's influences (Berk 1974).

Newey and West's kernel, with normal quantiles, gives errors that are far too small on series of usual length.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whichmodel.core.arrays import Floats
from whichmodel.numerics.standard_errors.clustered import Clustered, Influence

_FEWEST_TIMES = 4  # With fewer, no autocorrelation can be estimated.
# The df are fewest where the error is already at its largest, so fewer would widen only what already covers.
_FEWEST_DF = 2
_MOST_TIMES, _MOST_LAGS = 10_000, 10  # A longer series is summed in as many runs of times.


class _Autoregression(NamedTuple):
    """The squares of the `innovations` sum to the variance of the series' total.

    That estimate varies `noisiness` times as much as it would if the autoregression were known.
    """

    innovations: Floats
    noisiness: float

    @classmethod
    def of(cls, series: Floats) -> "_Autoregression":
        if (times := len(series)) < _FEWEST_TIMES:
            return cls(series, 1.0)
        order = int(np.clip(times ** (1 / 3) / 1.5, 1, _MOST_LAGS))
        windows = sliding_window_view(series, order + 1)
        earlier, latest = windows[:, :-1].copy(), series[order:]
        inverse = np.linalg.pinv(earlier.T @ earlier)
        slopes = inverse @ (latest @ earlier)
        residuals = (latest - earlier @ slopes) / np.sqrt(times - 2 * order)
        # Fitting a level and a trend takes about this much from the sum of the slopes.
        persistence = min(slopes.sum() + (2 + 4 * slopes.sum()) / times, 1 - 2 / times)
        innovations = np.sqrt(times) * residuals / (1 - persistence)
        return cls(innovations, float(1 + 2 * (innovations @ innovations) * inverse.sum()))


class Serial(Clustered):
    """The clusters are the times, in order. They are taken to be evenly spaced."""

    def __init__(self, influence: Influence) -> None:
        run = 1 + influence.scores[0].clusters.max() // _MOST_TIMES
        scores = [replace(each, clusters=each.clusters // run) for each in influence.scores]
        super().__init__(replace(influence, scores=scores))

    def _of_clusters(self, contrasts: Floats) -> Floats:
        if not len(contrasts):
            return np.zeros((0, 0))
        innovations = np.array([each.innovations for each in self._autoregressions(contrasts)])
        return innovations @ innovations.T

    def _lessened(self, df: float, contrasts: Floats) -> float:
        noisiness = np.mean([each.noisiness for each in self._autoregressions(contrasts)])
        return max(df / float(noisiness), min(df, _FEWEST_DF))

    def _autoregressions(self, contrasts: Floats) -> list[_Autoregression]:
        return [_Autoregression.of(series) for series in self._influences(contrasts).T]
