"""Ordered classes, as a latent value cut at thresholds (McCullagh 1980): link(P(y ≤ k)) = cut k − eta.

The extras are the gaps between the cuts, and the intercept places the one nearest the median. The rows fix
that one best, so a loose gap in a tail does not drag the intercept along a curved ridge.
"""

from collections.abc import Sequence
from itertools import accumulate, combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import OfLog, Student
from whichmodel.models.families.base import Curvatures, Parameter
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.links.base import Link, Logit
from whichmodel.numerics.special import logistic, softplus

_SPAN = 10.0  # The default prior's scale, for all the gaps together.
_NEVER = 1e300  # The log odds of the cuts beyond the first and last class.


class _Latent(Logit):
    """The link applies at the cuts, so eta passes through as it is."""

    def __init__(self, link: Link) -> None:
        self.name, self.latent_variance = link.name, link.latent_variance

    def from_natural(self, values: Floats) -> Floats:
        return values


class _Derivatives(NamedTuple):
    """Of the log density by a row's lower and upper cut: slopes, then minus the second derivatives."""

    lower: Floats
    upper: Floats
    of_lower: Floats
    of_upper: Floats
    across: Floats


class OrdinalFamily(ClassFamily):
    distribution = "ordinal"
    anchor = 0  # The cut that is at 0.

    def __init__(self, link: Link | None = None, labels: Sequence[str] = ("1", "2", "3")) -> None:
        super().__init__(link, labels)
        self.link, prior = _Latent(self.given_link), OfLog(Student(3, 0, _SPAN / len(labels)))
        self.extras = tuple(
            Parameter(f"gap[{each}]", prior=prior, range=(1e-9, 1e4), effect=0) for each in labels[1:-1]
        )

    def of(self, labels: Sequence[str], y: Floats) -> Self:
        family = super().of(labels, y)
        family.anchor = int(np.abs(family.shares(y).cumsum()[:-1] - 0.5).argmin())
        return family

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return (y - self.anchor - 0.5) * 4 / len(self.labels)

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(-self._own_cuts(y)[self.anchor] - offset.mean())

    def start(self, y: Floats, eta: Floats) -> tuple[float, ...]:
        return tuple(np.diff(self._own_cuts(y)))

    def cuts(self, *gaps: Floats) -> list[Floats]:
        zeros = np.zeros(np.broadcast_shapes((1,), *(gap.shape for gap in gaps)))
        return list(accumulate(gaps, initial=zeros - sum(gaps[: self.anchor])))

    def chances(self, eta: Floats, *rest: Floats) -> Floats:
        below = [logistic(self.given_link.natural(cut - eta)) for cut in self.cuts(*rest)]
        return np.array([below[0], *np.diff(below, axis=0), 1 - below[-1]])

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        lower, upper = self._log_odds(y, *self._ends(y, eta, *rest))
        return np.log(-np.expm1(lower - upper)) - softplus(lower) - softplus(-upper)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        found = self._derivatives(y, eta, *rest)
        return tuple(found.lower * lower + found.upper * upper for lower, upper in self._slopes(y, *rest))

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        found = self._derivatives(y, eta, *rest)
        return found.of_lower + found.of_upper + 2 * found.across

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        found, slopes = self._derivatives(y, eta, *rest), self._slopes(y, *rest)
        on_lower = [found.of_lower * lower + found.across * upper for lower, upper in slopes]
        on_upper = [found.across * lower + found.of_upper * upper for lower, upper in slopes]
        pairs = combinations_with_replacement(range(len(slopes)), 2)
        curvatures = {(i, j): on_lower[i] * slopes[j][0] + on_upper[i] * slopes[j][1] for i, j in pairs}
        for i, (lower, upper) in enumerate(slopes[1:], 1):  # A gap is not linear in its log.
            curvatures[i, i] -= found.lower * lower + found.upper * upper
        return curvatures

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        """The logit's, scaled to the link's latent variance."""
        chances = self.chances(eta, *rest)
        return (
            np.maximum(1 - (chances * chances * chances).sum(0), 1e-16)
            * np.pi**2
            / 9
            / self.link.latent_variance
        )

    def _own_cuts(self, y: Floats) -> Floats:
        return self.given_link.forward(self.shares(y).cumsum()[:-1])

    def _ends(self, y: Floats, eta: Floats, *gaps: Floats) -> tuple[Floats, Floats]:
        """The cuts on each side of a row's class, less eta. The outer classes have their one cut twice."""
        cuts, codes = self.cuts(*gaps), y.astype(np.intp)
        sides = np.maximum(codes - 1, 0), np.minimum(codes, len(cuts) - 1)
        if cuts[0].shape[-1] == 1:
            lower, upper = (np.concatenate(cuts, axis=-1).take(side, axis=-1) for side in sides)
        else:
            lower, upper = (
                np.moveaxis(np.array(cuts), 0, -2)[..., side, np.arange(len(y))] for side in sides
            )
        return lower - eta, upper - eta

    def _log_odds(self, y: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        natural = self.given_link.natural
        return natural(lower) - _NEVER * (y == 0), natural(upper) + _NEVER * (y == len(self.labels) - 1)

    def _derivatives(self, y: Floats, eta: Floats, *gaps: Floats) -> _Derivatives:
        ends = self._ends(y, eta, *gaps)
        lower, upper = self._log_odds(y, *ends)
        with np.errstate(over="ignore"):
            narrow, below, above = 1 / np.expm1(upper - lower), logistic(lower), logistic(-upper)
        across = -narrow * (1 + narrow)
        found = _Derivatives(
            -below - narrow,
            above + narrow,
            below * (1 - below) - across,
            above * (1 - above) - across,
            across,
        )
        of_lower, of_upper = map(self.given_link.natural_derivatives, ends)
        if not (of_lower and of_upper):
            return found
        return _Derivatives(
            found.lower * of_lower[0],
            found.upper * of_upper[0],
            found.of_lower * of_lower[0] ** 2 - found.lower * of_lower[1],
            found.of_upper * of_upper[0] ** 2 - found.upper * of_upper[1],
            found.across * of_lower[0] * of_upper[0],
        )

    def _slopes(self, y: Floats, *gaps: Floats) -> list[tuple[Floats, Floats]]:
        """Of a row's lower and upper end: by eta, then by the log of each gap."""
        below = [float(k <= self.anchor) for k in range(len(gaps) + 1)]
        of_gaps = ((gap * ((k < y) - below[k]), gap * ((k <= y) - below[k])) for k, gap in enumerate(gaps, 1))
        return [(np.array(-1.0), np.array(-1.0)), *of_gaps]
