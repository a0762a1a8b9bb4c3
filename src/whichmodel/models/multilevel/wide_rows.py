"""Rows whose linear predictors are normal, with a variance that may dwarf the family's own spread."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.conditional import Sites, in_rows
from whichmodel.models.multilevel.group_integrals import log_densities, with_noise
from whichmodel.models.observations import Observations
from whichmodel.numerics.quadrature import normal_nodes

# A distribution function is a step, steeper the further a linear predictor's variance is past the family's
# own. Up to each such ratio, so many even nodes are right to about 1e-3.
_STEEPEST, _COUNTS, _REACH = (1.0, 12.0), (9, 21, 91), 4.2


def unlevered(leverage: Floats) -> Floats:
    return np.maximum(1 - leverage, 1e-12)


@dataclass(frozen=True, eq=False)
class WideRows(Predictive):
    """The arrays are fits × rows, or else for one fit. Training rows may have their `sites`."""

    observations: Observations
    centre: Floats
    variance: Floats
    extras: list[Floats]
    sites: Sites | None = None

    def take(self, rows: Rows) -> "WideRows":
        own = self.centre[:, rows], self.variance[:, rows], in_rows(self.extras, rows)
        return WideRows(self.observations.take(rows), *own, self.sites and self.sites.take(rows))

    def left_out(self) -> "WideRows":
        """Each row given the others."""
        assert self.sites is not None
        variance = self.variance / unlevered(self.sites.weight * self.variance)
        return replace(
            self, centre=self.centre - variance * self.sites.slope_at(self.centre), variance=variance
        )

    def log_densities(self) -> Floats:
        return log_densities(self.observations, self.centre, self.variance, self.extras)

    def mixed(self, weights: Floats) -> "WideRows":
        """One normal for each row, with the moments of its mixture over the fits."""
        mean = (weights * self.centre).sum(0)
        variance = (weights * (self.variance + (self.centre - mean) ** 2)).sum(0)
        return WideRows(self.observations, mean, variance, [(weights * each).sum(0) for each in self.extras])

    def predictors(self, fits: Ints, rng: np.random.Generator) -> list[Floats]:
        """A draw from each of these fits."""
        return [
            rng.normal(self.centre[fits], np.sqrt(self.variance)[fits]),
            *(each[fits] for each in self.extras),
        ]

    def mean(self) -> Floats:
        if self.observations.family.gaussian:
            return self.observations.mean(self.centre, with_noise(self.variance, self.extras))
        return self._averaged(self.observations.mean)

    def chances(self) -> Floats:
        return np.moveaxis(self._averaged(self.observations.chances), 0, -1)

    def _averaged(self, function: Callable[..., Floats]) -> Floats:
        sd, largest = np.sqrt(self.variance), self.variance.max()
        nodes = zip(*normal_nodes(1 if not largest else 5 if largest < 0.3 else 21), strict=True)
        return sum(
            (weight * function(self.centre + z * sd, *self.extras) for z, weight in nodes), np.zeros(())
        )

    def cdf(self, values: Floats) -> Floats:
        if self.observations.family.gaussian:
            return self.observations.cdf(values, self.centre, with_noise(self.variance, self.extras))
        least = 0 if self.observations.family.link.has_units else 1
        steepness = self.variance * np.maximum(
            self.observations.information(self.centre, *self.extras), least
        )
        tiers, found = np.searchsorted(_STEEPEST, steepness), np.empty(len(values))
        for tier in np.unique(tiers):
            rows, nodes = np.flatnonzero(tiers == tier), np.linspace(-_REACH, _REACH, _COUNTS[tier])
            eta = self.centre[rows] + nodes[:, None] * np.sqrt(self.variance[rows])
            by_node = self.observations.take(rows).cdf(
                values[rows], eta, *(extra[rows] for extra in self.extras)
            )
            found[rows] = np.average(by_node, axis=0, weights=np.exp(-(nodes**2) / 2))
        return found
