"""Counts that are a structural zero with the chance zi, and else may still be 0 (Lambert 1992)."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import Curvatures
from whichmodel.models.families.negbinomial import NegativeBinomialFamily
from whichmodel.models.families.poisson import PoissonFamily
from whichmodel.models.families.zeros import ExtraZeros

_ZERO = np.zeros(())


class ZeroInflated(ExtraZeros):
    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return self.plain.linearise(y)

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return self.plain.centre(y, offset) - float(np.log1p(-self.start(y, offset)[-1]))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return *self.plain.start(y, eta), ((y == 0).sum() + 0.5) / (len(y) + 1) / 2

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return (1 - rest[-1]) * self.plain.mean(eta, *rest[:-1])

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        *own, zi = rest
        counted = self.plain.log_density(y, eta, *own) + np.log1p(-zi)
        return np.where(y == 0, np.log(zi + np.exp(counted)), counted)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        *own, zi = rest
        structural = self._structural(y, eta, *rest)
        return *((1 - structural) * each for each in self.plain.gradient(y, eta, *own)), structural - zi

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        structural, slope = self._structural(y, eta, *rest), self.plain.gradient(_ZERO, eta, *rest[:-1])[0]
        return (1 - structural) * (self.plain.curvature(y, eta, *rest[:-1]) - structural * slope**2)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        (*own, zi), structural = rest, self._structural(y, eta, *rest)
        doubt, slopes = structural * (1 - structural), self.plain.gradient(_ZERO, eta, *own)
        plain = self.plain_curvatures(y, eta, *own)
        found = {
            (i, j): (1 - structural) * each - doubt * slopes[i] * slopes[j] for (i, j), each in plain.items()
        }
        found |= {(i, len(rest)): doubt * slope for i, slope in enumerate(slopes)}
        return found | {(len(rest), len(rest)): zi * (1 - zi) - doubt}

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        *own, zi = rest
        return zi * (y >= 0) + (1 - zi) * self.plain.cdf(y, eta, *own)

    def _structural(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """The chance that a row is a structural zero, given its count."""
        *own, zi = rest
        return (y == 0) * zi / (zi + (1 - zi) * np.exp(self.plain.log_density(_ZERO, eta, *own)) + 1e-300)


class ZeroInflatedPoisson(ZeroInflated):
    distribution = "zi_poisson"
    limits = ("poisson",)
    plain = PoissonFamily()


class ZeroInflatedNegativeBinomial(ZeroInflated):
    distribution = "zi_negbinomial"
    limits = ("poisson", "negbinomial", "zi_poisson")
    plain = NegativeBinomialFamily()
