"""Which columns to go without, so that their gaps do not cost the others their rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed

_FEWEST_ROWS_KEPT = 2 / 3
_FREE_GAPS = 0.1  # The share of the rows that a column may lack without showing its worth.
_BINS, _LEVEL = 4, 0.01


def gappiest(columns: Mapping[str, pd.Series], response: Floats) -> dict[str, float]:
    """Each with its share of gaps."""
    gaps = {name: column.isna().to_numpy() for name, column in columns.items() if column.hasnans}
    idle = {
        name
        for name, own in gaps.items()
        if own.mean() > _FREE_GAPS and not _goes_with(columns[name][~own], response[~own])
    }
    counts, dropped = sum(gaps.values(), np.zeros(len(response), np.intp)), {}
    for name in sorted(gaps, key=lambda name: (name not in idle, -gaps[name].sum())):
        if name not in idle and (counts == 0).mean() >= _FEWEST_ROWS_KEPT:
            break
        counts, dropped[name] = counts - gaps[name], float(gaps[name].mean())
    return dropped


def _goes_with(column: pd.Series, response: Floats) -> bool:
    """By Pearson's test on their bins."""
    if len(column) < _BINS:
        return False
    own, other = _bins(column), _bins(pd.Series(response))
    counts = np.zeros((own.max() + 1, other.max() + 1))
    np.add.at(counts, (own, other), 1)
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(column)
    return bool(chdtrc(own.max() * other.max(), ((counts - expected) ** 2 / expected).sum()) < _LEVEL)


def _bins(column: pd.Series) -> Ints:
    ordered = column.dtype.kind in "fiuMm" and column.nunique() > _BINS
    return pd.factorize(np.ceil(column.rank(pct=True) * _BINS) if ordered else column)[0]


def gaps_finding(shares: Mapping[str, float]) -> Finding:
    each = listed((f"{name} ({share:.0%} missing)" for name, share in shares.items()), 10)
    return Finding(
        "many_gaps",
        f"Left out {each}, whose gaps would cost too many rows.",
        numbers=shares,
        remedy="Fill the gaps in, or pass a column as keep (--keep) to search the rows that have it.",
    )
