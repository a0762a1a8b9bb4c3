"""What every family provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Distribution
from whichmodel.models.links.base import IDENTITY, LOG, LOGIT, Link
from whichmodel.models.links.crossed import Crossed

Curvatures = dict[tuple[int, int], Floats]


@dataclass(frozen=True)
class Parameter:
    """`prior` is the default on the link's scale, or None for a flat one over the `range`.

    Past its range a family equals its limit to within rounding. That of a `spread` is in units of sd(y).
    `collapse` is the end of the range, 0 or 1, at which the response would have no spread left.
    `effect` is a middling change in it for one sd of a predictor, and 0 if it can have no predictor.
    """

    name: str
    link: Link = LOG
    prior: Distribution | None = None
    range: tuple[float, float] = (-np.inf, np.inf)
    spread: bool = False
    collapse: int | None = None
    effect: float = 0.7


SIGMA = Parameter("sigma", range=(1e-9, 1e9), spread=True, collapse=0, effect=0.35)


class Family(ABC):
    """A distribution of the response `y` given `eta`, its location on the natural scale of its link.

    `rest` holds any further `locations`, then the values of the `extras`, then the number of trials where
    the family has one. All arguments broadcast. It takes any link of its location's domain, and those that
    `other_links` names.
    """

    distribution: ClassVar[str]
    location: Parameter = Parameter("mean", IDENTITY)
    locations = 1
    extras: tuple[Parameter, ...] = ()
    other_links: ClassVar[tuple[str, ...]] = ()
    support: str = "any number"
    discrete: bool = False
    spike: bool = False  # Whether 0 has a probability, beside the density of other values.
    has_trials: ClassVar[bool] = False
    # `linearise(y)` is normal around eta, so least squares is exact.
    gaussian: bool = False
    # Whether its shape stays the same as its spread shrinks. Others then become normal.
    location_scale: ClassVar[bool] = False
    # Whether the likelihood has one peak in the coefficients. Heavy tails can give it more.
    one_peak: ClassVar[bool] = True
    # Whether it is an exponential family given its extras, with Fisher's own `information`.
    exponential: ClassVar[bool] = False
    # Whether its one extra only scales the variance, so that residuals estimate it and tests are by F.
    free_scale: ClassVar[bool] = False
    # Links, each with what exp() of a coefficient is then a ratio of.
    ratios: tuple[tuple[str, str], ...] = (("log", "mean"),)
    # The families that it becomes when the extras that they lack reach an end of their range.
    limits: ClassVar[tuple[str, ...]] = ()

    def __init__(self, link: Link | None = None) -> None:
        self.link = link or self.location.link
        usual = self.link.name == self.location.link.name
        self.name = self.distribution if usual else f"{self.distribution}({self.link.name})"
        if self.link.domain != self.location.link.domain:
            self.link, self.gaussian = Crossed(self.link, self.location.link), False

    def takes(self, link: Link) -> bool:
        return link.domain == self.location.link.domain or link.name in self.other_links

    def supports(self, y: Floats) -> Bools:
        return np.isfinite(y)

    @abstractmethod
    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        """The eta that each response suggests on its own."""

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        """The intercept-only fit."""
        return float(np.mean(self.linearise(y, *trials) - offset))

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        """Rough values of the extras."""
        return ()

    def range_of(self, extra: Parameter, y: Floats) -> tuple[float, float]:
        return extra.range

    def error_variance(self, *rest: Floats) -> Floats | None:
        """Of `linearise(y)` around eta, where that is the same for every eta."""
        return None

    @abstractmethod
    def mean(self, eta: Floats, *rest: Floats) -> Floats: ...

    @abstractmethod
    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        """Of the log density: by each location, then by each extra on the scale of its link."""

    @abstractmethod
    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """Minus the second derivative of the log density by eta."""

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures | None:
        """The same by each ascending pair of parameters. None leaves it to differences of the gradient."""
        return None

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        """About the mean of `curvature` over the responses, and above 0."""
        return self.curvature(self.mean(eta, *rest), eta, *rest)

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats: ...

    def survival(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """1 − cdf. Continuous families keep it precise far in the upper tail."""
        return 1 - self.cdf(y, eta, *rest)

    def log_tail(self, y: Floats, upper: bool, eta: Floats, *rest: Floats) -> Floats:
        """The log of `survival`, or of `cdf`."""
        return np.log((self.survival if upper else self.cdf)(y, eta, *rest))

    def partial_mean(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        """The part of the mean that comes from responses up to a finite y, for a continuous family."""
        raise NotImplementedError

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
    other_links: ClassVar[tuple[str, ...]] = ("identity",)
    ratios = (("log", "rate"),)

    def supports(self, y: Floats) -> Bools:
        return (y >= 0) & (y == np.floor(y))

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.log(y + 0.5)

    def simulate_positive(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        """Given that the count is not 0, for a family that has a hurdle form."""
        raise NotImplementedError

    @staticmethod
    def time_left(rng: np.random.Generator, rate: Floats) -> Floats:
        """The share of a period that follows the first arrival, given that there is one."""
        rate = np.maximum(rate, 1e-300)
        return np.maximum(1 + np.log1p(rng.random(rate.shape) * np.expm1(-rate)) / rate, 0)

    @staticmethod
    def draw_counts(rng: np.random.Generator, rate: Floats) -> Floats:
        # NumPy refuses rates near 2**63, where the noise is negligible.
        return np.where(rate < 1e18, rng.poisson(np.minimum(rate, 1e18)), rate)


class Successes(Family):
    location = Parameter("probability", LOGIT)
    discrete = True
    other_links: ClassVar[tuple[str, ...]] = ("log", "identity")
    ratios = (("logit", "odds"), ("log", "risk"), ("cloglog", "hazard"))

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return LOGIT.forward((y + 0.5) / (trials[0] + 1 if trials else 2))

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(self.linearise(y.sum(), trials[0].sum() if trials else np.array(len(y))) - offset.mean())
