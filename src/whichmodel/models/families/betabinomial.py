"""Successes whose probability varies from row to row, as a beta with log odds eta and precision phi."""

import numpy as np
from scipy.special import betainc

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Parameter, Successes
from whichmodel.models.families.beta import shapes
from whichmodel.models.families.binomial import log_orderings
from whichmodel.numerics.special import log_rising, logistic, rising_bend, rising_slope

# This far from both 0 and the trials, a beta with the same variance has the same CDF to about 1e-3.
_MOST_TERMS = 200


class BetaBinomialFamily(Successes):
    distribution = "betabinomial"
    limits = ("binomial",)
    extras = (Parameter("phi", prior=Normal(2, 3), range=(1e-6, 1e9)),)
    other_links = ()
    support = "whole numbers from 0"
    has_trials = True

    def supports(self, y: Floats) -> Bools:
        return (y >= 0) & (y == np.floor(y))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return (10.0,)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return rest[1] * logistic(eta)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi, trials), (a, b) = rest, shapes(eta, rest[0])
        return (
            log_rising(a, y)
            + log_rising(b, trials - y)
            + (log_orderings(y, trials) - log_rising(phi, trials))
        )

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        (phi, trials), (a, b) = rest, shapes(eta, rest[0])
        by_a, by_b = rising_slope(a, y), rising_slope(b, trials - y)
        return (b * by_a - a * by_b) / phi, by_a + by_b - rising_slope(phi, trials)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (phi, trials), (a, b) = rest, shapes(eta, rest[0])
        bends = b**2 * rising_bend(a, y) + a**2 * rising_bend(b, trials - y)
        return np.tanh(eta / 2) * self.gradient(y, eta, *rest)[0] - bends / phi**2

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        phi, trials = rest
        return logistic(eta) * logistic(-eta) * trials * (1 + phi) / np.maximum(trials + phi, 1e-300)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """The probabilities are summed from the nearer end."""
        (phi, trials), (a, b), y = rest, shapes(eta, rest[0]), np.floor(y)
        from_top = y >= trials / 2
        terms, near, far = (
            np.where(from_top, trials - y, y + 1),
            np.where(from_top, b, a),
            np.where(from_top, a, b),
        )
        log_term, total = log_rising(far, trials) - log_rising(phi, trials), np.zeros(near.shape)
        with np.errstate(all="ignore"):
            for k in range(int(min(terms.max(initial=0), _MOST_TERMS))):
                total += np.where(k < terms, np.exp(log_term), 0)
                log_term = log_term + np.log((trials - k) * (near + k) / ((k + 1) * (far + trials - k - 1)))
            if (terms > _MOST_TERMS).any():
                share = (trials - 1) / (trials + phi)
                smooth = betainc(near * share, far * share, (terms - 0.5) / trials)
                total = np.where(terms > _MOST_TERMS, smooth, total)
        return np.where(from_top, 1 - total, total)

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return np.asarray(rng.binomial(rest[1].astype(int), rng.beta(*shapes(eta, rest[0]))), float)
