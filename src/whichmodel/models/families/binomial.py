"""Successes in a known number of trials, with log odds eta."""

import numpy as np
from scipy.special import bdtr, gammaln

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.families.base import Successes
from whichmodel.numerics.special import logistic, softplus


def log_orderings(y: Floats, trials: Floats) -> Floats:
    return gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)


class BinomialFamily(Successes):
    distribution = "binomial"
    exponential = True
    support = "whole numbers from 0"
    has_trials = True

    def supports(self, y: Floats) -> Bools:
        return (y >= 0) & (y == np.floor(y))

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return rest[0] * logistic(eta)

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        (trials,) = rest
        return y * eta - trials * softplus(eta) + log_orderings(y, trials)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        return (y * logistic(-eta) - (rest[0] - y) * logistic(eta),)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        rarer = logistic(-np.abs(eta))
        return rest[0] * rarer * (1 - rarer)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(
            y < 0, 0.0, bdtr(np.clip(np.floor(y), 0, rest[0]), rest[0].astype(int), logistic(eta))
        )

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return np.asarray(rng.binomial(rest[0].astype(int), logistic(eta)), float)
