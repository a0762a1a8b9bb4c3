"""Normal errors with standard deviation sigma."""

from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr, ndtr

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import SIGMA, Curvatures, Family


class NormalFamily(Family):
    distribution = "normal"
    exponential = free_scale = True
    extras = (SIGMA,)
    other_links: ClassVar[tuple[str, ...]] = ("log", "inverse")
    gaussian = True

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return y

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (float(np.sqrt(np.mean((self.linearise(y) - eta) ** 2))),)

    def error_variance(self, *rest: Floats) -> Floats:
        return rest[0] ** 2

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

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        z = (self.linearise(y) - eta) / rest[0]
        return {(0, 0): np.ones_like(z) / rest[0] ** 2, (0, 1): 2 * z / rest[0], (1, 1): 2 * z**2}

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return self.curvature(eta, eta, *rest)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return ndtr((self.linearise(y) - eta) / rest[0])

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return ndtr((eta - self.linearise(y)) / rest[0])

    def log_tail(self, y: Floats, upper: bool, eta: Floats, *rest: Floats) -> Floats:
        return log_ndtr((self.linearise(y) - eta) / (-rest[0] if upper else rest[0]))

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        z = (y - eta) / rest[0]
        return eta * ndtr(z) - rest[0] * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return eta + rest[0] * rng.standard_normal(eta.shape)
