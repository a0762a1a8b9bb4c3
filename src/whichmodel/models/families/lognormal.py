"""A positive response whose logarithm is normal."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.families.normal import NormalFamily


class LogNormalFamily(NormalFamily):
    distribution = "lognormal"
    ratios = (("identity", "median"),)
    support = "numbers above 0"
    other_links = ()

    def supports(self, y: Floats) -> Bools:
        return y > 0

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.log(np.maximum(y, np.finfo(float).tiny))

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta + rest[0] ** 2 / 2)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return super().log_density(y, eta, *rest) - self.linearise(y)

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.mean(eta, *rest) * self.cdf(y, eta + rest[0] ** 2, *rest)

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(super().simulate(rng, eta, *rest))
