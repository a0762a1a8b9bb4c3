"""A response under a family, always spoken of on its original scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.core.errors import Undefined
from whichmodel.formulas.transform import Transform
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.regression.families.base import Family


@dataclass(frozen=True, eq=False)
class Outcome:
    """`modelled` is `values` after the formula's transform, whose log derivative is `log_slope`.

    In every method, rows run along the last axis of `eta`, and the extras broadcast against it.
    """

    family: Family
    values: Floats
    modelled: Floats
    trials: tuple[Floats, ...] = ()
    transform: Transform | None = None
    log_slope: Floats | None = None
    rounded: bool = False

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            values=self.values[rows],
            modelled=self.modelled[rows],
            trials=tuple(trials[rows] for trials in self.trials),
            log_slope=None if self.log_slope is None else self.log_slope[rows],
        )

    def linearised(self) -> Floats:
        return self.family.linearise(self.modelled, *self.trials)

    def log_density(self, eta: Floats, *extras: Floats) -> Floats:
        with np.errstate(all="ignore"):
            density = self.family.log_density(self.modelled, eta, *extras, *self.trials)
        return density if self.log_slope is None else density + self.log_slope

    def log_score(self, eta: Floats, *extras: Floats) -> Floats:
        """The log density or, when rounded, the log probability of y ± ½."""
        if not self.rounded:
            return self.log_density(eta, *extras)
        with np.errstate(all="ignore"):
            low, high = np.sort([self._forward(self.values + half) for half in (-0.5, 0.5)], axis=0)
            below = self.family.cdf(low, eta, *extras)
            mass = self.family.cdf(high, eta, *extras) - below
            if (upper := below > 0.999).any():
                low_tail, high_tail, *rest = (a[upper] for a in np.broadcast_arrays(low, high, eta, *extras))
                mass[upper] = self.family.survival(low_tail, *rest) - self.family.survival(high_tail, *rest)
            if (mass > 0).all():
                return np.log(mass)
            # Where the mass underflows, the density at the nearer edge is right to a few parts in a thousand.
            edges = [self.family.log_density(edge, eta, *extras) for edge in (low, high)]
            return np.where(mass > 0, np.log(mass), np.fmax(*edges))

    def residuals(self, eta: Floats, *extras: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.family.gradient(self.modelled, eta, *extras, *self.trials)[0]

    def mean(self, eta: Floats, *extras: Floats) -> Floats:
        family, transform = self.family, self.transform
        with np.errstate(over="ignore"):
            if transform is None:
                return family.mean(eta, *extras, *self.trials)
            if transform.linear:
                return transform.inverse(family.mean(eta, *extras, *self.trials))
            if not (family.gaussian and transform.has_mean(heavy_tails=family.name != "normal")):
                raise Undefined(
                    f"With {family.name} errors on {transform.text}, the response has no usable mean, "
                    "so there is no R² or squared error.",
                    "no_mean",
                )
            total, still = np.zeros_like(eta), np.zeros(())
            for node, weight in zip(*normal_nodes(41), strict=True):
                total = total + weight * transform.inverse(family.mean(eta + node * extras[0], still))
            return total

    def simulate(self, rng: np.random.Generator, eta: Floats, *extras: Floats) -> Floats:
        with np.errstate(over="ignore"):
            drawn = self.family.simulate(rng, eta, *extras, *self.trials)
            drawn = drawn if self.transform is None else self.transform.inverse(drawn)
        return np.round(drawn) if self.rounded else drawn

    def _forward(self, values: Floats) -> Floats:
        return values if self.transform is None else self.transform.forward(values)
