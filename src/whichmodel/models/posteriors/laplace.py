"""A posterior as a normal distribution around its mode, and what that says of each row."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.density import Density
from whichmodel.models.observations import Observations
from whichmodel.models.posteriors.normal_rows import NormalRows
from whichmodel.models.predictor import Data
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.row_matrices import cholesky, transposed

_STEP = 0.1  # In posterior sds, for third derivatives.


@dataclass(frozen=True, eq=False)
class LaplaceApproximation:
    """`spread @ spread.T` is the covariance. Skewness puts the mean at `mode + shift`.

    A `shift` of None means that the skewness is negligible.
    """

    mode: Floats
    spread: Floats
    shift: Floats | None = None

    @property
    def mean(self) -> Floats:
        return self.mode if self.shift is None else self.mode + self.shift

    @classmethod
    def skewed(cls, density: Density, mode: Floats, spread: Floats) -> "LaplaceApproximation":
        """The shift is one Newton step on the gradient's posterior mean (van Niekerk and Rue 2024)."""

        def excess(data: Data, rows: slice) -> Floats:
            some = data.take(rows)
            return _excess_gradient(some.observations, _stacked(some, mode), _roots(some, spread))

        steps = _STEP * spread.T
        around = density.prior_gradient(mode + steps) + density.prior_gradient(mode - steps)
        pull = (around / 2 - density.prior_gradient(mode)).sum(0) / _STEP**2
        for term in density.terms:
            blocks = in_blocks(partial(excess, term.data), term.data.location.matrix.shape)
            pull += term.gathered(np.hstack(blocks), len(mode))
        return cls(mode, spread, spread @ (spread.T @ pull))

    def rows(self, data: Data) -> NormalRows:
        return NormalRows(data.observations, _stacked(data, self.mean), _roots(data, self.spread))

    def cavities(self, data: Data, fitted: NormalRows) -> NormalRows:
        """Training rows as `fitted`, with their own part taken out again. NaN where nothing is left."""
        observations = data.observations
        at_mode = fitted.centre if self.shift is None else _stacked(data, self.mode)
        with np.errstate(all="ignore"):
            slope = np.array(observations.gradient(*fitted.centre))
            if self.shift is not None:
                slope += _excess_gradient(observations, at_mode, fitted.root)
            return fitted.times(slope, observations.curvature(*at_mode), -1)[0]


def _excess_gradient(observations: Observations, centre: Floats, root: Floats) -> Floats:
    """How far the mean of each row's gradient exceeds the gradient at the `centre`."""
    with np.errstate(all="ignore"):
        moves = [sign * _STEP * column for column in transposed(root) for sign in (-1, 1)]
        around = sum(np.array(observations.gradient(*(centre + move))) for move in moves)
        return (around / 2 - len(root) * np.array(observations.gradient(*centre))) / _STEP**2


def _roots(data: Data, spread: Floats) -> Floats:
    loadings = [
        spread[span].T @ (predictor.matrix[:1] if predictor.constant else predictor.matrix).T
        for predictor, span in zip(data.predictors, data.spans, strict=True)
    ]
    covariance = np.empty((len(loadings), len(loadings), len(data)))
    for i, first in enumerate(loadings):
        for j, second in enumerate(loadings[: i + 1]):
            covariance[i, j] = covariance[j, i] = np.einsum("d...,d...->...", first, second)
    return cholesky(covariance)


def _stacked(data: Data, point: Floats) -> Floats:
    return np.array([np.broadcast_to(each, len(data)) for each in data.at(point)])
