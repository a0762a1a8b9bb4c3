"""Rows whose linear predictors are normal, with a variance that may dwarf the family's own spread."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.group_integrals import with_noise
from whichmodel.models.observations import Observations
from whichmodel.numerics.quadrature import normal_nodes

# A distribution function is a step, steeper the further a linear predictor's variance is past the family's
# own. Up to each such ratio, so many even nodes are right to about 1e-3.
_STEEPEST, _COUNTS, _REACH = (1.0, 12.0), (9, 21, 91), 4.2


@dataclass(frozen=True, eq=False)
class WideRows(Predictive):
    """The arrays broadcast against the rows."""

    observations: Observations
    centre: Floats
    variance: Floats
    extras: list[Floats]

    def mean(self) -> Floats:
        if self.observations.family.gaussian:
            return self.observations.mean(self.centre, with_noise(self.variance, self.extras))
        sd = np.sqrt(self.variance)
        nodes = zip(*normal_nodes(5 if self.variance.max() < 0.3 else 21), strict=True)
        means = (weight * self.observations.mean(self.centre + z * sd, *self.extras) for z, weight in nodes)
        return sum(means, np.zeros(()))

    def cdf(self, values: Floats) -> Floats:
        if self.observations.family.gaussian:
            return self.observations.cdf(values, self.centre, with_noise(self.variance, self.extras))
        steepness = self.variance * np.maximum(self.observations.information(self.centre, *self.extras), 1)
        tiers, found = np.searchsorted(_STEEPEST, steepness), np.empty(len(values))
        for tier in np.unique(tiers):
            rows, nodes = np.flatnonzero(tiers == tier), np.linspace(-_REACH, _REACH, _COUNTS[tier])
            eta = self.centre[rows] + nodes[:, None] * np.sqrt(self.variance[rows])
            by_node = self.observations.take(rows).cdf(
                values[rows], eta, *(extra[rows] for extra in self.extras)
            )
            found[rows] = np.average(by_node, axis=0, weights=np.exp(-(nodes**2) / 2))
        return found
