"""Rows that count by the probability of a range. One piece of code serves every continuous family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.models.families.base import Curvatures, Family
from whichmodel.numerics import differences

_STEP = 1e-3


def arguments_of(family: Family, predictors: Sequence[Floats]) -> tuple[Floats, ...]:
    """What a family's methods take, from the linear predictors."""
    first, others = family.link.natural(predictors[0]), predictors[family.locations :]
    extras = (extra.link.inverse(eta) for extra, eta in zip(family.extras, others, strict=True))
    return first, *predictors[1 : family.locations], *extras


def information_of(family: Family, predictors: Sequence[Floats], trials: Sequence[Floats] = ()) -> Floats:
    found = family.information(*arguments_of(family, predictors), *trials)
    derivatives = family.link.natural_derivatives(predictors[0])
    return found * derivatives[0] ** 2 if derivatives else found


@dataclass(frozen=True, eq=False)
class Ranges:
    """Some `rows` whose response lies above `low` and up to `high`. None is no bound.

    The derivatives are finite differences. They take the linear predictors of all the rows.
    """

    family: Family
    rows: Rows
    low: Floats | None
    high: Floats | None

    def own(self, predictors: Sequence[Floats]) -> list[Floats]:
        return [each[..., self.rows] if each.shape[-1:] > (1,) else each for each in predictors]

    def put(self, whole: Floats, own: Floats) -> Floats:
        whole = np.array(whole)
        whole[..., self.rows] = own
        return whole

    def log_probability(self, *predictors: Floats) -> Floats:
        with np.errstate(all="ignore"):
            arguments = arguments_of(self.family, predictors)
            edges = [edge for edge in (self.low, self.high) if edge is not None]
            if len(edges) == 1:
                found = self.family.log_tail(edges[0], self.high is None, *arguments)
            else:
                found = np.log(self._between(*edges, *arguments))
            if (found > -np.inf).all():
                return found
            # Where the mass underflows, the log density at the nearer edge is within 1% of its log.
            densities = [self.family.log_density(edge, *arguments) for edge in edges]
            return np.where(found > -np.inf, found, np.fmax(densities[0], densities[-1]))

    def gradient(self, predictors: Sequence[Floats]) -> list[Floats]:
        own = self.own(predictors)
        return differences.slopes(self.log_probability, own, self._steps(own))

    def curvature(self, predictors: Sequence[Floats], count: int) -> Curvatures:
        """By the first so many predictors."""
        own = self.own(predictors)
        return differences.curvatures(self.log_probability, own, self._steps(own)[:count])

    def _between(self, low: Floats, high: Floats, *arguments: Floats) -> Floats:
        family = self.family
        below = family.cdf(low, *arguments)
        mass = family.cdf(high, *arguments) - below
        if (upper := below > 0.999).any():
            low_tail, high_tail, *rest = (a[upper] for a in np.broadcast_arrays(low, high, *arguments))
            mass[upper] = family.survival(low_tail, *rest) - family.survival(high_tail, *rest)
        return mass

    def _steps(self, predictors: Sequence[Floats]) -> list[Floats | float]:
        information = information_of(self.family, predictors)
        bounded = information if self.family.link.has_units else np.maximum(information, 1)
        return [_STEP / np.sqrt(bounded), *[_STEP] * (len(predictors) - 1)]
