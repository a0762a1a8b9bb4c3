"""Marginal maximum likelihood: the effects are integrated out, and the fixed coefficients are not."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Given, Sites, Slopes
from whichmodel.models.multilevel.group_integrals import GroupIntegrals
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.laplace import Laplace
from whichmodel.models.multilevel.propagation import condition
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.columns import Columns
from whichmodel.numerics.quasi_newton import Limits, ascend

# Squared distances in sds: of the last step to the maximum, and of propagation's there.
_AT_MAXIMUM, _SITES = 1e-6, 1e-5
_STEP = 1e-5
_ON_BOUNDARY = 0.02  # In posterior sds.
_LEAST_ROOT = 1e-7  # As a share of where it started. The slopes divide by it.


@dataclass(frozen=True, eq=False)
class _Trial:
    """A point is the fixed coordinates, and then the hyperparameters."""

    point: Floats
    value: float
    gradient: Floats
    sites: Sites


class MarginalMaximum:
    """The search starts from the posterior's mode, with its curvature. The `model` has default priors."""

    def __init__(self, model: Multilevel) -> None:
        self._model, rows, self._size = model, model.rows, len(model.coefficients.sd_of)
        self._fixed, bends = np.split(rows.columns.dense, [self._size], axis=1)
        self._columns = Columns(rows.columns.structure, rows.columns.rows, bends)
        free = model.hyperparameters.without_priors()
        self.hyperparameters = Hyperparameters(
            free.structure, free.covariances, model.layout.curve_of, free.extras
        )
        mode = model.posterior.mode
        start = np.append(mode.fit.effects[0, free.structure.dense][: self._size], self._freed(mode.point))
        self.start = start[self._size :]
        low, high = np.pad(self.hyperparameters.bounds, [(0, 0), (self._size, 0)], constant_values=np.inf)
        low[: self._size], longest = -np.inf, np.full(len(start), np.inf)
        longest[self._size + free.first_extra :] = 2.0
        curvature = self._first_curvature()
        self.first_curvature = curvature[self._size :, self._size :]
        self.sds = np.sqrt(np.linalg.inv(self.first_curvature).diagonal())
        summit = ascend(
            lambda point, near: self._at(point, near.sites),
            self._at(start, mode.fit.sites),
            curvature,
            Limits(low, high, longest),
            _AT_MAXIMUM,
        )
        self._top, self.converged = summit.top, summit.converged
        self.log_lik, self.point = summit.top.value, summit.top.point[self._size :]

    @property
    def parameters(self) -> Floats:
        """The coefficients of the designs' columns, for each location and then for each extra."""
        fixed = (
            self._model.coefficients.shift + self._model.coefficients.basis @ self._top.point[: self._size]
        )
        return np.append(fixed, self._model.extra_parameters(self.extras[None]))

    @cached_property
    def roots(self) -> list[Floats]:
        """Of each block. What the search has taken to within its precision of 0 is 0."""
        point = np.where(np.abs(self.point) < _ON_BOUNDARY * self.sds, 0, self.point)
        return [root[0] for root in self.hyperparameters.block_roots(point[None])]

    @property
    def extras(self) -> Floats:
        return self.point[self.hyperparameters.first_extra :]

    @property
    def by_quadrature(self) -> bool:
        terms, plain = self._columns.terms, not (self._is_exact or self._model.rows.layers.several)
        return plain and len(terms) == 1 and terms[0].width == 1 and not self._columns.width

    @property
    def by_laplace(self) -> bool:
        """Heavy tails can make Laplace's determinant vanish, so there propagation takes its place."""
        rows = self._model.rows
        return (rows.observations.family.one_peak or rows.layers.several) and not (
            self._is_exact or self.by_quadrature
        )

    def propagated(self, observations: Observations) -> float:
        """The likelihood of any `observations` of the same rows at this maximum, by propagation."""
        with np.errstate(all="ignore"):
            given = self._given(self._top.point)
            return float(condition(self._columns, observations, given, self._top.sites, 0.01).log_evidence[0])

    def off_zero(self, points: Floats) -> Floats:
        least = _LEAST_ROOT * np.abs(self.start)
        return np.where(np.abs(points) < least, least, points)

    @cached_property
    def _is_exact(self) -> bool:
        return self._model.rows.observations.gaussian and not self._model.rows.layers.several

    def _freed(self, point: Floats) -> Floats:
        """From the posterior's coordinates."""
        own = self._model.hyperparameters
        return self.hyperparameters.point(
            [root[0] for root in own.block_roots(point[None])], point[own.first_extra :]
        )

    def _first_curvature(self) -> Floats:
        summit = self._model.posterior.summit
        moved = np.array([self._freed(each) for each in summit.top.point + _STEP * np.eye(len(self.start))])
        back = np.linalg.inv((moved - self.start) / _STEP)
        fixed = summit.top.fit.factorisation.dense_covariance()[0, : self._size, : self._size]
        return block_diag(np.linalg.inv(fixed), back @ summit.curvature @ back.T)

    def _given(self, point: Floats) -> Given:
        offset = self._model.rows.offset + self._fixed @ point[: self._size]
        own = point[self._size :]
        roots = self.hyperparameters.roots(self.off_zero(own[None]))
        return replace(
            self._model.rows.given(roots, own[None, self.hyperparameters.first_extra :]), offset=offset
        )

    def _at(self, point: Floats, sites: Sites) -> _Trial:
        with np.errstate(all="ignore"):
            given, observations = self._given(point), self._model.rows.observations
            if self.by_quadrature:
                value, slopes = self._integrated(given)
            else:
                fit: Conditional = (
                    Laplace.at_mode(self._columns, observations, given, sites)
                    if self.by_laplace
                    else condition(self._columns, observations, given, sites, _SITES)
                )
                value, slopes, sites = float(fit.log_evidence[0]), fit.slopes(), fit.sites
            by_own = self.hyperparameters.gradient(point[None, self._size :], slopes)
            return _Trial(point, value, np.append(slopes.offset @ self._fixed, by_own), sites)

    def _integrated(self, given: Given) -> tuple[float, Slopes]:
        (term,), (root,) = self._columns.terms, given.roots.terms
        loadings, extras = term.loadings.T, [extra[0] for extra in given.extras]
        groups = GroupIntegrals(
            self._model.rows.observations, extras, given.offset, root[0] * loadings, term.codes, term.count
        )
        by_base, by_loading, *by_extras = groups.slopes()
        by_root = np.full_like(root, loadings[0] @ by_loading)
        slopes = Slopes(
            [by_root], given.roots.dense, given.gathered(each[None] for each in by_extras), by_base[None]
        )
        return float(groups.log_values.sum()), slopes
