"""What accelerated failure time models share: log y is eta plus a standard error, over the shape."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Normal
from whichmodel.models.families.base import Curvatures, Family, Parameter
from whichmodel.models.links.base import LOG


class Lifetimes(Family):
    """Subclasses give the distribution of that error, z."""

    location = Parameter("scale", LOG)
    extras = (Parameter("shape", prior=Normal(0.5, 3), range=(1e-6, 1e10), collapse=1, effect=0.35),)
    support = "numbers above 0"
    location_scale = True
    variance_of_z: ClassVar[float]
    information_of_z: ClassVar[float]

    @abstractmethod
    def of_z(self, z: Floats) -> Floats:
        """The log density."""

    @abstractmethod
    def slope_and_curvature(self, z: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def log_tail_of_z(self, z: Floats, upper: bool) -> Floats: ...

    def supports(self, y: Floats) -> Bools:
        return y > 0

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.log(np.maximum(y, np.finfo(float).tiny))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        """No row may start so far out that its density underflows."""
        errors = np.log(y) - eta
        return (1 / max(float(np.sqrt(np.mean(errors**2) / self.variance_of_z)), errors.max() / 5, 1e-12),)

    def error_variance(self, *rest: Floats) -> Floats:
        return self.variance_of_z / rest[0] ** 2

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return self.of_z(self._z(y, eta, *rest)) + (np.log(rest[0]) - np.log(y))

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        slope = self.slope_and_curvature(z := self._z(y, eta, *rest))[0]
        return -rest[0] * slope, 1 + z * slope

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return rest[0] ** 2 * self.slope_and_curvature(self._z(y, eta, *rest))[1]

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        slope, curvature = self.slope_and_curvature(z := self._z(y, eta, *rest))
        across = slope - z * curvature
        return {(0, 0): rest[0] ** 2 * curvature, (0, 1): rest[0] * across, (1, 1): -z * across}

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return self.information_of_z * rest[0] ** 2 * np.ones_like(eta)

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(y > 0, np.exp(self.log_tail(y, False, eta, *rest)), 0.0)

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return np.where(y > 0, np.exp(self.log_tail(y, True, eta, *rest)), 1.0)

    def log_tail(self, y: Floats, upper: bool, eta: Floats, *rest: Floats) -> Floats:
        with np.errstate(over="ignore", divide="ignore"):
            return self.log_tail_of_z(self._z(y, eta, *rest), upper)

    def _z(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return rest[0] * (self.linearise(y) - eta)
