"""Quantiles of a mixture for many rows at once, by the secant method on normal scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.predictive import Spread

_MOST_STEPS = 80
# In normal scores: near enough for a step along the guessed slope, and for one along a secant.
_NEAR, _NEAR_BY_SECANT = 1e-3, 1e-2
_STEP = 0.25


def of_response(spreads: Sequence[Spread], shares: Floats, levels: Sequence[float]) -> Floats:
    """Levels × rows. Amounts with a least value are sought on the log scale above it."""
    whole, lowest = all(each.whole for each in spreads), min(each.lowest for each in spreads)
    on_logs = np.isfinite(lowest) and not whole
    lowest = np.floor(lowest) if whole else lowest

    def cdf(values: Floats, rows: Ints) -> Floats:
        return shares @ [each.cdf(values, rows) for each in spreads]

    def guess(z: float) -> Floats:
        values = shares @ [each.guess(z) for each in spreads]
        return np.log(values - lowest) if on_logs else values

    def score(x: Floats, rows: Ints) -> Floats:
        return ndtri(np.minimum(cdf(lowest + np.exp(x) if on_logs else x, rows), 1))

    every = np.arange(len(middle := guess(0.0)))
    at_lowest = cdf(np.full(len(every), lowest), every) if np.isfinite(lowest) else np.zeros(len(every))
    found, slope = np.full((len(levels), len(every)), lowest), (guess(_STEP) - middle) / _STEP
    for own, level in zip(found, levels, strict=True):
        rows, z = np.flatnonzero(~(at_lowest >= level)), float(ndtri(level))
        search = _Search.start(rows, guess(z)[rows], slope[rows], lowest if whole else -np.inf, whole)
        x = search.run(score, z)
        own[rows] = lowest + np.exp(x) if on_logs else x
    return np.max([each.held(found) for each in spreads], axis=0)


def of_mean(ranges: Floats, shares: Floats, z: float) -> Floats:
    """Both ends, from parts × (low, middle, high) × rows. A shifted lognormal runs through each three."""
    if len(ranges) == 1:
        return ranges[0, [0, 2]]
    low, middle, high = np.moveaxis(ranges, 1, 0)
    least = 1e-9 * np.ptp(ranges, axis=(0, 1)) + 1e-300
    above, below = np.maximum(high - middle, least), np.maximum(middle - low, least)
    excess = np.where(above == below, 1e-12, above / below - 1)

    def score(x: Floats, rows: Ints) -> Floats:
        own, gap = excess[:, rows], (x - middle[:, rows]) / above[:, rows]
        return ndtri(np.minimum(shares @ ndtr(z * np.log1p(np.maximum(gap * own, -1)) / np.log1p(own)), 1))

    ends, rows = np.full((2, ranges.shape[2]), np.nan), np.flatnonzero(np.isfinite(ranges).all((0, 1)))
    for end, sign, own, side in zip(ends, (-1, 1), (low, high), (below, above), strict=True):
        search = _Search.start(rows, shares @ own[:, rows], shares @ side[:, rows] / z, -np.inf, whole=False)
        end[rows] = search.run(score, sign * z).clip(own[:, rows].min(0), own[:, rows].max(0))
    return ends


@dataclass(eq=False)
class _Search:
    """For the least x whose score reaches a target. That lies above `low`, and no higher than `high`."""

    rows: Ints
    x: Floats
    slope: Floats  # Of x by the score.
    low: Floats
    high: Floats
    whole: bool

    @classmethod
    def start(cls, rows: Ints, x: Floats, slope: Floats, low: float, whole: bool) -> "_Search":
        x, slope = np.where(np.isfinite(x), x, 0), np.where(np.isfinite(slope) & (slope > 0), slope, 1)
        x = np.maximum(np.round(x), low + 1) if whole else x
        return cls(rows, x, slope, np.full(len(x), low), np.full(len(x), np.inf), whole)

    def run(self, score: Callable[[Floats, Ints], Floats], target: float) -> Floats:
        """NaN where it does not settle."""
        found, places = np.full(len(self.x), np.nan), np.arange(len(self.x))
        last = np.full((2, len(places)), np.nan)
        for step in range(_MOST_STEPS):
            if not len(places):
                break
            x, gap = self.x, score(self.x, self.rows) - target
            self.low, self.high = np.where(gap < 0, x, self.low), np.where(gap < 0, self.high, x)
            secant = (x - last[0]) / (gap - last[1])
            is_sound = np.isfinite(secant) & (secant > 0)
            self.slope = np.where(is_sound, secant, self.slope * (4 if step else 1))
            self.x = self._next(x - self.slope * gap.clip(-8, 8), halve=step % 4 == 3)
            width = self.high - self.low
            if self.whole:
                done, answer = width <= np.maximum(1, 1e-5 * np.abs(x)), self.high
            else:
                near = np.abs(gap) < np.where(is_sound & (np.abs(last[1]) < 1), _NEAR_BY_SECANT, _NEAR)
                done = near | (width <= 1e-10 * np.abs(x))
                answer = np.where(near, (x - self.slope * gap).clip(self.low, self.high), self.high)
            found[places[done]] = np.where(np.isnan(gap), np.nan, answer)[done]
            left = np.flatnonzero(~done & ~np.isnan(gap))
            places, last = places[left], np.array([x[left], gap[left]])
            self._keep(left)
        return found

    def _keep(self, places: Ints) -> None:
        self.rows, self.x, self.slope = self.rows[places], self.x[places], self.slope[places]
        self.low, self.high = self.low[places], self.high[places]

    def _next(self, proposed: Floats, halve: bool) -> Floats:
        """Every few steps it halves the range, so that a flat stretch cannot stall it."""
        middle = (self.low + self.high) / 2
        if self.whole:
            proposed = np.ceil(proposed).clip(self.low + 1, self.high - 1)
        stray = halve | (proposed <= self.low) | (proposed >= self.high)
        return np.where(stray & np.isfinite(middle), np.floor(middle) if self.whole else middle, proposed)
