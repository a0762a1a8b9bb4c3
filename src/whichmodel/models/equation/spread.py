"""The distribution of a new response, where its linear predictors are nearly normal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit, ndtr, ndtri

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.predictive import Spread
from whichmodel.models.families.zeros import ExtraZeros
from whichmodel.models.observations import Observations
from whichmodel.models.ranges import arguments_of
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.numerics.special import logistic
from whichmodel.numerics.warps import from_student, skewed

# Up to each ratio of the first predictor's variance to the family's own, so many nodes are right to 1e-3.
_STEEPEST, _COUNTS = (0.005, 0.05, 0.25, 1.0, 12.0), (1, 2, 3, 7, 21, 91)
_REACH = 4.2
_AS_NORMAL = 1000  # Degrees of freedom.


def noise_uncertainty(observations: Observations, centre: Floats, root: Floats) -> Floats:
    """The sd of the log of the family's own variance, by row."""
    at, squares = centre[:-1], np.zeros(centre.shape[1])
    if not observations.classes:
        middle = observations.information(*at)
        for axis in range(1, len(at)):
            squares += np.nan_to_num(np.log(observations.information(*(at + root[:-1, axis])) / middle)) ** 2
    return np.sqrt(squares)


def mean_chance(log_odds: Floats, sd: Floats) -> Floats:
    return (logistic(log_odds - sd) + logistic(log_odds + sd)) / 2


@dataclass(frozen=True, eq=False)
class ResponseSpread(Spread):
    """The predictors are `centre` plus `step` times one variable with a `skew`, with nodes by the `tiers`.

    Doubt about the variances makes a normal score one of Student's t, with this `df` and `scale`. `width` is
    about the sd of the response, on the scale of the link.
    """

    observations: Observations
    centre: Floats
    step: Floats
    skew: Floats
    tiers: Ints
    df: Floats
    scale: Floats
    width: Floats
    share_of_new_groups: Floats
    floor: float

    @classmethod
    def of(
        cls,
        observations: Observations,
        centre: Floats,
        root: Floats,
        skew: Floats,
        error: Floats,
        floor: float,
    ) -> "ResponseSpread":
        """The arguments are as in `Moments`, with the `error` of `noise_uncertainty`."""
        new, known, at = centre[-1] ** 2 + root[-1, -1] ** 2, root[0, 0] ** 2, centre[:-1].copy()
        variance, noise = np.maximum(known + new, 1e-300), 1 / observations.information(*at)
        step = root[:-1, 0] * np.sqrt(known / variance)
        step[0] = np.sqrt(variance)
        tiers = np.searchsorted(
            _STEEPEST, variance / (noise if observations.family.link.has_units else np.fmin(noise, 1))
        )
        if isinstance(observations.family, ExtraZeros):  # The distribution is linear in zi itself.
            at[-1], step[-1] = logit(mean_chance(at[-1], np.linalg.norm(root[-2], axis=0))), 0
        if observations.gaussian:
            at[1], tiers = np.log(variance + noise) / 2, np.zeros_like(tiers)
        share = np.nan_to_num(new / (variance + noise))
        of_groups = 2 * share * root[-1, -1] / np.sqrt(np.maximum(new, 1e-300))
        df = 1 + 2 / np.maximum(((1 - share) * error) ** 2 + of_groups**2, 1e-6)
        scale = np.sqrt(np.maximum(1 - (2 - np.nan_to_num(noise / (variance + noise))) / df, 0.1))
        skew = skew * (known / variance) ** 1.5
        return cls(observations, at, step, skew, tiers, df, scale, np.sqrt(variance + noise), share, floor)

    @property
    def whole(self) -> bool:  # type: ignore[override]
        return self.observations.family.discrete or self.observations.rounded

    @cached_property
    def lowest(self) -> float:  # type: ignore[override]
        observations = self.observations
        if observations.classes:
            return float(observations.classes.values.min())
        ends = np.array([-np.inf if observations.family.supports(np.array(-1.0)) else 0.0, np.inf])
        return float(self._original(ends).min())

    def held(self, values: Floats) -> Floats:
        if (censoring := self.observations.censoring) and censoring.bounds:
            values = values.clip(*map(self._original, censoring.bounds))
        return np.maximum(values, max(self.floor, 0.0) if self.observations.floored else self.floor)

    def guess(self, z: float) -> Floats:
        observations, family = self.observations, self.observations.family
        shift = z * (-1 if observations.transform and observations.transform.falls else 1) * self.width
        if family.distribution.endswith("lognormal"):
            return self._original(np.exp(self.centre[0] + shift))
        eta = self.centre[0] + (shift if family.link.has_units else shift.clip(-4, 2))
        mean = family.mean(*arguments_of(family, [eta, *self.centre[1:]]), *observations.trials)
        return self._original(mean) + (self.lowest if observations.classes else 0)

    def cdf(self, values: Floats, rows: Ints) -> Floats:
        values, tiers, found = values + 0.5 * self.observations.rounded, self.tiers[rows], np.empty(len(rows))
        for tier in np.flatnonzero(np.bincount(tiers)):
            some: Rows = slice(None) if (own := tiers == tier).all() else np.flatnonzero(own)
            found[some] = self._by_nodes(values[some], rows[some], _COUNTS[tier])
        if not self._has_heavier_tails:
            return found
        return ndtr(from_student(ndtri(found) / self.scale[rows], self.df[rows]))

    @cached_property
    def _has_heavier_tails(self) -> bool:
        family = self.observations.family
        return not (family.discrete or family.spike) and bool(self.df.min(initial=np.inf) < _AS_NORMAL)

    def _by_nodes(self, values: Floats, rows: Ints, count: int) -> Floats:
        observations, centre = self.observations, self.centre.take(rows, axis=1)
        if observations.trials:
            observations = replace(observations, trials=(observations.trials[0][rows],))
        if count == 1:
            return observations.cdf(values, *centre)
        nodes, weights = normal_nodes(count) if count <= _COUNTS[3] else _even_nodes(count)
        moves = self.step.take(rows, axis=1)[:, None] * skewed(nodes[:, None], self.skew[rows])
        return weights @ observations.cdf(values, *(centre[:, None] + moves))

    def _original(self, values: Floats) -> Floats:
        return values if self.observations.transform is None else self.observations.transform.inverse(values)


def _even_nodes(count: int) -> tuple[Floats, Floats]:
    """They follow a steep distribution function better than Gauss and Hermite's, which are far apart."""
    nodes = np.linspace(-_REACH, _REACH, count)
    return nodes, np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
