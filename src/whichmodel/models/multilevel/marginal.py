"""The log posterior density of the hyperparameters, with the coefficients integrated out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Sites
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.propagation import condition
from whichmodel.models.multilevel.rows import Rows
from whichmodel.models.multilevel.small_groups import missed_by_sites
from whichmodel.numerics.newton import inverse_roots

# The squared length of propagation's last step, in sds: where a gradient is needed, and where only a value.
FOR_GRADIENTS, _FOR_VALUES = 1e-3, 0.02
_STEP = 0.1
_BATCH_WORK = 3e8
_LEAST_CURVATURE = 0.1  # No prior here leaves an sd of over 3 on the log scale.


@dataclass(frozen=True, eq=False)
class Marginal:
    """`tilt` is the slope of what the sites miss of small groups, and `origin` where it was measured."""

    rows: Rows
    hyperparameters: Hyperparameters
    tilt: Floats
    origin: Floats

    def at(self, points: Floats, sites: Sites | None, tolerance: float = FOR_GRADIENTS) -> "Evaluation":
        with np.errstate(all="ignore"):
            given = self.rows.given(
                self.hyperparameters.roots(points), points[:, self.hyperparameters.first_extra :]
            )
            return Evaluation(
                self, points, condition(self.rows.columns, self.rows.observations, given, sites, tolerance)
            )

    def where_sound(self, points: Floats, safe: Floats, sites: Sites | None) -> tuple["Evaluation", Floats]:
        """With the values. A point that is out of bounds or overflows has −∞, and the fit at a `safe` one."""
        sound = self.hyperparameters.is_inside(points)
        at = self.at(np.where(sound[:, None], points, safe), sites, _FOR_VALUES)
        if not (finite := np.isfinite(at.values + at.fit.mean.sum(1))).all():
            sound &= finite
            at = self.at(np.where(sound[:, None], points, safe), sites, _FOR_VALUES)
        return at, np.where(sound, at.values, -np.inf)

    def batches(self, points: Floats) -> list[Floats]:
        return np.array_split(points, min(len(points), 1 + int(len(points) * self.rows.work / _BATCH_WORK)))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Some points, with the coefficients given each. The names in the singular are for the first."""

    marginal: Marginal
    points: Floats
    fit: Conditional

    @cached_property
    def values(self) -> Floats:
        marginal = self.marginal
        values = self.fit.log_evidence + marginal.hyperparameters.log_prior(self.points)
        values += (self.points - marginal.origin) @ marginal.tilt
        return np.where(np.isfinite(values), values, -np.inf)

    @cached_property
    def gradients(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.marginal.hyperparameters.gradient(self.points, self.fit.slopes()) + self.marginal.tilt

    @property
    def point(self) -> Floats:
        return self.points[0]

    @property
    def value(self) -> float:
        return float(self.values[0])

    @property
    def gradient(self) -> Floats:
        return self.gradients[0]

    def curvature(self) -> Floats:
        falls = np.vstack([self.gradient - each.gradients for each in self._around()]) / self._steps[:, None]
        (spread,) = inverse_roots(
            np.nan_to_num(falls + falls.T)[None] / 2 + _LEAST_CURVATURE * np.eye(len(falls))
        )
        return np.asarray(np.linalg.inv(spread @ spread.T), np.float64)

    def tilted(self) -> "Evaluation":
        """The same, of a density that has what the sites miss here to first order."""
        missed = np.concatenate([missed_by_sites(each.fit) for each in self._around()])
        tilt = (missed - missed_by_sites(self.fit)) / self._steps
        return replace(self, marginal=replace(self.marginal, tilt=tilt, origin=self.point))

    @property
    def _steps(self) -> Floats:
        return np.where(self.point + _STEP > self.marginal.hyperparameters.bounds[1], -_STEP, _STEP)

    def _around(self) -> Iterator["Evaluation"]:
        batches = self.marginal.batches(self.point + np.diag(self._steps))
        return (self.marginal.at(points, self.fit.sites) for points in batches)
