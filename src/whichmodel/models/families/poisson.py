"""Counts whose mean and variance are exp(eta)."""

import numpy as np
from scipy.special import pdtr

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import Counts, Curvatures
from whichmodel.numerics.special import log_factorial


class PoissonFamily(Counts):
    distribution = "poisson"
    exponential = True

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return y * eta - np.exp(eta) - log_factorial(y)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        return (y - np.exp(eta),)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        return {(0, 0): np.exp(eta)}

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(y < 0, 0.0, pdtr(np.maximum(y, 0), np.exp(eta)))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return self.draw_counts(rng, np.exp(eta))

    def simulate_positive(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return 1 + self.draw_counts(rng, (rate := np.exp(eta)) * self.time_left(rng, rate))
