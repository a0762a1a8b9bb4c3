"""Rows whose linear predictors are normal, with a variance that may dwarf the family's own spread."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.group_integrals import with_noise
from whichmodel.models.observations import Observations
from whichmodel.numerics.quadrature import normal_nodes

# A distribution function is a steep step where the linear predictor's variance is past the family's own.
_EVEN_NODES = np.linspace(-4.5, 4.5, 91)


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
        steep = self.variance * np.maximum(self.observations.information(self.centre, *self.extras), 1) > 1
        even, found = np.exp(-(_EVEN_NODES**2) / 2), np.empty(len(values))
        for own, (nodes, weights) in (~steep, normal_nodes(7)), (steep, (_EVEN_NODES, even / even.sum())):
            if len(rows := np.flatnonzero(own)):
                eta = self.centre[rows] + nodes[:, None] * np.sqrt(self.variance[rows])
                extras = (extra[rows] for extra in self.extras)
                found[rows] = weights @ self.observations.take(rows).cdf(values[rows], eta, *extras)
        return found
