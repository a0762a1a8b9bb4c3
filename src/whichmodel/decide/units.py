"""What counts as one observation when errors are computed: a row, a group or a time."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.folds import Folds


@dataclass(frozen=True, eq=False)
class Units:
    """`labels` number each row's unit, or are None where each row is one. `ordered` units follow in time."""

    labels: Ints | None = None
    ordered: bool = False

    @classmethod
    def of(cls, folds: Folds) -> "Units":
        return cls(folds.units, folds.predicts == "future")

    def take(self, rows: Bools) -> "Units":
        return self if self.labels is None else Units(self.labels[rows], self.ordered)

    @cached_property
    def _codes(self) -> Ints | None:
        return None if self.labels is None else np.unique(self.labels, return_inverse=True)[1]

    def codes(self, rows: int) -> Ints:
        """Each row's unit, numbered from 0 with no gaps."""
        return np.arange(rows) if self._codes is None else self._codes

    def sums(self, scores: Floats) -> Floats:
        """Models × units, from models × rows."""
        if self._codes is None:
            return scores
        return np.array([np.bincount(self._codes, model) for model in scores])

    def variance_factor(self, sums: Floats) -> float:
        """How many times the variance of these units' total exceeds that of independent ones."""
        return _autocorrelation_time(sums) if self.ordered else 1.0

    def standard_error(self, sums: Floats) -> float:
        """Of the total of one value for each unit."""
        if len(sums) < 2 or not np.isfinite(sums).all():
            return np.nan
        scale = float(np.abs(sums).max()) or 1.0  # The squares of a wild model's scores would overflow.
        scaled = sums / scale
        return sqrt(len(sums) * self.variance_factor(scaled)) * float(scaled.std(ddof=1)) * scale

    def total_with_error(self, values: Floats) -> tuple[float, float]:
        """The sum over the rows that are not NaN, and its standard error."""
        present = ~np.isnan(values)
        (sums,) = self.take(present).sums(values[None, present])
        return float(sums.sum()), self.standard_error(sums)

    def mean_with_error(self, values: Floats) -> tuple[float, float]:
        if not (rows := int(np.count_nonzero(~np.isnan(values)))):
            return np.nan, np.nan
        total, error = self.total_with_error(values)
        return total / rows, error / rows


def _autocorrelation_time(series: Floats) -> float:
    """Autocorrelations are summed in pairs for as long as the pairs stay positive (Geyer 1992)."""
    centred = series - series.mean()
    if not centred.any():
        return 1.0
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * len(series))) ** 2)[: len(series) // 2 * 2]
    pairs = (covariances / covariances[0]).reshape(-1, 2).sum(1)
    positive = pairs[: np.argmax(np.append(pairs, 0) <= 0)]
    # Centring shrinks each covariance by about the variance of the mean; this gives that back.
    lags = min(max(4 * len(positive) - 1, 0), len(series) // 2)
    return max(1.0, float(2 * np.minimum.accumulate(positive).sum() - 1) / (1 - lags / len(series)))
