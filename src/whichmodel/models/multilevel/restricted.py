"""Restricted maximum likelihood: the fixed coefficients are integrated out too, under a flat prior.

Its variances allow for the fitted coefficients, so with few groups it gives those their right errors.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Sites
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.marginal import Evaluation, Marginal
from whichmodel.models.multilevel.maximum import MarginalMaximum
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.numerics.mixed.roots import Roots
from whichmodel.numerics.quasi_newton import Limits, ascend
from whichmodel.numerics.standard_errors.base import Satterthwaite

_FLAT = 1e3  # As many times the default prior's width.
_AT_MAXIMUM, _SITES = 1e-6, 1e-6  # Squared distances, in sds.
_SHARP = 0.05  # An error as a share of an sd.
_STEP = 0.03  # In posterior sds.
_LEAST_CURVATURE = 1e-3  # In the same units. A singular fit has directions in which nothing changes.


class _WithFlatPrior(Hyperparameters):
    def roots(self, points: Floats) -> Roots:
        found = super().roots(points)
        return replace(found, dense=found.dense * np.where(self.sd_of < 0, _FLAT, 1))


class Restricted:
    """The `errors` are of the fixed coordinates and then of the extras'. The `model` has default priors."""

    def __init__(self, model: Multilevel, maximum: MarginalMaximum) -> None:
        own, self._maximum = model.hyperparameters.without_priors(), maximum
        self._size, self._first_extra = len(model.coefficients.sd_of), own.first_extra
        flat = _WithFlatPrior(own.structure, own.covariances, own.sd_of, own.extras)
        self._marginal = Marginal(model.rows, flat, np.zeros_like(maximum.start), maximum.start)
        longest = np.where(np.arange(len(maximum.start)) < own.first_extra, np.inf, 2.0)
        # Not from the maximum, since a variance of 0 there is a point that no search would leave.
        self._top = ascend(
            lambda point, near: self._at(point[None], near.fit.sites),
            self._at(maximum.start[None], model.posterior.mode.fit.sites),
            maximum.first_curvature,
            Limits(flat.bounds[0], flat.bounds[1], longest),
            _AT_MAXIMUM,
        ).top
        self.fit: Conditional = self._top.fit
        self.errors = self._errors(
            exact=model.rows.observations.gaussian and not model.plain.training.all_rows.extras
        )

    @cached_property
    def unrestricted(self) -> Floats:
        """The covariance that the variances of maximum likelihood would give."""
        found = self.errors.matrix.copy()
        own = self._covariances(self._at(self._maximum.point[None], self.fit.sites).fit)[0]
        found[: self._size, : self._size] += own - self._covariances(self.fit)[0]
        return found

    @property
    def is_sharp(self) -> bool:
        """Whether the variances are known so well that their posterior is normal."""
        own, sds = self._maximum.hyperparameters, np.sqrt(self.errors.of_variances.diagonal())
        sizes = own.point(
            [np.diag(np.abs(r[0].diagonal())) for r in own.block_roots(self._top.points)],
            np.ones(len(own.extras)),
        )
        return bool((sds < _SHARP * sizes)[sizes > 0].all())

    def draws(self, count: int, rng: np.random.Generator) -> tuple[list[Floats], Floats]:
        """Of each block's root, and of the extras, from that normal."""
        points = rng.multivariate_normal(self._top.point, self.errors.of_variances, count, method="cholesky")
        return self._maximum.hyperparameters.block_roots(points), points[:, self._first_extra :]

    def _at(self, points: Floats, sites: Sites) -> Evaluation:
        return self._marginal.at(self._maximum.off_zero(points), sites, _SITES)

    def _covariances(self, fit: Conditional) -> Floats:
        return _FLAT**2 * fit.factorisation.dense_covariance()[:, : self._size, : self._size]

    def _errors(self, exact: bool) -> Satterthwaite:
        """Unless they are `exact`ly normal, the coefficients also move with the variances."""
        of_gradient, of_means, of_covariance = self._slopes()
        sds, extras = self._maximum.sds, np.eye(len(of_gradient))[self._first_extra :]
        values, axes = np.linalg.eigh(-(of_gradient + of_gradient.T) / 2 * sds * sds[:, None])
        root = sds[:, None] * axes / np.sqrt(np.maximum(np.abs(values), _LEAST_CURVATURE))
        moves = np.vstack([of_means.T * (not exact), extras]) @ root
        matrix = block_diag(self._covariances(self.fit)[0], np.zeros((len(extras),) * 2)) + moves @ moves.T
        slopes = np.pad(of_covariance, [(0, 0), (0, len(extras)), (0, len(extras))])
        rows = self.fit.observations
        residual_df = np.inf if rows.family.discrete else max(len(rows) - self._size, 1)
        return Satterthwaite(matrix, slopes, root @ root.T, residual_df)

    def _slopes(self) -> list[Floats]:
        """Along each hyperparameter: of the gradient, and of the coefficients' means and covariance."""
        steps, dense = _STEP * self._maximum.sds, self.fit.columns.structure.dense
        points = self._top.point + np.vstack([np.diag(steps), -np.diag(steps)])
        around = (self._at(some, self.fit.sites) for some in self._marginal.batches(points))
        found = [
            (at.gradients, at.fit.coefficients[:, dense][:, : self._size], self._covariances(at.fit))
            for at in around
        ]
        halves = (np.split(np.concatenate(each), 2) for each in zip(*found, strict=True))
        return [np.nan_to_num(((after - before).T / (2 * steps)).T) for after, before in halves]
