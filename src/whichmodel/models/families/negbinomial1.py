"""Counts with mean exp(eta) and variance mean × (1 + phi), as in glmmTMB's nbinom1."""

import numpy as np
from scipy.special import betainc

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Counts, Curvatures, Parameter
from whichmodel.numerics.special import log_factorial, log_rising, rising_bend, rising_slope


class LinearNegativeBinomialFamily(Counts):
    distribution = "negbinomial1"
    limits = ("poisson",)
    extras = (Parameter("phi", prior=Normal(0, 3), range=(1e-7, 1e12)),)

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (max(float(((y - np.exp(eta)) ** 2).sum() / (y.sum() or 1)) - 1, 0.1),)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi,) = rest
        size = np.exp(eta) / phi
        return log_rising(size, y) - size * np.log1p(phi) - y * np.log1p(1 / phi) - log_factorial(y)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (phi,), mean = rest, np.exp(eta)
        by_eta = rising_slope(size := mean / phi, y) - size * np.log1p(phi)
        return by_eta, (y - mean) / (1 + phi) - by_eta

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return -rising_bend(np.exp(eta) / rest[0], y) - self.gradient(y, eta, *rest)[0]

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        (phi,), mean, of_eta = rest, np.exp(eta), self.curvature(y, eta, *rest)
        across = mean / (1 + phi) - of_eta
        return {(0, 0): of_eta, (0, 1): across, (1, 1): (y - mean) * phi / (1 + phi) ** 2 - across}

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta) / (1 + rest[0])

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi,) = rest
        return np.where(y < 0, 0.0, betainc(np.exp(eta) / phi, np.floor(np.maximum(y, 0)) + 1, 1 / (1 + phi)))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return self.draw_counts(rng, rng.gamma(np.exp(eta) / rest[0], rest[0]))
