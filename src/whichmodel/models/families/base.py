"""What every family provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Distribution
from whichmodel.models.links.base import IDENTITY, LOG, LOGIT, Link


@dataclass(frozen=True)
class Parameter:
    """`prior` is the default on the link's scale, or None for a flat one over the `range`.

    Past its range a family equals its limit to within rounding. That of a `spread` is in units of sd(y).
    `collapse` is the end of the range, 0 or 1, at which the response would have no spread left.
    """

    name: str
    link: Link = LOG
    prior: Distribution | None = None
    range: tuple[float, float] = (-np.inf, np.inf)
    spread: bool = False
    collapse: int | None = None


SIGMA = Parameter("sigma", range=(1e-9, 1e9), spread=True, collapse=0)


class Family(ABC):
    """A distribution of the response `y` given `eta`, its location on the natural scale of its link.

    `rest` holds the values of the `extras`, then the number of trials where the family has one. All
    arguments broadcast.
    """

    distribution: ClassVar[str]
    location: ClassVar[Parameter] = Parameter("mean", IDENTITY)
    extras: ClassVar[tuple[Parameter, ...]] = ()
    support: ClassVar[str] = "any number"
    discrete: ClassVar[bool] = False
    has_trials: ClassVar[bool] = False
    # `linearise(y)` is normal around eta, so least squares is exact.
    gaussian: ClassVar[bool] = False
    # In eta. Then the coefficients have one peak.
    log_concave: ClassVar[bool] = True

    def __init__(self, link: Link | None = None) -> None:
        self.link = link or self.location.link
        usual = self.link.name == self.location.link.name
        self.name = self.distribution if usual else f"{self.distribution}({self.link.name})"

    def supports(self, y: Floats) -> Bools:
        return np.isfinite(y)

    @abstractmethod
    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        """The linear predictor that each response suggests on its own."""

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        """The intercept-only fit."""
        return float(np.mean(self.linearise(y, *trials) - offset))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        """Rough values of the extras."""
        return ()

    def range_of(self, extra: Parameter, y: Floats) -> tuple[float, float]:
        return extra.range

    def error_variance(self, *rest: Floats) -> Floats:
        """Of `linearise(y)` around eta, for a family whose location may be any number."""
        return rest[0] ** 2

    @abstractmethod
    def mean(self, eta: Floats, *rest: Floats) -> Floats: ...

    @abstractmethod
    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        """Of the log density: by eta, then by each extra on the scale of its link."""

    @abstractmethod
    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """Minus the second derivative of the log density by eta."""

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats: ...

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """1 − cdf. Continuous families keep it precise far in the upper tail."""
        return 1 - self.cdf(y, eta, *rest)

    @abstractmethod
    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        """One response for each element of eta."""


class PositiveMean(Family):
    location = Parameter("mean", LOG)

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        top = offset.max()
        return float(np.log((y.sum() or 0.5) / np.exp(offset - top).sum()) - top)

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return np.exp(eta)


class Counts(PositiveMean):
    support = "whole numbers from 0"
    discrete = True

    def supports(self, y: Floats) -> Bools:
        return (y >= 0) & (y == np.floor(y))

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.log(y + 0.5)

    @staticmethod
    def draw_counts(rng: np.random.Generator, rate: Floats) -> Floats:
        # NumPy refuses rates near 2**63, where the noise is negligible.
        return np.where(rate < 1e18, rng.poisson(np.minimum(rate, 1e18)), rate)


class Successes(Family):
    location = Parameter("probability", LOGIT)
    discrete = True

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return self.link.forward((y + 0.5) / (trials[0] + 1 if trials else 2))

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(self.linearise(y.sum(), trials[0].sum() if trials else np.array(len(y))) - offset.mean())


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def logistic(x: Floats) -> Floats:
    """Several times faster than SciPy's `expit`."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))
