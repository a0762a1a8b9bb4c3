"""A distribution for each of some rows. Folds, fits, estimators and averages all predict with one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints, Rows
from whichmodel.core.errors import Lacking

if TYPE_CHECKING:  # LOO of a bare array runs without pandas.
    from whichmodel.core.target import Classes


class Spread(ABC):
    """Each row's distribution of a new response, which is never under `lowest`, and may be `whole`."""

    lowest: float
    whole: bool

    @abstractmethod
    def cdf(self, values: Floats, rows: Ints) -> Floats:
        """Before the response is `held`."""

    @abstractmethod
    def guess(self, z: float) -> Floats:
        """Roughly the quantile that has this normal score."""

    @abstractmethod
    def held(self, values: Floats) -> Floats:
        """Within any bounds."""


class Integrated(ABC):
    """Predictions by quadrature, which take a small share of the time of draws, and have no noise."""

    spread: Spread

    @abstractmethod
    def take(self, rows: Rows) -> "Integrated": ...

    @abstractmethod
    def is_rough(self) -> Bools:
        """The rows that draws would predict better."""

    @abstractmethod
    def mean(self) -> Floats:
        """NaN where there is none."""

    @abstractmethod
    def mean_range(self, z: float) -> Floats:
        """The quantiles of the mean that have the normal scores −z, 0 and z."""

    @abstractmethod
    def chances(self, classes: "Classes") -> Floats:
        """Rows × classes. A model of whole amounts may leave some probability to other values."""


class Predictive:
    """Everything is on the response's original scale. What a model cannot say is `Undefined`."""

    def mean(self) -> Floats:
        raise Lacking("It gives no mean.")

    def log_density(self) -> Floats:
        """Of what was observed in each row: a probability where the response is discrete or rounded."""
        raise Lacking("It gives point predictions with no density.")

    def crps(self) -> Floats:
        """The continuous ranked probability score of what was observed in each row."""
        raise Lacking("It gives no distribution for CRPS.")

    def chances(self) -> Floats:
        """Rows × the target's `classes`, in the order of their labels; or × 0 and 1, for a binary one."""
        mean = self.mean()
        return np.column_stack([1 - mean, mean])

    def cdf(self, values: Floats) -> Floats:
        """The chance that each row is at most its value."""
        raise Lacking("It gives no distribution function.")

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Levels × rows, where they take no draws."""
        raise Lacking("It gives no exact quantiles.")

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws × rows of the response's mean, which is NaN where there is none, and of the response."""
        raise Lacking("It cannot draw new responses.")

    def chance_draws(self, count: int) -> Floats:
        """Draws × rows × classes."""
        raise Lacking("It has no draws of the chances.")

    def median_draws(self, count: int) -> Floats:
        """Draws × rows of the response's median, in a typical group if the group is new."""
        raise Lacking("It has no draws of the median.")

    def integrated(self) -> list[tuple[Integrated, float]]:
        """The parts of the distribution, with their shares."""
        raise Lacking("It has only draws.")


@dataclass(frozen=True, eq=False)
class Mixture(Predictive):
    """The weighted average of several models' predictions of the same rows."""

    parts: Sequence[Predictive]
    weights: Sequence[float]

    def mean(self) -> Floats:
        return np.average([part.mean() for part in self.parts], axis=0, weights=self.weights)

    def log_density(self) -> Floats:
        log_shares = np.log(np.divide(self.weights, sum(self.weights)))[:, None]
        return np.logaddexp.reduce(log_shares + [part.log_density() for part in self.parts])

    def chances(self) -> Floats:
        return np.average([part.chances() for part in self.parts], axis=0, weights=self.weights)

    def cdf(self, values: Floats) -> Floats:
        return np.average([part.cdf(values) for part in self.parts], axis=0, weights=self.weights)

    def integrated(self) -> list[tuple[Integrated, float]]:
        pairs = zip(self.parts, np.divide(self.weights, sum(self.weights)), strict=True)
        return [(inner, share * own) for part, share in pairs for inner, own in part.integrated()]

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each part gets its exact share."""
        ends = np.cumsum([0, *self.weights])
        shares = np.diff(np.round(count * ends / ends[-1])).astype(int)
        drawn = [part.draws(share, rng) for part, share in zip(self.parts, shares, strict=True) if share]
        return np.vstack([means for means, _ in drawn]), np.vstack([responses for _, responses in drawn])
