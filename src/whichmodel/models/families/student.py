"""Student-t errors with scale sigma and nu degrees of freedom."""

import numpy as np
from scipy.special import betaln, digamma, stdtr

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import Gamma, OfLog
from whichmodel.models.families.base import SIGMA, Family, Parameter


class StudentFamily(Family):
    distribution = "student"
    limits = ("normal",)
    extras = (SIGMA, Parameter("nu", prior=OfLog(Gamma(2, 0.1)), range=(1e-6, 1e6)))
    other_links = ("log", "inverse")
    location_scale = True
    one_peak = False

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return y

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        distance = np.abs(y - eta)
        return float(1.3 * np.median(distance) or distance.mean()), 5.0

    def error_variance(self, *rest: Floats) -> Floats:
        """With nu of 2 or less it is infinite, and any share of the variance is 0."""
        sigma, nu = rest
        with np.errstate(over="ignore"):
            return sigma**2 * nu / np.maximum(nu - 2, 1e-300)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return eta

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        sigma, nu = rest
        width = sigma * np.sqrt(nu)
        z = (y - eta) / width
        return np.log1p(z * z) * (-(nu + 1) / 2) - (np.log(width) + betaln(nu / 2, 0.5))

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        sigma, nu = rest
        z = (y - eta) / sigma
        weight = (nu + 1) / (nu + z**2)
        by_sigma = weight * z**2 - 1
        by_nu = nu * (digamma((nu + 1) / 2) - digamma(nu / 2) - np.log1p(z**2 / nu)) + by_sigma
        return weight * z / sigma, by_sigma, by_nu / 2

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        sigma, nu = rest
        squared = ((y - eta) / sigma) ** 2
        return (nu + 1) * (nu - squared) / (sigma * (nu + squared)) ** 2

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return stdtr(rest[1], (y - eta) / rest[0])

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return stdtr(rest[1], (eta - y) / rest[0])

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        sigma, nu = rest
        tail = (nu * sigma**2 + (y - eta) ** 2) / (nu - 1) * np.exp(self.log_density(y, eta, *rest))
        return np.where(nu > 1, eta * self.cdf(y, eta, *rest) - tail, np.nan)

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return eta + rest[0] * rng.standard_t(rest[1], eta.shape)
