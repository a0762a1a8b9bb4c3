"""A positive response with mean exp(eta) and variance mean² / shape."""

import numpy as np
from scipy.special import digamma, gammainc, gammaincc, gammaln

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Curvatures, Parameter, PositiveMean
from whichmodel.numerics.special import trigamma

_LEAST_LOG = -700.0  # Under this, a probability loses its digits.


class GammaFamily(PositiveMean):
    distribution = "gamma"
    exponential = free_scale = True
    support = "numbers above 0"
    other_links = ("identity", "inverse")
    extras = (Parameter("shape", prior=Normal(1, 3), range=(1e-6, 1e12), collapse=1),)

    def supports(self, y: Floats) -> Bools:
        return y > 0

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.log(y)

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(np.log(np.mean(y * np.exp(-offset))))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (1 / max(float(np.var(np.log(y) - eta)), 1e-12),)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (shape,) = rest
        log_ratio = np.log(y) - eta
        constant = shape * (np.log(shape) - 1) - gammaln(shape)
        return shape * (log_ratio - np.expm1(log_ratio)) + constant - np.log(y)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (shape,) = rest
        log_ratio = np.log(y) - eta
        excess = np.expm1(log_ratio)
        return shape * excess, shape * (log_ratio - excess + np.log(shape) - digamma(shape))

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return rest[0] * y * np.exp(-eta)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        (shape,), (by_eta, by_shape) = rest, self.gradient(y, eta, *rest)
        return {
            (0, 0): by_eta + shape,
            (0, 1): -by_eta,
            (1, 1): shape * (shape * trigamma(shape) - 1) - by_shape,
        }

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return rest[0] * np.ones_like(eta)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return gammainc(rest[0], rest[0] * np.maximum(y, 0) * np.exp(-eta))

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return gammaincc(rest[0], rest[0] * np.maximum(y, 0) * np.exp(-eta))

    def log_tail(self, y: Floats, upper: bool, eta: Floats, *rest: Floats) -> Floats:
        """Where the tail underflows, its series is about geometric."""
        with np.errstate(all="ignore"):
            if ((found := super().log_tail(y, upper, eta, *rest)) > _LEAST_LOG).all():
                return found
            (shape,), x = rest, rest[0] * np.maximum(y, 0) * np.exp(-eta)
            gap = x + 1 - shape if upper else shape * (1 - x / (shape + 1))
            return np.where(found > _LEAST_LOG, found, shape * np.log(x) - x - gammaln(shape) - np.log(gap))

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta) * gammainc(rest[0] + 1, rest[0] * np.maximum(y, 0) * np.exp(-eta))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return rng.gamma(rest[0], np.exp(eta) / rest[0])
