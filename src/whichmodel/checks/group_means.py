"""Checks at the level of groups: their means, against those of groups with new effects.

Replicates that keep each group's own effect would match its mean whatever the effects' true distribution, so
these draw the effects afresh (Marshall and Spiegelhalter 2007).
"""

from collections.abc import Callable

import numpy as np

from whichmodel.checks.statistics import Statistic
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.facets import Groups
from whichmodel.numerics.mixed.pattern import summed

# With fewer groups, their means have no shape to speak of.
_FEWEST_GROUPS, _MOST_GROUPS, _MOST_FACTORS = 8, 200, 3
_MOST_ROWS = 2000
# By statistic, what the groups' means do when it is below and when it is above all the simulated ones.
SHAPES = {
    "spread": ("", "vary more than"),
    "skew": ("are more skewed to the left than", "are more skewed to the right than"),
    "kurtosis": ("fall into clumps, or have shorter tails than", "have more outliers than"),
}


def statistics(
    groups: Groups,
    response: Floats,
    draws: Ints,
    rng: np.random.Generator,
    like_data: Callable[[Floats, Ints], Floats],
) -> dict[tuple[str, str], Statistic]:
    """By statistic and factor. `like_data` records some rows' draws as the `response` was recorded."""
    found = {}
    checkable = [name for name, codes in groups.factors.items() if codes.max() + 1 >= _FEWEST_GROUPS]
    for factor in checkable[:_MOST_FACTORS]:
        rows = _some_rows(codes := groups.factors[factor], rng)
        distinct, own = np.unique(codes[rows], return_inverse=True)
        drawn = like_data(groups.replicate(factor, draws, rows, rng), rows)
        sums = summed(np.vstack([response[rows], drawn]), own, len(distinct))
        for name, values in zip(SHAPES, _moments(sums), strict=True):
            if np.isfinite(values).all():
                # Means closer than chance would make them are a variance of 0, which the model allows.
                even = name == "spread" and bool(values[0] < values[1:].min())
                found[name, factor] = Statistic(float(values[0]), values[1:], excused=even)
    return found


def _some_rows(codes: Ints, rng: np.random.Generator) -> Ints:
    if len(codes) <= _MOST_ROWS:
        return np.arange(len(codes))
    rows = np.flatnonzero(rng.permutation(codes.max() + 1)[codes] < _MOST_GROUPS)
    return np.sort(rng.choice(rows, min(len(rows), _MOST_ROWS), replace=False))


def _moments(sums: Floats) -> list[Floats]:
    """For each data set, of its groups' sums in units of what the model expects of each."""
    with np.errstate(all="ignore"):
        spread = sums.std(0)
        standard = (sums - sums.mean(0))[:, spread > 0] / spread[spread > 0]
        standard -= standard.mean(1, keepdims=True)
        squares = standard * standard
        variance = np.maximum(squares.mean(1), 1e-300)
        return [
            np.sqrt(variance),
            (squares * standard).mean(1) / variance**1.5,
            (squares**2).mean(1) / variance**2,
        ]
