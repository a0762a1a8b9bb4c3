"""Rows that were entered more than once, told apart from rows that are equal by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, pdtrc

from whichmodel.checks.correlation import Resemblance, Residuals, within_groups
from whichmodel.core.arrays import Floats, Ints

# Fewer copies than this share of the rows hardly move a score.
_LEAST_SHARE = 0.05
# The count that chance would give is a rough one, so the data must have this many times as many.
_MARGIN = 3
_NEARLY_ALL = 0.9
_FEWEST_PATTERNS = 20


def copied_rows(
    table: pd.DataFrame, columns: Sequence[str], predictors: Sequence[str], y: Floats, residuals: Floats
) -> tuple[Ints, Resemblance] | None:
    """Each row's number among the distinct rows, and the evidence that the repeats are copies.

    A pattern is the value of all `columns`. Rows with one pattern and one response are repeats.
    """
    responses = pd.factorize(y)[0]
    if _few_repeats(responses):
        return None
    patterns, distinct = np.zeros(len(y), np.intp), responses
    for name in dict.fromkeys([*predictors, *columns]):
        codes = codes_of(table[name])
        # A copy may have a number or a time of its own, and a column may be the response in other units.
        if name not in predictors and (codes.max() + 1 == len(codes) or np.array_equal(codes, responses)):
            continue
        patterns, distinct = crossed(patterns, codes), crossed(distinct, codes)
        if _few_repeats(distinct):
            return None
    z = max(_excess_repeats(distinct, patterns, y), _unanimity(distinct, patterns, residuals))
    return distinct, Resemblance(1.0, z)


def _excess_repeats(distinct: Ints, patterns: Ints, y: Floats) -> float:
    """For a response with many values: do far more rows repeat than chance would give?

    A row repeats by chance if its response is a common one under other patterns, or if its own pattern is so
    crowded that the next value up or down occurs too.
    """
    first = np.unique(distinct, return_index=True)[1]
    pattern, value = patterns[first], y[first]
    values, level, level_count = np.unique(value, return_inverse=True, return_counts=True)
    if len(values) < 2:
        return 0.0
    elsewhere = np.maximum(len(first) - np.bincount(pattern)[pattern], 1)
    chance = 1 - (1 - (level_count[level] - 1) / elsewhere) ** (np.bincount(patterns)[pattern] - 1)
    step = np.quantile(np.diff(values), 0.1)
    order = np.lexsort((value, pattern))
    adjacent = (np.diff(pattern[order]) == 0) & (np.diff(value[order]) < 1.5 * step)
    chance[order[np.append(adjacent, False) | np.append(False, adjacent)]] = 1
    repeated, expected = np.count_nonzero(np.bincount(distinct) > 1), max(chance.sum(), 1)
    return float(-ndtri(pdtrc(repeated - 1, expected))) if repeated >= _MARGIN * expected else 0.0


def _unanimity(distinct: Ints, patterns: Ints, residuals: Floats) -> float:
    """For a response with few values: do the rows of a pattern agree, where the model says they need not?"""
    shared = np.bincount(patterns) > 1
    agreeing = np.bincount(patterns[np.unique(distinct, return_index=True)[1]]) == 1
    if shared.sum() < _FEWEST_PATTERNS or agreeing[shared].mean() < _NEARLY_ALL:
        return 0.0
    known = ~np.isnan(residuals)
    found = within_groups(Residuals.of(residuals[known]), patterns[known])
    return found.z if found.correlation >= _NEARLY_ALL else 0.0


def _few_repeats(codes: Ints) -> bool:
    return bool(codes.max() + 1 > (1 - _LEAST_SHARE) * len(codes))


def codes_of(column: pd.Series) -> Ints:
    hashable = column.astype("str") if column.dtype == object else column
    return pd.factorize(hashable, use_na_sentinel=False)[0]


def crossed(first: Ints, second: Ints) -> Ints:
    return pd.factorize(first * (second.max() + 1) + second)[0]
