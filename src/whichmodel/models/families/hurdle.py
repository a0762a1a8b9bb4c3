"""A response that is 0 with the chance zi, and else above 0 (Cragg 1971; Mullahy 1986)."""

from typing import ClassVar

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import Counts, Curvatures
from whichmodel.models.families.gamma import GammaFamily
from whichmodel.models.families.lognormal import LogNormalFamily
from whichmodel.models.families.negbinomial import NegativeBinomialFamily
from whichmodel.models.families.poisson import PoissonFamily
from whichmodel.models.families.zeros import ExtraZeros

_ZERO = np.zeros(())


class Hurdle(ExtraZeros):
    """Of a plain family that is never 0."""

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        """A zero says nothing of eta, so it gets the others' mean."""
        own = self.plain.linearise(_above_zero(y))
        return np.where(y > 0, own, (own * (y > 0)).sum() / max(np.count_nonzero(y), 1))

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        rows = (y > 0) | ~y.any()
        return self.plain.centre(_above_zero(y)[rows], offset[rows])

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        rows = (y > 0) | ~y.any()
        return *self.plain.start(_above_zero(y)[rows], eta[rows]), ((y == 0).sum() + 0.5) / (len(y) + 1)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return (1 - rest[-1]) * self.plain.mean(eta, *rest[:-1])

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        *own, zi = rest
        return np.where(y > 0, self._log_density(_above_zero(y), eta, *own), 0) + np.log(np.abs((y > 0) - zi))

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        slopes = [np.where(y > 0, each, 0) for each in self._gradient(_above_zero(y), eta, *rest[:-1])]
        return *slopes, np.broadcast_to((y == 0) - rest[-1], slopes[0].shape)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(y > 0, self.plain.curvature(_above_zero(y), eta, *rest[:-1]), 0)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        *own, zi = rest
        plain = self.plain_curvatures(_above_zero(y), eta, *own)
        found = {pair: np.where(y > 0, each, 0) for pair, each in plain.items()}
        zeros = np.zeros_like(found[0, 0])
        return (
            found
            | {(i, len(rest)): zeros for i in range(len(rest))}
            | {(len(rest), len(rest)): zeros + zi * (1 - zi)}
        )

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        *own, zi = rest
        return zi * (y >= 0) + (1 - zi) * (y > 0) * self.plain.cdf(y, eta, *own)

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        *own, zi = rest
        return np.where(y < 0, 1.0, (1 - zi) * self.plain.survival(y, eta, *own))

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return (1 - rest[-1]) * self.plain.partial_mean(y, eta, *rest[:-1])

    def _log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.plain.log_density(y, eta, *rest)

    def _gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        return self.plain.gradient(y, eta, *rest)


class CountHurdle(Hurdle):
    """The plain family is cut off below 1."""

    plain: ClassVar[Counts]

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return super().mean(eta, *rest) * (1 + self._odds_of_zero(eta, *rest[:-1]))

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        own = rest[:-1]
        odds, slope = self._odds_of_zero(eta, *own), self.plain.gradient(_ZERO, eta, *own)[0]
        cut = odds * self.plain.curvature(_ZERO, eta, *own) - (odds * slope) * (slope + odds * slope)
        return np.where(y > 0, self.plain.curvature(y, eta, *own) + cut, 0)

    def plain_curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        odds, slopes = self._odds_of_zero(eta, *rest), self.plain.gradient(_ZERO, eta, *rest)
        whole, at_zero = super().plain_curvatures(y, eta, *rest), super().plain_curvatures(_ZERO, eta, *rest)
        return {
            (i, j): each + odds * at_zero[i, j] - (odds * slopes[i]) * (slopes[j] + odds * slopes[j])
            for (i, j), each in whole.items()
        }

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return 1 - self.survival(y, eta, *rest)

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        above = super().survival(y, eta, *rest) * (1 + self._odds_of_zero(eta, *rest[:-1]))
        return np.where(y < 1, 1 - rest[-1] * (y >= 0), above)

    def simulate_others(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return self.plain.simulate_positive(rng, eta, *rest)

    def _log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.plain.log_density(y, eta, *rest) + np.log1p(self._odds_of_zero(eta, *rest))

    def _gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        odds = self._odds_of_zero(eta, *rest)
        pairs = zip(self.plain.gradient(y, eta, *rest), self.plain.gradient(_ZERO, eta, *rest), strict=True)
        return tuple(own + odds * at_zero for own, at_zero in pairs)

    def _odds_of_zero(self, eta: Floats, *rest: Floats) -> Floats:
        with np.errstate(over="ignore", divide="ignore"):
            return 1 / np.expm1(-self.plain.log_density(_ZERO, eta, *rest))


def _above_zero(y: Floats) -> Floats:
    """With a harmless value in the rows that are then masked."""
    return y + (y == 0)


class HurdlePoisson(CountHurdle):
    distribution = "hurdle_poisson"
    plain = PoissonFamily()


class HurdleNegativeBinomial(CountHurdle):
    distribution = "hurdle_negbinomial"
    limits = ("hurdle_poisson",)
    plain = NegativeBinomialFamily()


class HurdleGamma(Hurdle):
    distribution = "hurdle_gamma"
    plain = GammaFamily()


class HurdleLogNormal(Hurdle):
    distribution = "hurdle_lognormal"
    plain = LogNormalFamily()
