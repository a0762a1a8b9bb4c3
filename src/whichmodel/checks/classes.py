"""Shares by class: in all the rows, and in thirds of them by what the model predicts.

A fit matches the overall shares whatever else it gets wrong. Odds that are not proportional show only in how
the shares change from one third to the next.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from whichmodel.checks.statistics import Statistic
from whichmodel.core.arrays import Floats, Ints

_BINS, _FEWEST_IN_A_BIN = 3, 10
# One data set in so many sorts the rows into bins, and takes no part in the test.
_SORTING = 4
# Predictions count as varying if their variance between rows is so many times what chance gives.
_SIGNAL = 2.0
SHARE, BY_PREDICTION = "share of", "misfit of shares by thirds"


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """`counts` is data sets × bins × classes, and the first set is the data. The bins rise in `sorted_by`."""

    labels: tuple[Any, ...]
    counts: Floats
    sorted_by: str

    @classmethod
    def of(cls, labels: tuple[Any, ...], observed: Floats, replicates: Floats, ordered: bool) -> Self:
        """Responses are positions among the labels."""
        sorting = np.arange(len(replicates)) % _SORTING == 0
        scores, sorted_by = replicates[sorting], "predicted rank"
        if not ordered:
            varying = int(np.argmax([(scores == k).mean(0).var() for k in range(len(labels))]))
            scores, sorted_by = 1.0 * (scores == varying), f"chance of {labels[varying]}"
        bins = _bins(scores)
        cells = bins * len(labels) + np.vstack([observed, replicates[~sorting]]).astype(np.intp)
        counts = np.array([np.bincount(each, minlength=(bins.max() + 1) * len(labels)) for each in cells])
        return cls(labels, counts.reshape(len(cells), -1, len(labels)).astype(float), sorted_by)

    def statistics(self) -> dict[str, Statistic]:
        shares = self.counts.sum(1) / self.counts[0].sum()
        found = {
            f"{SHARE} {label}": Statistic(float(each[0]), each[1:])
            for label, each in zip(self.labels, shares.T, strict=True)
        }
        if self.counts.shape[1] > 1:
            seen, drawn = (distances := self._distances())[0], distances[1:]
            # The fit is drawn to the data, so they may well lie closer than any simulated set.
            found[BY_PREDICTION] = Statistic(float(seen), drawn, excused=bool(seen < drawn.min()))
        return found

    def _distances(self) -> Floats:
        """Mahalanobis's, squared. The added variance keeps a nearly empty cell from deciding it."""
        errors = (self.counts - self.counts.mean(0)).reshape(len(self.counts), -1)
        covariance = errors.T @ errors / len(errors) + np.eye(errors.shape[1]) / 2
        return (errors * np.linalg.solve(covariance, errors.T).T).sum(1)


def _bins(scores: Floats) -> Ints:
    means = scores.mean(0)
    if len(means) < _BINS * _FEWEST_IN_A_BIN or means.var() <= _SIGNAL * scores.var(0).mean() / len(scores):
        return np.zeros(len(means), np.intp)
    return np.argsort(np.argsort(means, kind="stable")) * _BINS // len(means)
