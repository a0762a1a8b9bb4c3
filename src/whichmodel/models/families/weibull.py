"""A time whose hazard rises with a shape above 1, and falls with one below. Its scale is exp(eta)."""

import numpy as np
from scipy.special import gammainc, gammaln

from whichmodel.core.arrays import Floats
from whichmodel.models.families.lifetimes import Lifetimes


class WeibullFamily(Lifetimes):
    distribution = "weibull"
    ratios = (("log", "scale"),)
    variance_of_z, information_of_z = np.pi**2 / 6, 1.0

    def of_z(self, z: Floats) -> Floats:
        return z - np.exp(z)

    def slope_and_curvature(self, z: Floats) -> tuple[Floats, Floats]:
        return 1 - (hazard := np.exp(z)), hazard

    def log_tail_of_z(self, z: Floats, upper: bool) -> Floats:
        if upper:
            return -np.exp(z)
        return np.where(z < -40, z, np.log(-np.expm1(-np.exp(z))))  # Further out, exp(z) would underflow.

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta + gammaln(1 + 1 / rest[0]))

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.mean(eta, *rest) * gammainc(1 + 1 / rest[0], -self.log_tail(y, True, eta, *rest))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta + np.log(rng.standard_exponential(eta.shape)) / rest[0])
