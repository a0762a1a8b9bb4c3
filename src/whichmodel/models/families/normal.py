"""Normal errors with standard deviation sigma."""

import numpy as np
from scipy.special import ndtr

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import SIGMA, Family


class NormalFamily(Family):
    distribution = "normal"
    extras = (SIGMA,)
    gaussian = True

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return y

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (float(np.sqrt(np.mean((self.linearise(y) - eta) ** 2))),)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return eta

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (sigma,) = rest
        z = (self.linearise(y) - eta) * (np.sqrt(0.5) / sigma)
        z *= z
        return -np.log(np.sqrt(2 * np.pi) * sigma) - z

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (sigma,) = rest
        z = (self.linearise(y) - eta) / sigma
        return z / sigma, z**2 - 1

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.ones_like(eta) / rest[0] ** 2

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return ndtr((self.linearise(y) - eta) / rest[0])

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return ndtr((eta - self.linearise(y)) / rest[0])

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return eta + rest[0] * rng.standard_normal(eta.shape)
