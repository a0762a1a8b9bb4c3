"""Predictions by quadrature, from the first three moments of each row's linear predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Rows
from whichmodel.core.errors import Undefined
from whichmodel.core.predictive import Integrated
from whichmodel.core.target import Classes
from whichmodel.models.equation.new_groups import mean_over_effects, over_effects
from whichmodel.models.equation.spread import ResponseSpread, mean_chance, noise_uncertainty
from whichmodel.models.families.zeros import ZI, ExtraZeros
from whichmodel.models.observations import Observations
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.numerics.special import logistic
from whichmodel.numerics.warps import skewed, to_student

_FURTHEST = 3.7  # In sds: as far as the draws reach.
_SKEW_OF_SD = 5.0  # Times its relative error, as for the root of an inverse χ².
# Past any of these, a row is left to the draws.
_MOST_SKEW = 1.0
_WIDEST_OF_CLASSES = 0.6  # The sd of a second predictor of classes.
_MOST_DOUBT_OF_ZEROS = 0.03  # The sd of zi's log odds, times what that adds to zi.
_MOST_VARIANCE_ERROR = 0.7  # The relative error of a variance: that of about 5 degrees of freedom.
_MOST_SHAPE_ERROR = 0.4  # The same for any noise but the normal, where Student's tails are only a guess.
_WIDEST_IN_MEAN, _LEAST_SWAY = 0.4, 0.2  # The sd of another predictor that moves the mean by so many sds.
_MOST_GROUP_SWAY = 0.2  # The share of the mean that one error of a new group's sd adds.
_MOST_BEND = 0.25  # What the other axes add to the mean, in its own sds.


@dataclass(frozen=True, eq=False)
class Moments(Integrated):
    """The predictors are `centre` plus `root` times independent axes, of which the first has a `skew`.

    One more follows the family's own: the sd that a new group adds to the first. Rows are the last axis.
    `variance_error` is the relative error that the groups' variances leave in the first one's, and infinite
    where a new group moves the others too. No mean or response is under the `floor`.
    """

    observations: Observations
    centre: Floats
    root: Floats
    skew: Floats
    variance_error: Floats
    floor: float = -np.inf

    @classmethod
    def of(
        cls,
        observations: Observations,
        centre: Floats,
        root: Floats,
        new_variance: Floats | float = 0.0,
        new_error: Floats | float = 0.0,
    ) -> "Moments":
        """Of normal predictors. `new_error` is the relative error of a new group's sd."""
        none, root = np.zeros(centre.shape[1]), np.pad(np.nan_to_num(root), [(0, 1), (0, 1), (0, 0)])
        root[-1, -1] = np.sqrt(new_variance) * new_error
        return cls(
            observations,
            np.vstack([centre, none + np.sqrt(new_variance * (1 - new_error**2))]),
            root,
            none,
            none,
        )

    def take(self, rows: Rows) -> "Moments":
        own = self.centre[:, rows], self.root[..., rows], self.skew[rows], self.variance_error[rows]
        return Moments(self.observations.take(rows), *own, self.floor)

    def is_rough(self) -> Bools:
        family, sds = self.observations.family, np.linalg.norm(self.root, axis=1)
        rough = (self.variance_error > _MOST_VARIANCE_ERROR) | (np.abs(self.skew) > _MOST_SKEW)
        rough |= family.link.reaches_edge(self.centre[0], _FURTHEST * np.hypot(sds[0], self.centre[-1]))
        rough |= 2 * sds[-1] * self.spread.share_of_new_groups > _MOST_VARIANCE_ERROR * self.centre[-1]
        if self.observations.classes:
            return rough | (sds[1:-1] > _WIDEST_OF_CLASSES).any(0)
        if isinstance(family, ExtraZeros):
            added = mean_chance(self.centre[-2], sds[-2]) - logistic(self.centre[-2])
            rough |= sds[-2] * np.abs(added) > _MOST_DOUBT_OF_ZEROS
        most = _MOST_VARIANCE_ERROR if self.observations.gaussian else _MOST_SHAPE_ERROR
        return rough | (self._noise_error > most) | self._has_a_crooked_mean(sds)

    def _has_a_crooked_mean(self, sds: Floats) -> Bools:
        """A shape that is poorly known has a posterior far from normal, and the mean may depend on it."""
        slopes, bends = self._along_axes
        sd = np.linalg.norm(slopes, axis=0) + 1e-12 * np.abs(self._middle)
        crooked = ~(np.abs(bends[1:]).sum(0) <= _MOST_BEND * sd)
        crooked |= np.abs(slopes[-1]) > _MOST_GROUP_SWAY * np.abs(self._middle)
        for index, extra in enumerate(self.observations.family.extras, 1):
            if extra != ZI and (wide := sds[index] > _WIDEST_IN_MEAN).any():
                moved = self.centre - sds * (np.arange(len(sds)) == index)[:, None]
                crooked |= wide & ~(np.abs(self._mean_at(moved) - self._middle) <= _LEAST_SWAY * sd)
        return crooked & np.isfinite(self._middle)

    def mean(self) -> Floats:
        if not self._has_mean:
            return self._middle
        linear = self.observations.gaussian and self.observations.family.distribution == "normal"
        linear = linear and self.observations.transform is None
        first = self._middle if linear else self._over_first_axis(self._mean_at)
        return np.maximum(first + self._along_axes[1][1:].sum(0), self.floor)

    def mean_range(self, z: float) -> Floats:
        """Along the direction in which the mean rises fastest."""
        slopes = self._along_axes[0]
        length = np.linalg.norm(slopes, axis=0)
        direction = np.divide(slopes, length, out=np.zeros_like(slopes), where=length > 0)
        of_noise = 0.0 if self.observations.family.discrete else self._noise_error
        df = 1 + 2 / np.maximum(np.maximum(of_noise, self.variance_error), 1e-3) ** 2
        far = to_student(np.array(z), df) * np.sqrt(np.maximum(1 - 2 / df, 0))
        step = np.einsum("ikr,kr->ir", self.root, direction)
        of_new_sd = _SKEW_OF_SD * self.root[-1, -1] / np.maximum(self.centre[-1], 1e-300)
        skew = self.skew * direction[0] ** 3 + of_new_sd * direction[-1] ** 3
        ends = [self._mean_at(self.centre + step * skewed(side * far, skew)) for side in (-1, 0, 1)]
        return np.maximum(np.sort(ends, axis=0), self.floor)

    def chances(self, classes: Classes) -> Floats:
        if own := self.observations.classes:
            return self._own_chances()[:, own.positions(classes.values)]
        rows = np.arange(len(self.skew))
        ends = [
            [self.spread.cdf(np.full(len(rows), value - less), rows) for value in classes.values]
            for less in (0, 1)
        ]
        return np.subtract(ends[0], ends[1]).T

    def _own_chances(self) -> Floats:
        def at(predictors: Floats) -> Floats:
            return over_effects(self.observations.chances, list(predictors[:-1]), predictors[-1])

        bends = self._differences(at, at(self.centre))[1]
        chances = np.maximum(self._over_first_axis(at) + bends[1:].sum(0), 0)
        return (chances / chances.sum(0)).T

    @cached_property
    def spread(self) -> ResponseSpread:  # type: ignore[override]
        return ResponseSpread.of(
            self.observations, self.centre, self.root, self.skew, self._noise_error, self.floor
        )

    @cached_property
    def _noise_error(self) -> Floats:
        return noise_uncertainty(self.observations, self.centre, self.root)

    @cached_property
    def _middle(self) -> Floats:
        return self._mean_at(self.centre)

    @property
    def _has_mean(self) -> bool:
        return not np.isnan(self._middle).all()

    @cached_property
    def _along_axes(self) -> tuple[Floats, Floats]:
        return self._differences(self._mean_at, self._middle)

    def _differences(self, function: Callable[[Floats], Floats], middle: Floats) -> tuple[Floats, Floats]:
        """By axis: the slope over one sd, and what the bend adds to the average."""
        slopes, bends = np.zeros((2, len(self.centre), *middle.shape))
        for axis in np.flatnonzero(self.root.any((0, 2))):
            above, below = (function(self.centre + side * self.root[:, axis]) for side in (1, -1))
            slopes[axis], bends[axis] = (above - below) / 2, (above + below) / 2 - middle
        return slopes, bends

    def _over_first_axis(self, function: Callable[[Floats], Floats]) -> Floats:
        """Rows with a wide posterior take more nodes."""
        narrow = self.root[0, 0] ** 2 * self.observations.bending(*self.centre[:-1]) < 0.1
        nodes = zip(*normal_nodes(3 if narrow.all() else 15), strict=True)
        steps = ((skewed(np.clip(z, -_FURTHEST, _FURTHEST), self.skew), weight) for z, weight in nodes)
        return sum((w * function(self.centre + self.root[:, 0] * z) for z, w in steps), np.zeros(()))

    def _mean_at(self, predictors: Floats) -> Floats:
        try:
            return mean_over_effects(self.observations, list(predictors[:-1]), predictors[-1])
        except Undefined:
            return np.full(predictors.shape[1], np.nan)
