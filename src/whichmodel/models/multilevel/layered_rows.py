"""Rows with several linear predictors that are jointly normal, under each of some fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.observations import Observations
from whichmodel.models.posteriors.normal_rows import NormalRows
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.row_matrices import cholesky

_NODES = 5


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
        """Training rows at their mode, with their own part taken out again. Where none is left, it stays in."""
        flat = self._flat(self.observations)
        own = flat.observations
        found = flat.times(np.array(own.gradient(*flat.centre)), own.curvature(*flat.centre), -1)[0]
        lost = np.isnan(found.centre).any(0)
        centre, root = np.where(lost, flat.centre, found.centre), np.where(lost, flat.root, found.root)
        return replace(self, centre=centre.reshape(self.centre.shape), root=root.reshape(self.root.shape))

    def log_densities(self) -> Floats:
        return self._integrals()[0]

    def risks(self) -> Floats:
        return self._integrals()[2]

    def moments(self) -> Floats:
        """The log mean of the likelihood. Then the means of its log, of the log score and of their product."""

        def of_nodes(observations: Observations, predictors: Floats, log_weights: Floats) -> Floats:
            fitted, weights = observations.log_likelihood(*predictors), np.exp(log_weights[:, 0])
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

    def _integrals(self) -> Floats:
        fitted = replace(self.observations, rounded=False, floored=False)
        return np.array(self._flat(fitted).integrals()).reshape(3, *self.centre.shape[1:])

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
