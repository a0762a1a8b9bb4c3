"""Errors that allow for autocorrelation: Newey and West (1987) after prewhitening (Andrews and Monahan 1992).

Unwhitened, and with normal quantiles, those errors are far too small on series of ordinary length.
"""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.numerics.standard_errors.clustered import Clustered

_FEWEST_TIMES = 4  # With fewer, no autocorrelation can be estimated.


class Serial(Clustered):
    """The clusters are the times, in order. They are taken to be evenly spaced."""

    def _of_clusters(self, contrasts: Floats) -> Floats:
        series = self._influences(contrasts)
        if (times := len(series)) < _FEWEST_TIMES:
            return series.T @ series
        rho = _autocorrelation(series)
        innovations = (series[1:] - rho * series[:-1]) / (1 - rho)
        found = innovations.T @ innovations
        for lag, weight in enumerate(_bartlett(times), 1):
            products = innovations[lag:].T @ innovations[:-lag]
            found += weight * (products + products.T)
        return found * times / (times - 1)

    def _df_of_clusters(self, contrasts: Floats) -> float:
        """An error in rho of d changes the variance by a share of 2d / (1 − rho)."""
        series, df = self._influences(contrasts), super()._df_of_clusters(contrasts)
        if len(series) < _FEWEST_TIMES:
            return df
        rho = np.maximum(_autocorrelation(series), 0)
        of_rho, of_kernel = 2 * (1 + rho) / (1 - rho), 1 + 2 * (_bartlett(len(series))[1:] ** 2).sum()
        return float(df / np.mean(of_rho + of_kernel))


def _autocorrelation(series: Floats) -> Floats:
    """Of each column at lag 1, without the bias that fitting a mean gives it (Kendall 1954)."""
    times, squares = len(series), (series[:-1] ** 2).sum(0)
    rho = (series[1:] * series[:-1]).sum(0) / np.where(squares > 0, squares, 1)
    return np.clip(rho + (1 + 3 * rho) / times, -1 + 2 / times, 1 - 2 / times)


def _bartlett(times: int) -> Floats:
    """The weights of the lags from 1, by Newey and West's (1994) rule."""
    lags = int(4 * (times / 100) ** (2 / 9))
    return 1 - np.arange(1, lags + 1) / (lags + 1)
