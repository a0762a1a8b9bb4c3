"""Ways in which a table gives its response away: a column that copies it, or rows that copy each other."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.formulas.response import Response

_FEWEST_ROWS, _FEWEST_FOR_BINS, _MOST_RELABELLED = 5, 30, 30
# The share of a copy's variance that may be left over: by noise, and by rounding to its own last digit.
_BY_NOISE, _BY_ROUNDING = 1e-5, 1e-3
_FEWEST_DISTINCT, _MANY_COPIES = 20, 0.1


def is_copy(values: pd.Series, response: Response, rows: Bools) -> bool:
    """Whether the values on these rows are the response under other labels or units, rounded, or in bins."""
    codes = pd.factorize(values, sort=True)[0]
    for y in (own[rows] for own in _forms(response)):
        own = pd.factorize(y)[0]
        if own.max() < min(_MOST_RELABELLED, len(y) / 2 - 2) and np.array_equal(pd.factorize(codes)[0], own):
            return values.dtype.kind not in "f" or own.max() < 2 or _is_rescaled(values.to_numpy(float), y)
        if own.max() < 2 or (response.classes and not response.ordered) or len(y) < _FEWEST_ROWS:
            continue
        is_number = values.dtype.kind in "fiub"
        if (is_number and _is_rescaled(values.to_numpy(float), y)) or _is_binned(codes, y, is_number):
            return True
    return False


def is_decided_by(groups: pd.Series, response: Response, rows: Bools) -> bool:
    """Whether an amount never varies within a group, which leaves a group term no error to estimate."""
    y = pd.Series(response.values[rows])
    return y.nunique() > 2 and bool((y.groupby(pd.factorize(groups)[0]).nunique() == 1).all())


def _forms(response: Response) -> Iterator[Floats]:
    yield response.values
    if response.trials is not None:
        yield response.values / np.maximum(response.trials, 1)
    if response.censoring:
        yield response.censoring.sides.astype(float)


def _is_rescaled(x: Floats, y: Floats) -> bool:
    step = next((10.0**-digits for digits in range(7) if np.allclose(x, x.round(digits), 0, 1e-9)), 0)
    # Rounding leaves a variance of a twelfth of the step's square.
    allowed = max(_BY_NOISE * x.var(), min(step**2 / 8, _BY_ROUNDING * x.var()))
    with np.errstate(all="ignore"):
        forms = np.array([y, np.log(y), np.log1p(y), np.sqrt(y), 1 / y, y * y])
        unexplained = x.var() * (1 - np.corrcoef(x, forms)[0, 1:] ** 2)
    evenly_spaced = np.ptp(np.diff(np.unique(x))) <= 1e-9 * np.ptp(x)  # Such as doses, which were set first.
    return bool((unexplained <= (1e-12 * x.var() if evenly_spaced else allowed)).any())


def _is_binned(codes: Ints, y: Floats, in_order: bool) -> bool:
    """Groups that happen to lie apart have a gap between them, and bins have none."""
    order, bins = np.argsort(y, kind="stable"), codes.max() + 1
    moves, steps = np.diff(codes[order]), np.diff(y[order])
    if (
        len(y) < max(_FEWEST_FOR_BINS, 3 * bins)
        or np.count_nonzero(moves) >= bins
        or not steps[moves != 0].all()
    ):
        return False
    if in_order and moves.min() < 0 < moves.max():
        return False
    return bool(
        np.median(steps[moves != 0]) <= max(steps[steps > 0].min(), 0.1 * y.std() / np.sqrt(bins - 1))
    )


def copied_rows(table: pd.DataFrame, response: Collection[str]) -> Ints | None:
    """Each row's number among the distinct ones, if many are copies that are no table of frequencies.

    In such a table, rows with the same predictors have different responses.
    """
    codes = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    distinct, predictors = codes.max() + 1, table.drop(columns=list(response))
    if not _FEWEST_DISTINCT <= distinct <= (1 - _MANY_COPIES) * len(table) or not predictors.shape[1]:
        return None
    return codes if pd.util.hash_pandas_object(predictors, index=False).nunique() >= 0.98 * distinct else None
