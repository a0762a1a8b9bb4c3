"""Rows with several linear predictors that are jointly normal, under each of some fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints, Rows
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.observations import Observations
from whichmodel.models.posteriors.normal_rows import NormalRows
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.cubature import normal_rule
from whichmodel.numerics.newton import Expansion, maximise
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.row_matrices import cholesky, product

_NODES = 5
_STEEP = 0.5  # A variance of the log-likelihood.


@dataclass(frozen=True, eq=False)
class LayeredRows(Predictive):
    """`centre` is predictors × fits × rows, and `root` predictors × latent predictors × fits × rows."""

    observations: Observations
    centre: Floats
    root: Floats

    @classmethod
    def of(
        cls, observations: Observations, layers: Layers, mean: Floats, variance: Floats, extras: list[Floats]
    ) -> Self:
        centre = np.array(np.broadcast_arrays(*layers.predictors(mean, extras)))
        covariance = layers.covariances(np.broadcast_to(variance, mean.shape))
        size = len(covariance)
        covariance[range(size), range(size)] *= 1 + 1e-9  # Rounding must not leave it without a root.
        root = np.zeros((len(centre), size, *centre.shape[1:]))
        root[list(layers.latent)] = np.nan_to_num(cholesky(covariance.reshape(size, size, -1))).reshape(
            covariance.shape
        )
        return cls(observations, centre, root)

    def take(self, rows: Rows) -> Self:
        return type(self)(self.observations.take(rows), self.centre[..., rows], self.root[..., rows])

    def left_out(self) -> Self:
        """Training rows at their mode, with their own part taken out, unless that leaves no distribution."""
        flat = self._flat(self.observations)
        own = flat.observations
        found = flat.times(np.array(own.gradient(*flat.centre)), own.curvature(*flat.centre), -1)[0]
        lost = np.isnan(found.centre).any(0)
        centre, root = np.where(lost, flat.centre, found.centre), np.where(lost, flat.root, found.root)
        return replace(self, centre=centre.reshape(self.centre.shape), root=root.reshape(self.root.shape))

    def log_densities(self) -> Floats:
        """A row whose likelihood varies much over its normal gets nodes around the peak of their product."""
        (scores, variances, _), flat = self._integrals, self._flat(self._as_fitted)
        if len(steep := np.flatnonzero(~(variances < _STEEP))):
            scores = scores.copy()
            scores.flat[steep] = _around_peaks(flat.take(steep))[0]
        return scores

    def is_sharp(self) -> Bools:
        """Whether the row alone would more than halve the spread of its linear predictors."""
        sharp = np.zeros(self.centre.shape[1:], bool)
        if len(steep := np.flatnonzero(~(self._integrals[1] < _STEEP))):
            sharp.flat[steep] = _around_peaks(self._flat(self._as_fitted).take(steep))[1] < 0.5
        return sharp

    def risks(self) -> Floats:
        return self._integrals[2]

    def moments(self) -> Floats:
        """The log mean of the likelihood. Then the means of its log, of the score and of their product."""

        def of_nodes(observations: Observations, predictors: Floats, log_weights: Floats) -> Floats:
            fitted, weights = (
                np.fmax(observations.log_likelihood(*predictors), -1e6),
                np.exp(log_weights[:, 0]),
            )
            scored = observations.scored.log_likelihood(*predictors) if observations.rescored else fitted
            return np.array(
                [
                    log_sum(log_weights + fitted),
                    weights @ fitted,
                    weights @ scored,
                    weights @ (fitted * scored),
                ]
            )

        return self._over_nodes(of_nodes)

    def mean(self) -> Floats:
        return self._over_nodes(lambda own, at, log_weights: np.exp(log_weights[:, 0]) @ own.mean(*at))

    def chances(self) -> Floats:
        """Fits × rows × classes."""
        return np.moveaxis(
            self._over_nodes(lambda own, at, log_weights: np.exp(log_weights[:, 0]) @ own.chances(*at)), 0, -1
        )

    def mixed(self, weights: Floats) -> NormalRows:
        """One normal for each row, with the moments of its mixture over the fits."""
        centre = (weights * self.centre).sum(1)
        latent, apart = np.flatnonzero(self.root.any((1, 2, 3))), self.centre - centre[:, None]
        within = np.einsum("ikfr,jkfr,fr->ijr", self.root[latent], self.root[latent], weights)
        root = np.zeros((len(centre), len(latent), centre.shape[1]))
        root[latent] = np.nan_to_num(
            cholesky(within + np.einsum("ifr,jfr,fr->ijr", apart[latent], apart[latent], weights))
        )
        return NormalRows(self.observations, centre, root)

    def predictors(self, fits: Ints, rng: np.random.Generator) -> list[Floats]:
        """A draw from each of these fits."""
        root = self.root[:, :, fits]
        return list(self.centre[:, fits] + (root * rng.standard_normal(root.shape[1:])).sum(1))

    @property
    def _as_fitted(self) -> Observations:
        return replace(self.observations, rounded=False, floored=False)

    @cached_property
    def _integrals(self) -> Floats:
        return np.array(self._flat(self._as_fitted).integrals()).reshape(3, *self.centre.shape[1:])

    def _over_nodes(self, work: Callable[[Observations, Floats, Floats], Floats]) -> Floats:
        flat, count = self._flat(self.observations), _NODES if self.root.any() else 3

        def of_block(rows: slice) -> Floats:
            some = flat.take(rows)
            return work(some.observations, *some.nodes(count))

        found = np.concatenate(in_blocks(of_block, (len(flat.observations), 32)), axis=-1)
        return found.reshape(*found.shape[:-1], *self.centre.shape[1:])

    def _flat(self, observations: Observations) -> NormalRows:
        """Fit after fit."""
        each = observations.take(np.tile(np.arange(len(observations)), self.centre.shape[1]))
        return NormalRows(
            each, self.centre.reshape(len(self.centre), -1), self.root.reshape(*self.root.shape[:2], -1)
        )


def _around_peaks(rows: NormalRows) -> tuple[Floats, Floats]:
    """Each row's log density by adaptive quadrature, and the share of its normal's volume that it leaves."""
    size, count = rows.root.shape[1:]

    def expand(points: Floats, which: Ints) -> Expansion:
        some, each = rows.take(which), range(len(rows.centre))
        at, own = some.centre + np.einsum("ikr,rk->ir", some.root, points), some.observations
        found = own.curvature(*at)
        bend = np.array([[found[min(i, j), max(i, j)] for j in each] for i in each])
        return Expansion(
            own.log_likelihood(*at) - (points**2).sum(1) / 2,
            np.einsum("ikr,ir->rk", some.root, np.array(own.gradient(*at))) - points,
            np.einsum("ikr,ilr->rkl", some.root, product(bend, some.root)) + np.eye(size),
        )

    with np.errstate(all="ignore"):
        anywhere = np.full(size, np.inf)
        peaks = maximise(expand, np.zeros((count, size)), -anywhere, anywhere, np.full(size, 0.05))
        spreads = peaks.spreads / np.maximum(np.abs(peaks.spreads).max((1, 2), keepdims=True) / 1.5, 1)
        z, log_weights = normal_rule(7, size)
        points = peaks.points + np.einsum("rkl,nl->nrk", spreads, z)
        heights = rows.observations.log_likelihood(
            *(rows.centre[:, None] + np.einsum("ikr,nrk->inr", rows.root, points))
        )
        heights = np.fmax(heights, -1e6) + log_weights + ((z**2).sum(1)[:, None] - (points**2).sum(2)) / 2
        log_volumes = np.linalg.slogdet(spreads)[1]
        return log_sum(heights) + log_volumes, np.exp(log_volumes)
