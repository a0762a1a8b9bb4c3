"""A response under a family: the one place where a density and a CDF become a likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.core.errors import Undefined
from whichmodel.core.target import LEFT, RIGHT, Classes
from whichmodel.formulas.censoring import Censoring
from whichmodel.formulas.transform import Transform
from whichmodel.models.families.base import Curvatures, Family
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.ranges import Ranges, arguments_of, information_of
from whichmodel.numerics.differences import moved
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.numerics.rounding import without_rounding_noise

_STEP = 1e-3  # For finite differences.


@dataclass(frozen=True, eq=False)
class Observations:
    """`modelled` is `values` after the formula's transform, whose log derivative is `log_slope`. For
    `classes` it is each row's position among them.

    Methods take the linear predictor of each of the family's parameters, the location first, with rows along
    the last axis. They speak of the response on its original scale. A censored row counts by the probability
    of its range. Rows that are fitted by their density may yet be scored by a probability, to meet another
    model: `rounded` ones by that of y ± ½, and `floored` zeros by that of y ≤ 0.
    """

    family: Family
    values: Floats
    modelled: Floats
    trials: tuple[Floats, ...] = ()
    transform: Transform | None = None
    log_slope: Floats | None = None
    censoring: Censoring | None = None
    classes: Classes | None = None
    rounded: bool = False
    floored: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        values = self.values[rows]
        return type(self)(
            self.family,
            values,
            values if self.modelled is self.values else self.modelled[rows],
            tuple(trials[rows] for trials in self.trials),
            self.transform,
            None if self.log_slope is None else self.log_slope[rows],
            self.censoring and self.censoring.take(rows),
            self.classes,
            self.rounded,
            self.floored,
        )

    @property
    def rescored(self) -> bool:
        """Whether it is scored by another likelihood than it is fitted by."""
        return self.rounded or self.floored

    @property
    def scored(self) -> "Observations":
        """The same rows, with the likelihood that they are scored by."""
        if self.rounded:
            return Rounded(self.family, self.values, self.modelled, self.trials, self.transform)
        if self.floored:
            zeros = Censoring(np.where(self.values == 0, RIGHT if self._falls else LEFT, 0))
            return replace(self, censoring=zeros, floored=False)
        return self

    @property
    def gaussian(self) -> bool:
        """Whether the log-likelihood is a parabola in the location."""
        return self.family.gaussian and self.censoring is None

    def scale_of(self, response: str) -> str:
        """What the linear predictor measures, in words."""
        name, link = self.transform.text if self.transform else response, self.family.link
        if isinstance(self.family, ClassFamily):
            return f"the {'log odds' if link.name == 'logit' else link.name} of {name}"
        if self.family.distribution.endswith("lognormal"):
            return f"log({name})"
        return name if link.domain == "real" else f"{link.name}({name})"

    def linearised(self) -> Floats:
        """The linear predictor that each response suggests on its own."""
        return self.family.link.from_natural(self.family.linearise(self.modelled, *self.trials))

    def centre(self, offset: Floats) -> float:
        """The intercept-only fit."""
        family = self.family
        if family.name == family.distribution or isinstance(family, ClassFamily):
            return family.centre(self.modelled, offset, *self.trials)
        natural = family.centre(self.modelled, np.zeros(len(self)), *self.trials)
        return float(family.link.from_natural(np.array(natural)) - offset.mean())

    def log_likelihood(self, *predictors: Floats) -> Floats:
        with np.errstate(all="ignore"):
            density = self.family.log_density(self.modelled, *self._arguments(*predictors))
            density = density if self.log_slope is None else density + self.log_slope
            for ranges in self._ranges:
                density[..., ranges.rows] = ranges.log_probability(*ranges.own(predictors))
        return density

    def gradient(self, *predictors: Floats) -> list[Floats]:
        """Of the log-likelihood, by each linear predictor."""
        by_location, *by_others = self.family.gradient(self.modelled, *self._arguments(*predictors))
        if derivatives := self.family.link.natural_derivatives(predictors[0]):
            by_location = by_location * derivatives[0]
        found = [by_location, *by_others]
        for ranges in self._ranges:
            found = list(map(ranges.put, found, ranges.gradient(predictors)))
        return found

    def curvature(self, *predictors: Floats) -> Curvatures:
        """Minus the second derivatives, by each pair of linear predictors in ascending order."""
        arguments = self._arguments(*predictors)
        if (found := self.family.curvatures(self.modelled, *arguments)) is None:
            found = self._by_differences(predictors)
        if derivatives := self.family.link.natural_derivatives(predictors[0]):
            found[0, 0] = self._through_link(found[0, 0], arguments, *derivatives)
            found |= {(0, other): found[0, other] * derivatives[0] for other in range(1, len(predictors))}
        for ranges in self._ranges:
            own = ranges.curvature(predictors, len(predictors))
            found = {pair: ranges.put(each, own[pair]) for pair, each in found.items()}
        return found

    def location_curvature(self, *predictors: Floats) -> Floats:
        arguments = self._arguments(*predictors)
        found = self.family.curvature(self.modelled, *arguments)
        if derivatives := self.family.link.natural_derivatives(predictors[0]):
            found = self._through_link(found, arguments, *derivatives)
        for ranges in self._ranges:
            found = ranges.put(found, ranges.curvature(predictors, 1)[0, 0])
        return found

    def information(self, *predictors: Floats) -> Floats:
        """About the mean of the curvature along the location, were no row censored."""
        return information_of(self.family, predictors, self.trials)

    @property
    def bends_with_spread(self) -> bool:
        """Whether the log-likelihood leaves a parabola within the response's own spread, however small."""
        family = self.family
        return family.link.has_units or family.location_scale or self.censoring is not None

    def bending(self, *predictors: Floats) -> Floats:
        """It turns the location's variance into looseness: 1 where the likelihood bends within an sd."""
        if not self.bends_with_spread:
            return np.ones(1)
        return np.maximum(self.information(*predictors), 0 if self.family.link.has_units else 1)

    def noise_variance(self, centre: float, *others: Floats) -> Floats:
        """What the family adds to the variance of a linear predictor (Nakagawa et al. 2017)."""
        family = self.family
        if family.link.domain == "probability" and family.discrete:
            return np.array(family.link.latent_variance)
        if family.link.domain == "positive":
            centre = float(family.link.forward(self.modelled.mean()))
        own = family.error_variance(*self._arguments(np.zeros(()), *others)[1:])
        if own is not None and family.name == family.distribution:
            return own
        noise = 1 / self.take(slice(1)).information(np.array([centre]), *others)
        return np.log1p(noise) if family.link.domain == "positive" else noise

    def cdf(self, values: Floats, *predictors: Floats) -> Floats:
        """Of the response as it was before any censoring."""
        if self.classes:
            at_most = (
                chance * (own <= values)
                for own, chance in zip(self.classes.values, self.chances(*predictors), strict=True)
            )
            return sum(at_most, np.zeros(()))
        with np.errstate(all="ignore"):
            at, arguments = self._forward(values), self._arguments(*predictors)
            return self.family.survival(at, *arguments) if self._falls else self.family.cdf(at, *arguments)

    def chances(self, *predictors: Floats) -> Floats:
        """Of each class, or of 0 and 1, along a new first axis."""
        if isinstance(self.family, ClassFamily):
            return self.family.chances(*self._arguments(*predictors))
        return np.array([1 - (mean := self.mean(*predictors)), mean])

    def mean(self, *predictors: Floats) -> Floats:
        """Of the response as it would be recorded, so between any bounds."""
        family, transform = self.family, self.transform
        if self.classes:
            if not self.classes.numeric:
                raise Undefined("Classes have no mean, so there is no R² or squared error.", "no_mean")
            return np.tensordot(self.classes.values, self.chances(*predictors), 1)
        with np.errstate(all="ignore"):
            eta, *rest = self._arguments(*predictors)
            bounds = self.censoring and self.censoring.bounds
            mean = _clipped_mean(family, *bounds, eta, *rest) if bounds else family.mean(eta, *rest)
            if transform is None or transform.linear:
                return mean if transform is None else transform.inverse(mean)
            normal_errors = family.gaussian and not bounds
            if not (normal_errors and transform.has_mean(heavy_tails=family.name != "normal")):
                raise Undefined(
                    f"With {family.name} errors on {transform.text}, the "
                    "response has no usable mean, so there is no R² or squared error.",
                    "no_mean",
                )
            total, still = np.zeros_like(eta), np.zeros(())
            for node, weight in zip(*normal_nodes(41), strict=True):
                total = total + weight * transform.inverse(family.mean(eta + node * rest[0], still))
            return total

    def simulate(self, rng: np.random.Generator, *predictors: Floats) -> Floats:
        """A response is held between any bounds, but a survival time runs to its event."""
        with np.errstate(over="ignore"):
            drawn = self.family.simulate(rng, *self._arguments(*predictors))
            if self.censoring and self.censoring.bounds:
                drawn = drawn.clip(*self.censoring.bounds)
            drawn = drawn if self.transform is None else self.transform.inverse(drawn)
        if self.classes:
            return self.classes.values[drawn.astype(np.intp)]
        return np.round(drawn) if self.rounded else np.maximum(drawn, 0) if self.floored else drawn

    def replicate(self, rng: np.random.Generator, *predictors: Floats) -> Floats:
        """Data sets × rows, for a check. A fit takes rounding for noise, which must not be added twice."""
        drawn = replace(self, rounded=False).simulate(rng, *predictors)
        return np.round(without_rounding_noise(drawn, 1.0)) if self.rounded else drawn

    @cached_property
    def _ranges(self) -> list[Ranges]:
        if self.censoring is None:
            return []
        below, above = (np.flatnonzero(self.censoring.sides == side) for side in (LEFT, RIGHT))
        found = (
            Ranges(self.family, below, None, self.modelled[below]),
            Ranges(self.family, above, self.modelled[above], None),
        )
        return [ranges for ranges, rows in zip(found, (below, above), strict=True) if len(rows)]

    @property
    def _falls(self) -> bool:
        return self.transform is not None and self.transform.falls

    def _by_differences(self, predictors: Sequence[Floats]) -> Curvatures:
        """On the natural scale of the location, as the family's own would be."""
        family, y = self.family, self.modelled
        found = {(0, 0): family.curvature(y, *self._arguments(*predictors))}
        for second in range(1, len(predictors)):
            before, after = (
                family.gradient(y, *self._arguments(*moved(predictors, second, by))) for by in (-_STEP, _STEP)
            )
            found |= {
                (first, second): (before[first] - after[first]) / (2 * _STEP) for first in range(second + 1)
            }
        return found

    def _through_link(
        self, curvature: Floats, arguments: Sequence[Floats], slope: Floats, bend: Floats
    ) -> Floats:
        return curvature * slope**2 - self.family.gradient(self.modelled, *arguments)[0] * bend

    def _arguments(self, *predictors: Floats) -> tuple[Floats, ...]:
        return *arguments_of(self.family, predictors), *self.trials

    def _forward(self, values: Floats) -> Floats:
        return values if self.transform is None else self.transform.forward(values)


def _clipped_mean(family: Family, low: Floats, high: Floats, *arguments: Floats) -> Floats:
    if np.isfinite(high).all():
        mean = family.partial_mean(high, *arguments) + high * family.survival(high, *arguments)
    else:
        mean = family.mean(*arguments)
    if np.isfinite(low).all():
        mean = mean + low * family.cdf(low, *arguments) - family.partial_mean(low, *arguments)
    return mean


class Rounded(Observations):
    """Every row counts by the probability of y ± ½."""

    @property
    def gaussian(self) -> bool:
        return False

    def log_likelihood(self, *predictors: Floats) -> Floats:
        return self._around.log_probability(*predictors)

    def gradient(self, *predictors: Floats) -> list[Floats]:
        return self._around.gradient(predictors)

    def curvature(self, *predictors: Floats) -> Curvatures:
        return self._around.curvature(predictors, len(predictors))

    def location_curvature(self, *predictors: Floats) -> Floats:
        return self._around.curvature(predictors, 1)[0, 0]

    @cached_property
    def _around(self) -> Ranges:
        with np.errstate(all="ignore"):
            low, high = np.sort([self._forward(self.values + half) for half in (-0.5, 0.5)], axis=0)
        return Ranges(self.family, slice(None), low, high)
