"""A response under a family: the one place where a density and a CDF become a likelihood."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.core.errors import Undefined
from whichmodel.formulas.transform import Transform
from whichmodel.models.families.base import Family
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.numerics.rounding import without_rounding_noise

_STEP = 1e-3  # For finite differences.


@dataclass(frozen=True, eq=False)
class Observations:
    """`modelled` is `values` after the formula's transform, whose log derivative is `log_slope`.

    Methods take the linear predictor of each of the family's parameters, the location first, with rows along
    the last axis. They speak of the response on its original scale. `rounded` rows are scored by the
    probability of y ± ½, though fitted by their density.
    """

    family: Family
    values: Floats
    modelled: Floats
    trials: tuple[Floats, ...] = ()
    transform: Transform | None = None
    log_slope: Floats | None = None
    rounded: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        values = self.values[rows]
        return type(self)(
            self.family,
            values,
            values if self.transform is None else self.modelled[rows],
            tuple(trials[rows] for trials in self.trials),
            self.transform,
            None if self.log_slope is None else self.log_slope[rows],
            self.rounded,
        )

    @property
    def scored(self) -> "Observations":
        """The same rows, with the likelihood that they are scored by."""
        if not self.rounded:
            return self
        return Rounded(self.family, self.values, self.modelled, self.trials, self.transform, self.log_slope)

    def scale_of(self, response: str) -> str:
        """What the linear predictor measures, in words."""
        name, link = self.transform.text if self.transform else response, self.family.link
        if self.family.distribution == "lognormal":
            return f"log({name})"
        return name if link.domain == "real" else f"{link.name}({name})"

    def linearised(self) -> Floats:
        return self.family.linearise(self.modelled, *self.trials)

    def log_likelihood(self, *predictors: Floats) -> Floats:
        with np.errstate(all="ignore"):
            density = self.family.log_density(self.modelled, *self._arguments(*predictors))
        return density if self.log_slope is None else density + self.log_slope

    def gradient(self, *predictors: Floats) -> list[Floats]:
        """Of the log-likelihood, by each linear predictor."""
        by_location, *by_extras = self.family.gradient(self.modelled, *self._arguments(*predictors))
        if derivatives := self.family.link.natural_derivatives(predictors[0]):
            by_location = by_location * derivatives[0]
        return [by_location, *by_extras]

    def curvature(self, *predictors: Floats) -> dict[tuple[int, int], Floats]:
        """Minus the second derivatives, by each pair of linear predictors in ascending order."""
        found = {(0, 0): self.location_curvature(*predictors)}
        for second in range(1, len(predictors)):
            before, after = (self.gradient(*_moved(predictors, second, by)) for by in (-_STEP, _STEP))
            found |= {
                (first, second): (before[first] - after[first]) / (2 * _STEP) for first in range(second + 1)
            }
        return found

    def location_curvature(self, *predictors: Floats) -> Floats:
        arguments = self._arguments(*predictors)
        found = self.family.curvature(self.modelled, *arguments)
        if derivatives := self.family.link.natural_derivatives(predictors[0]):
            slope, bend = derivatives
            return found * slope**2 - self.family.gradient(self.modelled, *arguments)[0] * bend
        return found

    def information(self, *predictors: Floats) -> Floats:
        """The curvature along the location if each response were at its mean."""
        arguments = self._arguments(*predictors)
        found = self.family.curvature(self.family.mean(*arguments), *arguments)
        derivatives = self.family.link.natural_derivatives(predictors[0])
        return found * derivatives[0] ** 2 if derivatives else found

    def noise_variance(self, *others: Floats) -> Floats:
        """What the family adds to the variance of a linear predictor (Nakagawa et al. 2017)."""
        family = self.family
        if family.link.domain == "probability":
            return np.array(family.link.latent_variance)
        if family.link.domain == "real":
            return family.error_variance(*self._arguments(np.zeros(()), *others)[1:])
        return np.log1p(1 / self.information(family.link.forward(self.modelled.mean(keepdims=True)), *others))

    def cdf(self, values: Floats, *predictors: Floats) -> Floats:
        with np.errstate(all="ignore"):
            at, arguments = self._forward(values), self._arguments(*predictors)
            falling = self.transform is not None and self._forward(self.values[:1] + 1e-6) < self.modelled[:1]
            return self.family.survival(at, *arguments) if falling else self.family.cdf(at, *arguments)

    def mean(self, *predictors: Floats) -> Floats:
        family, transform = self.family, self.transform
        with np.errstate(over="ignore"):
            eta, *rest = self._arguments(*predictors)
            if transform is None:
                return family.mean(eta, *rest)
            if transform.linear:
                return transform.inverse(family.mean(eta, *rest))
            if not (family.gaussian and transform.has_mean(heavy_tails=family.name != "normal")):
                raise Undefined(
                    f"With {family.name} errors on {transform.text}, the response has no usable mean, "
                    "so there is no R² or squared error.",
                    "no_mean",
                )
            total, still = np.zeros_like(eta), np.zeros(())
            for node, weight in zip(*normal_nodes(41), strict=True):
                total = total + weight * transform.inverse(family.mean(eta + node * rest[0], still))
            return total

    def simulate(self, rng: np.random.Generator, *predictors: Floats) -> Floats:
        with np.errstate(over="ignore"):
            drawn = self.family.simulate(rng, *self._arguments(*predictors))
            drawn = drawn if self.transform is None else self.transform.inverse(drawn)
        return np.round(drawn) if self.rounded else drawn

    def replicate(self, rng: np.random.Generator, *predictors: Floats) -> Floats:
        """Data sets × rows, for a check. A fit takes rounding for noise, which must not be added twice."""
        drawn = replace(self, rounded=False).simulate(rng, *predictors)
        return np.round(without_rounding_noise(drawn, 1.0)) if self.rounded else drawn

    def _arguments(self, location: Floats, *others: Floats) -> tuple[Floats, ...]:
        extras = (extra.link.inverse(eta) for extra, eta in zip(self.family.extras, others, strict=True))
        return self.family.link.natural(location), *extras, *self.trials

    def _forward(self, values: Floats) -> Floats:
        return values if self.transform is None else self.transform.forward(values)


class Rounded(Observations):
    """The likelihood is the probability of y ± ½. Its derivatives are finite differences."""

    def log_likelihood(self, *predictors: Floats) -> Floats:
        family = self.family
        with np.errstate(all="ignore"):
            arguments = self._arguments(*predictors)
            low, high = np.sort([self._forward(self.values + half) for half in (-0.5, 0.5)], axis=0)
            below = family.cdf(low, *arguments)
            mass = family.cdf(high, *arguments) - below
            if (upper := below > 0.999).any():
                low_tail, high_tail, *rest = (a[upper] for a in np.broadcast_arrays(low, high, *arguments))
                mass[upper] = family.survival(low_tail, *rest) - family.survival(high_tail, *rest)
            if (mass > 0).all():
                return np.log(mass)
            # Where the mass underflows, the density at the nearer edge is right to a few parts in a thousand.
            edges = [family.log_density(edge, *arguments) for edge in (low, high)]
            return np.where(mass > 0, np.log(mass), np.fmax(*edges))

    def gradient(self, *predictors: Floats) -> list[Floats]:
        return [
            (
                self.log_likelihood(*_moved(predictors, i, by))
                - self.log_likelihood(*_moved(predictors, i, -by))
            )
            / (2 * by)
            for i, by in enumerate(self._steps(predictors))
        ]

    def curvature(self, *predictors: Floats) -> dict[tuple[int, int], Floats]:
        steps, found = self._steps(predictors), {}
        for i, j in combinations_with_replacement(range(len(predictors)), 2):
            corners = (
                a * b * self.log_likelihood(*_moved(_moved(predictors, i, a * steps[i]), j, b * steps[j]))
                for a in (-1, 1)
                for b in (-1, 1)
            )
            found[i, j] = -np.sum(list(corners), axis=0) / (4 * steps[i] * steps[j])
        return found

    def location_curvature(self, *predictors: Floats) -> Floats:
        step = self._steps(predictors)[0]
        before, at, after = (self.log_likelihood(*_moved(predictors, 0, by * step)) for by in (-1, 0, 1))
        return (2 * at - before - after) / step**2

    def _steps(self, predictors: tuple[Floats, ...]) -> list[Floats | float]:
        return [_STEP / np.sqrt(self.information(*predictors)), *[_STEP] * (len(predictors) - 1)]


def _moved(predictors: tuple[Floats, ...], index: int, by: Floats | float) -> tuple[Floats, ...]:
    return *predictors[:index], predictors[index] + by, *predictors[index + 1 :]
