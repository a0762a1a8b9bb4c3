"""Tests of whether residuals resemble each other within groups, or along an order.

Each variance is estimated from the products that it is the variance of, so neither heavy tails nor a spread
that changes from row to row raises the alarm.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.fft import dct, idct
from scipy.special import fdtrc

from whichmodel.core.arrays import Bools, Floats, Ints

# Groups whose numbers mean nothing are taken for a curve this often, at most.
_CURVE_BY_CHANCE = 0.01


@dataclass(frozen=True)
class Resemblance:
    """The residuals' `correlation`, and how many standard normal deviates it lies above chance."""

    correlation: float = 0.0
    z: float = 0.0


@dataclass(frozen=True, eq=False)
class Residuals:
    """`values` are NaN where unknown. The fit has taken the orthonormal `directions` out of them."""

    values: Floats
    directions: Floats

    @classmethod
    def of(cls, values: Floats, directions: Floats | None = None) -> "Residuals":
        """With no directions known, only the mean is taken out."""
        if directions is not None:
            return cls(values, directions)
        known = ~np.isnan(values)
        return cls(values - values[known].mean(), known[:, None] / sqrt(known.sum()))

    def take(self, rows: Bools) -> "Residuals":
        return self if rows.all() else Residuals.of(self.values[rows])

    def without_curve(self, x: Floats, degree: int) -> "Residuals":
        """Less a polynomial in x, since a curve that the model lacks is no dependence."""
        curve = np.polynomial.chebyshev.chebvander(_scaled(x - x.mean()), degree)
        curve -= self.directions @ (self.directions.T @ curve)
        squares, axes = np.linalg.eigh(curve.T @ curve)
        new = squares > 1e-9 * len(x)
        added = curve @ (axes[:, new] / np.sqrt(squares[new]))
        return Residuals(self.values - added @ (added.T @ self.values), np.hstack([self.directions, added]))

    def spent_on(self, groups: Ints) -> float:
        """How many of the degrees of freedom between the groups of two or more rows the fit has used."""
        sizes = np.bincount(groups)
        squares = sum(np.bincount(groups, direction) ** 2 for direction in self.directions.T)
        return float(np.sum(squares / np.maximum(sizes, 1), where=sizes > 1))


def within_groups(residuals: Residuals, groups: Ints) -> Resemblance:
    """The intraclass correlation, and the score test of a variance between groups."""
    values, sizes = _scaled(residuals.values), np.bincount(groups)
    sums, squares, fourths = (np.bincount(groups, values**power)[sizes > 1] for power in (1, 2, 4))
    sizes = sizes[sizes > 1]
    free = len(sizes) - residuals.spent_on(groups)
    variance = 2 * ((squares**2 - fourths) / sizes**2).sum()
    if free < 0.5 or not variance > 0:
        return Resemblance()
    # A predictor of whole groups takes more from the sum of squares between them than from the rest.
    remaining = free / len(sizes) / (1 - residuals.directions.shape[1] / len(values))
    between, expected = (sums**2 / sizes).sum(), remaining * (squares / sizes).sum()
    # A scaled χ² with this mean and variance, made normal by Wilson and Hilferty's cube root.
    spread = remaining * variance / (9 * expected**2)
    z = ((between / expected) ** (1 / 3) - 1 + spread) / sqrt(spread)
    within = (squares.sum() - between) / (sizes - 1).sum()
    of_groups = max(between / free - within, 0) / sizes.mean()
    return Resemblance(float(of_groups / (of_groups + within)), float(z))


def is_mostly_curve(residuals: Residuals, rest: Residuals, groups: Ints) -> bool:
    """Whether a curve, which leaves the `rest`, takes most of the variance between groups, beyond chance."""
    sizes, terms = np.bincount(groups), rest.directions.shape[1] - residuals.directions.shape[1]
    free = np.count_nonzero(sizes) - terms - 1
    total = rest.values @ rest.values
    taken = residuals.values @ residuals.values - total
    between = sizes @ group_means(rest.values, groups) ** 2
    if min(terms, free) < 1 or not between > 0:
        return False
    beyond_chance = fdtrc(terms, free, taken / terms / (between / free)) < _CURVE_BY_CHANCE
    return bool(beyond_chance and taken > within_groups(rest, groups).correlation * total)


def along_order(series: Floats) -> Resemblance:
    """The correlation of neighbours, once the slowest waves are removed: those may be a missing curve."""
    count = len(series)
    removed = 1 + round(count ** (1 / 3))
    waves = dct(_scaled(series), norm="ortho")
    waves[:removed] = 0
    rough = idct(waves, norm="ortho")
    products, total = rough[1:] * rough[:-1], rough @ rough
    if not products @ products > 1e-20:
        return Resemblance()
    # Wave k has a correlation of cos(πk / n) between neighbours, so removing slow ones lowers the rest.
    by_chance = np.cos(np.pi * np.arange(removed, count) / count).mean()
    excess = products.sum() - by_chance * total
    return Resemblance(float(excess / total / (1 - by_chance)), float(excess / sqrt(products @ products)))


def group_means(values: Floats, groups: Ints) -> Floats:
    return np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)


def centred_within(values: Floats, groups: Ints) -> Floats:
    """Less the mean of each one's group. NaN stays NaN."""
    known, centred = ~np.isnan(values), values.copy()
    centred[known] -= group_means(values[known], groups[known])[groups[known]]
    return centred


def _scaled(values: Floats) -> Floats:
    """So that fourth powers neither overflow nor vanish."""
    return values / (np.abs(values).max() or 1.0)
