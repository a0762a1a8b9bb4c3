"""Counts with mean exp(eta) and variance mean + mean² / phi."""

import numpy as np
from scipy.special import betainc

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Counts, Curvatures, Parameter
from whichmodel.numerics.special import (
    log_factorial,
    log_rising,
    logistic,
    rising_bend,
    rising_slope,
    softplus,
)


class NegativeBinomialFamily(Counts):
    distribution = "negbinomial"
    exponential = True
    limits = ("poisson",)
    extras = (Parameter("phi", prior=Normal(1, 3), range=(1e-6, 1e7)),)

    def range_of(self, extra: Parameter, y: Floats) -> tuple[float, float]:
        """It nears the Poisson only when phi dwarfs the mean."""
        return extra.range[0], extra.range[1] * max(1, y.mean() / 1e4)

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (1 / max(float(np.var(self.linearise(y) - eta)), 1e-3),)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi,) = rest
        log_odds = eta - np.log(phi)
        ways = log_rising(phi, y) - log_factorial(y)
        return y * log_odds - (y + phi) * softplus(log_odds) + ways

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (phi,) = rest
        log_odds = eta - np.log(phi)
        by_eta = y - (y + phi) * logistic(log_odds)
        return by_eta, rising_slope(phi, y) - phi * softplus(log_odds) - by_eta

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        log_odds = eta - np.log(rest[0])
        return (y + rest[0]) * logistic(log_odds) * logistic(-log_odds)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        (phi,), (by_eta, by_phi) = rest, self.gradient(y, eta, *rest)
        share = logistic(eta - np.log(phi))
        across = -share * by_eta
        of_phi = -(by_phi + by_eta + rising_bend(phi, y) + phi * share) - across
        return {(0, 0): self.curvature(y, eta, *rest), (0, 1): across, (1, 1): of_phi}

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi,) = rest
        return np.where(y < 0, 0.0, betainc(phi, np.floor(np.maximum(y, 0)) + 1, logistic(np.log(phi) - eta)))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return self.draw_counts(rng, rng.gamma(rest[0], np.exp(eta) / rest[0]))

    def simulate_positive(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        """It is a Poisson number of clusters with logarithmic sizes: the first, and those that follow."""
        (phi,) = rest
        log_odds = eta - np.log(phi)
        left = self.time_left(rng, phi * softplus(log_odds))
        first = rng.logseries(np.minimum(logistic(log_odds), 1 - 1e-15))
        return first + self.draw_counts(rng, rng.gamma(phi * left, np.exp(log_odds)))
