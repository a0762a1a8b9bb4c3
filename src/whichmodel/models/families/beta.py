"""A share with log odds eta of its mean, and precision phi (Ferrari and Cribari-Neto 2004)."""

import numpy as np
from scipy.special import betainc, digamma, gammaln, logit

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Curvatures, Family, Parameter
from whichmodel.models.links.base import LOGIT
from whichmodel.numerics.special import logistic, trigamma


def shapes(eta: Floats, phi: Floats) -> tuple[Floats, Floats]:
    return np.maximum(phi * logistic(eta), 1e-150), np.maximum(phi * logistic(-eta), 1e-150)


class BetaFamily(Family):
    distribution = "beta"
    ratios = (("logit", "odds"),)
    location = Parameter("mean", LOGIT)
    extras = (Parameter("phi", prior=Normal(2, 3), range=(1e-6, 1e10), collapse=1),)
    support = "numbers above 0 and under 1"

    def supports(self, y: Floats) -> Bools:
        return (y > 0) & (y < 1)

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return logit(y)

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(logit(y.mean()) - offset.mean())

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        mean = logistic(eta)
        return (max(float((mean * (1 - mean)).sum() / max(((y - mean) ** 2).sum(), 1e-300)) - 1, 0.5),)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return logistic(eta)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        a, b = shapes(eta, rest[0])
        return gammaln(rest[0]) - gammaln(a) - gammaln(b) + (a - 1) * np.log(y) + (b - 1) * np.log1p(-y)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (phi,), (a, b) = rest, shapes(eta, rest[0])
        by_a, by_b = np.log(y) - digamma(a), np.log1p(-y) - digamma(b)
        return a * b / phi * (by_a - by_b), phi * digamma(phi) + a * by_a + b * by_b

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.information(eta, *rest) + np.tanh(eta / 2) * self.gradient(y, eta, *rest)[0]

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        (phi,), (a, b), (by_eta, by_phi) = rest, shapes(eta, rest[0]), self.gradient(y, eta, *rest)
        of_a, of_b, slope = trigamma(a), trigamma(b), a * b / phi
        return {
            (0, 0): slope**2 * (of_a + of_b) + np.tanh(eta / 2) * by_eta,
            (0, 1): slope * (a * of_a - b * of_b) - by_eta,
            (1, 1): a**2 * of_a + b**2 * of_b - phi**2 * trigamma(phi) - by_phi,
        }

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        a, b = shapes(eta, rest[0])
        return (a * b / rest[0]) ** 2 * (trigamma(a) + trigamma(b))

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return betainc(*shapes(eta, rest[0]), np.clip(y, 0, 1))

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.cdf(1 - y, -eta, *rest)

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        a, b = shapes(eta, rest[0])
        return logistic(eta) * betainc(a + 1, b, np.clip(y, 0, 1))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return rng.beta(*shapes(eta, rest[0])).clip(1e-300, 1 - 2e-16)  # Rounding must not reach 0 or 1.
