"""A posterior as a normal distribution around its mode, and what that says of each row."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.core.predictive import Predictive
from whichmodel.models.density import Density
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Data
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.quadrature import log_sum, normal_grid
from whichmodel.numerics.row_matrices import cholesky, product, solve_lower, transposed

_STEP = 0.1  # In posterior sds, for third derivatives.
# Three nodes are right to 1e-6 for a row whose log score has less variance than this.
_SLIGHT = 0.02


@dataclass(frozen=True, eq=False)
class NormalRows(Predictive):
    """Each row's linear predictors are normal: `mean_predictors` is predictors × rows, and `root` a root of each covariance."""

    observations: Observations
    mean_predictors: Floats
    root: Floats

    def take(self, rows: Rows) -> Self:
        return type(self)(self.observations.take(rows), self.mean_predictors[:, rows], self.root[..., rows])

    def nodes(self, count: int) -> tuple[Floats, Floats]:
        """Predictors × nodes × rows, and the log weight of each node."""
        z, log_weights = normal_grid(count, len(self.root))
        return self.mean_predictors[:, None] + z @ self.root, log_weights

    def cdf(self, values: Floats) -> Floats:
        predictors, log_weights = self.nodes({1: 15, 2: 5}.get(len(self.root), 3))
        return np.exp(log_weights[:, 0]) @ self.observations.cdf(values, *predictors)

    def log_density(self) -> Floats:
        return self.integrated()[0]

    def integrated(self) -> Floats:
        """Each row's log score, and the variance of that over its predictors: how far the row would sway a fit."""
        found = self._by_rule(3)
        if len(uneven := np.flatnonzero(~(found[1] < _SLIGHT))):
            found[:, uneven] = self.take(uneven)._by_rule(7 if len(self.root) < 3 else 5)
        return found

    def _by_rule(self, count: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            some = self.take(rows)
            predictors, log_weights = some.nodes(count)
            scores, weights = some.observations.scored.log_likelihood(*predictors), np.exp(log_weights[:, 0])
            return np.array([log_sum(log_weights + scores), weights @ (scores - weights @ scores) ** 2])

        with np.errstate(all="ignore"):
            return np.hstack(in_blocks(of_block, (len(self.observations), count ** len(self.root))))


@dataclass(frozen=True, eq=False)
class Laplace:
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
    def skewed(cls, density: Density, mode: Floats, spread: Floats) -> "Laplace":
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
        observations, mean, root = data.observations, fitted.mean_predictors, fitted.root
        at_mode, curvature = mean if self.shift is None else _stacked(data, self.mode), np.empty_like(root)
        with np.errstate(all="ignore"):
            for (i, j), by_row in observations.curvature(*at_mode).items():
                curvature[i, j] = curvature[j, i] = by_row
            own_share = product(transposed(root), product(curvature, root))
            wider = solve_lower(cholesky(np.eye(len(root))[..., None] - own_share), transposed(root))
            slope = np.array(observations.gradient(*mean))
            if self.shift is not None:
                slope += _excess_gradient(observations, at_mode, root)
            pull = np.einsum("kir,kr->ir", wider, np.einsum("kjr,jr->kr", wider, slope))
        return NormalRows(observations, mean - pull, transposed(wider))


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
