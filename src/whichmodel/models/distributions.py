"""The distributions that priors are written in."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import betaln, expit, log_expit, ndtr, stdtr

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion

HALF_LOG_2PI = math.log(2 * math.pi) / 2


class Distribution(ABC):
    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, x: Floats) -> Floats:
        """The derivative of the log density."""

    @abstractmethod
    def widened(self, factor: float) -> "Distribution": ...

    def above_zero(self) -> float:
        return 1.0

    def smoothed(self) -> "Distribution":
        """A stand-in without corners, for finding a mode."""
        return self


class LocationScale(Distribution):
    """A scale mixture of normals."""

    mean: float
    scale: float

    def widened(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)  # type: ignore[type-var]

    def draw_variance(self, z: Floats, rng: np.random.Generator) -> Floats:
        """The mixing variance, given z = (x − mean) / scale."""
        return np.ones_like(z)

    def log_sd(self) -> Distribution:
        """The distribution of the log of the mixing sd, where that varies."""
        raise NotImplementedError


@dataclass(frozen=True)
class Normal(LocationScale):
    mean: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        return -(((x - self.mean) / self.scale) ** 2) / 2 - math.log(self.scale) - HALF_LOG_2PI

    def slope(self, x: Floats) -> Floats:
        return (self.mean - x) / self.scale**2

    def above_zero(self) -> float:
        return ndtr(self.mean / self.scale)


@dataclass(frozen=True)
class Student(LocationScale):
    df: float
    mean: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        width = self.scale * math.sqrt(self.df)
        kernel = -(self.df + 1) / 2 * np.log1p(((x - self.mean) / width) ** 2)
        return kernel - math.log(width) - betaln(self.df / 2, 0.5)

    def slope(self, x: Floats) -> Floats:
        return (self.df + 1) * (self.mean - x) / (self.df * self.scale**2 + (x - self.mean) ** 2)

    def above_zero(self) -> float:
        return stdtr(self.df, self.mean / self.scale)

    def draw_variance(self, z: Floats, rng: np.random.Generator) -> Floats:
        return (self.df + z**2) / rng.chisquare(self.df + 1, z.shape)

    def log_sd(self) -> Distribution:
        return _LogScale(OfLog(Gamma(self.df / 2, self.df / 2)), -2, self.scale)


@dataclass(frozen=True)
class Laplace(LocationScale):
    mean: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        return -np.abs(x - self.mean) / self.scale - math.log(2 * self.scale)

    def slope(self, x: Floats) -> Floats:
        return np.sign(self.mean - x) / self.scale

    def above_zero(self) -> float:
        tail = math.exp(-abs(self.mean) / self.scale) / 2
        return 1 - tail if self.mean > 0 else tail

    def smoothed(self) -> Distribution:
        return _Hyperbolic(self.mean, self.scale)

    def draw_variance(self, z: Floats, rng: np.random.Generator) -> Floats:
        return 1 / rng.wald(1 / np.maximum(np.abs(z), 1e-6), 1.0)  # Park and Casella (2008)

    def log_sd(self) -> Distribution:
        return _LogScale(OfLog(Exponential(0.5)), 2, self.scale)


@dataclass(frozen=True)
class _Hyperbolic(LocationScale):
    """A Laplace density, not normalised, with its corner rounded to suit its variance."""

    mean: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        return -np.hypot((x - self.mean) / self.scale, 2)

    def slope(self, x: Floats) -> Floats:
        return (self.mean - x) / (self.scale * np.hypot(x - self.mean, 2 * self.scale))


@dataclass(frozen=True)
class HalfNormal(Distribution):
    sd: float

    def log_density(self, x: Floats) -> Floats:
        return math.log(2) + Normal(0, self.sd).log_density(x)

    def slope(self, x: Floats) -> Floats:
        return -x / self.sd**2

    def widened(self, factor: float) -> Distribution:
        return HalfNormal(self.sd * factor)


@dataclass(frozen=True)
class Exponential(Distribution):
    rate: float

    def log_density(self, x: Floats) -> Floats:
        return math.log(self.rate) - self.rate * x

    def slope(self, x: Floats) -> Floats:
        return np.full_like(x, -self.rate)

    def widened(self, factor: float) -> Distribution:
        return Exponential(self.rate / factor)


@dataclass(frozen=True)
class Gamma(Distribution):
    shape: float
    rate: float

    def log_density(self, x: Floats) -> Floats:
        constant = self.shape * math.log(self.rate) - math.lgamma(self.shape)
        return (self.shape - 1) * np.log(x) - self.rate * x + constant

    def slope(self, x: Floats) -> Floats:
        return (self.shape - 1) / x - self.rate

    def widened(self, factor: float) -> Distribution:
        return Gamma(self.shape / factor**2, self.rate / factor**2)


@dataclass(frozen=True)
class Beta(Distribution):
    """A beta distribution of a probability, as the density of its log odds."""

    a: float
    b: float

    def log_density(self, x: Floats) -> Floats:
        return self.a * log_expit(x) + self.b * log_expit(-x) - betaln(self.a, self.b)

    def slope(self, x: Floats) -> Floats:
        return self.a - (self.a + self.b) * expit(x)

    def widened(self, factor: float) -> "Beta":
        return Beta(self.a / factor**2, self.b / factor**2)


@dataclass(frozen=True)
class Uniform(Distribution):
    low: float
    high: float

    def log_density(self, x: Floats) -> Floats:
        return np.where((x >= self.low) & (x <= self.high), -math.log(self.high - self.low), -np.inf)

    def slope(self, x: Floats) -> Floats:
        return np.zeros_like(x)

    def widened(self, factor: float) -> Distribution:
        return self  # Already as wide as makes any sense.


@dataclass(frozen=True)
class OfLog(Distribution):
    """The distribution of log x, where x follows `natural` cut off at zero."""

    natural: Distribution

    def log_density(self, x: Floats) -> Floats:
        return self.natural.log_density(np.exp(x)) + x - math.log(self.natural.above_zero())

    def slope(self, x: Floats) -> Floats:
        return self.natural.slope(np.exp(x)) * np.exp(x) + 1

    def widened(self, factor: float) -> Distribution:
        return OfLog(self.natural.widened(factor))

    def smoothed(self) -> Distribution:
        natural = self.natural.smoothed()
        return self if natural is self.natural else OfLog(natural)


@dataclass(frozen=True)
class _LogScale(Distribution):
    """The distribution of log x, where the log of (x / scale) to the `power` follows `standard`."""

    standard: Distribution
    power: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        return self.standard.log_density(self.power * (x - math.log(self.scale))) + math.log(abs(self.power))

    def slope(self, x: Floats) -> Floats:
        return self.power * self.standard.slope(self.power * (x - math.log(self.scale)))

    def widened(self, factor: float) -> Distribution:
        return replace(self, scale=self.scale * factor)


@dataclass(frozen=True)
class LKJ(Distribution):
    """Of a correlation matrix with determinant `x`: flat for a `shape` of 1, nearer the identity above."""

    shape: float

    def log_density(self, x: Floats) -> Floats:
        return (self.shape - 1) * np.log(x)

    def slope(self, x: Floats) -> Floats:
        return (self.shape - 1) / x

    def widened(self, factor: float) -> Distribution:
        return self


_WRITTEN = {
    "normal": Normal,
    "student": Student,
    "laplace": Laplace,
    "half_normal": HalfNormal,
    "exponential": Exponential,
    "gamma": Gamma,
    "beta": Beta,
    "lkj": LKJ,
}
_LARGEST = 1e100


def parse_distribution(text: object) -> Distribution:
    """
    >>> parse_distribution("gamma(2, 0.1)")
    Gamma(shape=2.0, rate=0.1)
    """
    call = re.fullmatch(r"\s*(\w+)\s*\(([^()]*)\)\s*", text) if isinstance(text, str) else None
    if not call:
        raise InputError(f"Cannot read the prior {text!r}. Write it as text, like normal(0, 1).")
    name = call[1].lower()
    if name not in _WRITTEN:
        raise InputError(f"There is no prior called {call[1]!r}. {suggestion(name, _WRITTEN)}")
    expected = [field.name for field in fields(_WRITTEN[name])]  # type: ignore[arg-type]
    try:
        values = dict(zip(expected, map(float, call[2].split(",")), strict=True))
    except ValueError:
        raise InputError(f"Write the prior {text} as {name}({', '.join(expected)}), with numbers.") from None
    for key, value in values.items():
        if not (-_LARGEST if key == "mean" else 1 / _LARGEST) <= value <= _LARGEST:
            wanted = "a finite number" if key == "mean" else "a finite number above 0"
            raise InputError(f"In the prior {text}, {key} must be {wanted}.")
    return _WRITTEN[name](**values)
