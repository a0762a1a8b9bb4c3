"""A yes or no response, with log odds eta."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.families.base import Successes
from whichmodel.numerics.special import logistic, softplus


class BernoulliFamily(Successes):
    distribution = "bernoulli"
    exponential = True
    support = "two values, such as 0 and 1"

    def supports(self, y: Floats) -> Bools:
        return (y == 0) | (y == 1)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return logistic(eta)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return -softplus((1 - 2 * y) * eta)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        sign = 2 * y - 1
        return (sign * logistic(-sign * eta),)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        rarer = logistic(-np.abs(eta))
        return rarer * (1 - rarer)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(y < 0, 0.0, np.where(y < 1, logistic(-eta), 1.0))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return (rng.random(eta.shape) < logistic(eta)).astype(float)
