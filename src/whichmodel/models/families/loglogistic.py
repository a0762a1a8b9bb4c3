"""A time with median exp(eta), whose hazard can rise and then fall."""

import numpy as np
from scipy.special import betainc

from whichmodel.core.arrays import Floats
from whichmodel.models.families.lifetimes import Lifetimes
from whichmodel.numerics.special import softplus


class LogLogisticFamily(Lifetimes):
    distribution = "loglogistic"
    ratios = (("log", "median"),)
    variance_of_z, information_of_z = np.pi**2 / 3, 1 / 3

    def of_z(self, z: Floats) -> Floats:
        return z - 2 * softplus(z)

    def slope_and_curvature(self, z: Floats) -> tuple[Floats, Floats]:
        return (slope := -np.tanh(z / 2)), (1 - slope**2) / 2

    def log_tail_of_z(self, z: Floats, upper: bool) -> Floats:
        return -softplus(z if upper else -z)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        """It is infinite with a shape of 1 or less."""
        return np.exp(eta) * np.where(rest[0] > 1, 1 / np.sinc(1 / np.maximum(rest[0], 1)), np.inf)

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.mean(eta, *rest) * betainc(1 + 1 / rest[0], 1 - 1 / rest[0], self.cdf(y, eta, *rest))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta + rng.logistic(size=eta.shape) / rest[0])
