"""The likelihood of sets of rows, with each set's normal effects integrated out by adaptive quadrature."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Sites
from whichmodel.models.multilevel.laplace import touching
from whichmodel.models.multilevel.nodes import bending, nodes_for
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.pattern import summed
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.row_matrices import cholesky, solve_lower, transposed

_MOST_STEPS, _MOST_HALVINGS = 40, 20
_SETTLED = 1e-3  # A squared step, in sds. The nodes need only be near the peak.
_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class GroupIntegrals:
    """A row's linear predictor is `base` plus its `loadings`, effects × rows, on its set's normals."""

    observations: Observations
    extras: list[Floats]
    base: Floats
    loadings: Floats
    sets: Ints
    count: int

    @cached_property
    def log_values(self) -> Floats:
        return log_sum(self._log_shares)

    def slopes(self) -> Floats:
        """Of the total, by each row's: base, loadings (one for each effect) and extras."""
        weights, total = np.exp(self._log_shares - self.log_values), np.zeros(())
        for nodes, effects in self._nodes():
            by_row, own = effects[..., self.sets], weights[nodes][:, self.sets]
            by_eta, *by_extras = self.observations.gradient(self._eta(by_row), *self.extras)
            parts = [by_eta, *(by_eta * effect for effect in by_row.swapaxes(0, 1)), *by_extras]
            total = total + np.array([np.where(own > 0, own * part, 0).sum(0) for part in parts])
        return total

    def given(self, sites: Sites) -> tuple[Floats, Floats]:
        return given_sites(sites, self.base, self.loadings, self.sets, self.count)

    def variances(self, root: Floats) -> Floats:
        """Of each row's linear predictor."""
        return (np.einsum("ir,ijr->jr", self.loadings, root[..., self.sets]) ** 2).sum(0)

    @cached_property
    def _peak(self) -> tuple[Floats, Floats]:
        effects, root = self.given(Sites.first(self.observations, self.extras))
        height = self._heights(effects)
        for _ in range(_MOST_STEPS):
            sites = touching(self.observations, self._eta(effects[:, self.sets]), self.extras)
            target, root = self.given(sites)
            step = target - effects
            moves = np.einsum("ir,ir->r", self.loadings, step[:, self.sets])
            if not (climbing := (step**2).sum(0) + self._by_set(sites.weight * moves**2) > _SETTLED).any():
                return target, root
            for _ in range(_MOST_HALVINGS):
                higher = self._heights(effects + step)
                if not (fallen := climbing & ~(higher >= height)).any():
                    break
                step[:, fallen] /= 2
            effects, height = effects + step, higher
        return effects, root

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        looseness = self.variances(self._peak[1]) * bending(self.observations, self.extras)
        return nodes_for(looseness, len(self.loadings))

    @cached_property
    def _log_shares(self) -> Floats:
        """Nodes × sets."""
        normals, log_weights = self._rule
        heights = np.vstack([self._heights(effects) for _, effects in self._nodes()])
        log_size = np.log(np.einsum("iis->is", self._peak[1])).sum(0)
        return (
            np.where(np.isnan(heights), -np.inf, heights)
            + log_weights
            + (normals**2).sum(1, keepdims=True) / 2
            + log_size
        )

    def _nodes(self) -> Iterator[tuple[slice, Floats]]:
        """A few at a time, as nodes × effects × sets."""
        (centre, root), normals, size = self._peak, self._rule[0], max(_CELLS // len(self.sets), 1)
        for start in range(0, len(normals), size):
            nodes = slice(start, start + size)
            yield nodes, centre + np.einsum("ijs,nj->nis", root, normals[nodes])

    def _heights(self, effects: Floats) -> Floats:
        by_row = self.observations.log_likelihood(self._eta(effects[..., self.sets]), *self.extras)
        return self._by_set(by_row) - (effects**2).sum(-2) / 2

    def _eta(self, by_row: Floats) -> Floats:
        return self.base + np.einsum("...ir,ir->...r", by_row, self.loadings)

    def _by_set(self, values: Floats) -> Floats:
        return summed(values, self.sets, self.count)


def given_sites(
    sites: Sites, base: Floats, loadings: Floats, sets: Ints, count: int
) -> tuple[Floats, Floats]:
    """Each set's mean effects, and a root of their covariance, if the sites were the likelihood."""
    identity = np.eye(len(loadings))[..., None]
    products = summed(loadings[:, None] * (loadings * sites.weight), sets, count)
    root = transposed(solve_lower(cholesky(identity + products), identity + np.zeros(count)))
    pull = summed(loadings * sites.slope_at(base), sets, count)
    return np.einsum("ijs,js->is", root, np.einsum("ijs,is->js", root, pull)), root


def log_densities(observations: Observations, mean: Floats, variance: Floats, extras: list[Floats]) -> Floats:
    """Fits × rows, where each linear predictor is normal."""
    if observations.family.gaussian:
        return observations.log_likelihood(mean, with_noise(variance, extras))
    each = observations.take(np.tile(np.arange(len(observations)), len(mean)))
    by_row = [np.broadcast_to(extra, mean.shape).ravel() for extra in extras]
    integrals = GroupIntegrals(
        each, by_row, mean.ravel(), np.sqrt(variance).reshape(1, -1), np.arange(mean.size), mean.size
    )
    return integrals.log_values.reshape(mean.shape)


def with_noise(variance: Floats, extras: list[Floats]) -> Floats:
    """The log sd of a normal linear predictor plus normal errors."""
    return np.log(variance + np.exp(2 * extras[0])) / 2
