"""Folds of a model with normal errors, by subtracting their cross products from the whole table's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.models.observations import Observations
from whichmodel.models.posteriors.gaussian_rows import NewGaussianRows
from whichmodel.models.posteriors.sigma import SigmaPosterior
from whichmodel.models.prior import DEFAULT_WIDTH
from whichmodel.models.regression import Regression
from whichmodel.numerics.least_squares import Downdates


class LeastSquaresFolds:
    """Its methods give None where a fold's training rows determine some column poorly, or not at all."""

    def __init__(self, regression: Regression) -> None:
        self._regression, self._training = regression, regression.training
        self._downdates = Downdates(self._training.orthonormal(with_response=True))

    @classmethod
    def of(cls, regression: Regression) -> Self | None:
        training = regression.training
        suits = training.gaussian and training.design.intercept and not regression.estimates.obstacle
        return cls(regression) if suits else None

    def root(self, split: Split) -> Floats | None:
        upper = self._training.estimable[1]
        found = self._downdates.without(self._downdates.rows([split.left_out]))
        return found[0][0] @ upper if found and upper.shape == self._training.root.shape else None

    def predict(self, splits: Sequence[Split]) -> "DefaultFolds | None":
        """Several folds at once, under the default prior."""
        if self._regression.stated:
            return None
        gone = self._downdates.rows([split.left_out for split in splits])
        if (found := self._downdates.without(gone)) is None:
            return None
        tests = [split.test for split in splits]
        tested = gone if all(split.unused is None for split in splits) else self._downdates.rows(tests)
        rows, whole = np.concatenate(tests), self._training.data
        return DefaultFolds(
            whole.observations.take(rows),
            whole.location.offset[rows],
            self._regression,
            found[0] @ self._training.estimable[1][:, -1],
            np.array([self._training.count - len(split.left_out) for split in splits]),
            tested,
            found[1],
            np.arange(tested.shape[1]) < np.array([len(test) for test in tests])[:, None],
        )


@dataclass(eq=False)
class DefaultFolds(Predictive):
    """The test rows of several folds, which are the `present` ones among folds × padded rows.

    `response` is the last column of each fold's root: its mean, then each slope's part of it, and then its
    residual. `tested @ inverses` are the test rows in coordinates that are orthonormal on the training rows.
    """

    observations: Observations
    offset: Floats
    whole: Regression
    response: Floats
    counts: Floats
    tested: Floats
    inverses: Floats
    present: Bools
    refitted: Iterable[Predictive] = ()  # The same folds one by one, for what has no shortcut.

    def mean(self) -> Floats:
        log_sigma = np.log(self.response[:, -1] ** 2 / self.counts) / 2
        return self.observations.mean(self._least_squares(), np.repeat(log_sigma, self.present.sum(1)))

    def log_density(self) -> Floats:
        coefficients, squares = self.response.shape[1] - 1, self.response**2
        explained, rss = squares[:, 1:-1].sum(1), squares[:, -1]
        variances = self.counts * DEFAULT_WIDTH**2 * (explained + rss) / (self.counts - 1)
        sigma = SigmaPosterior(
            variances[:, None],
            np.array([coefficients]),
            explained[:, None],
            rss,
            self.counts - coefficients,
            self.whole.prior.extras[0],
            self.whole.prior.ranges[0],
        )
        along, fits = self.tested @ self.inverses[..., :-1], np.nonzero(self.present)[0]
        leverage = np.einsum("frc,frc->fr", along, along)[self.present]
        base = self.offset + (self.response[:, 0] / np.sqrt(self.counts))[fits]
        by_row = base, (self._least_squares() - base)[:, None], leverage[:, None], np.zeros(len(base))
        return NewGaussianRows(
            self.observations, sigma, *by_row, fits if len(rss) > 1 else None
        ).log_density()

    def crps(self) -> Floats:
        return np.concatenate([fold.crps() for fold in self.refitted])

    def _least_squares(self) -> Floats:
        residuals = self.tested @ (self.inverses[..., -1:] * self.response[:, -1, None, None])
        return self.observations.linearised() - residuals[..., 0][self.present]
