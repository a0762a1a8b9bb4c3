"""Which columns to go without, so that their gaps do not cost the others their rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed

_FEWEST_ROWS_KEPT = 2 / 3
_FREE_GAPS = 0.1  # The share of the rows that a column may lack without showing its worth.
_FEWEST_TO_SHARE_BLAME = 3
_BINS, _LEVEL = 4, 0.01


def gappiest(columns: Mapping[str, pd.Series], response: Floats) -> dict[str, float]:
    """Each with its share of gaps. Those that show no relation to the response go first."""
    gaps = {name: column.isna().to_numpy() for name, column in columns.items() if column.hasnans}
    counts = sum(gaps.values(), np.zeros(len(response), np.intp))
    # No one column is to blame for a row that most of them lack.
    counted = counts < max(len(columns) / 2, _FEWEST_TO_SHARE_BLAME)
    counted |= counted.mean() < _FEWEST_ROWS_KEPT
    chances = {name: _chance_unrelated(columns[name][~own], response[~own]) for name, own in gaps.items()}
    idle = {name for name, own in gaps.items() if own[counted].mean() > _FREE_GAPS and chances[name] > _LEVEL}
    dropped = {}
    for name in sorted(gaps, key=lambda name: (name not in idle, chances[name] < _LEVEL, -gaps[name].sum())):
        if name not in idle and (counts[counted] == 0).mean() >= _FEWEST_ROWS_KEPT:
            break
        counts, dropped[name] = counts - gaps[name], float(gaps[name].mean())
    return _without_the_affordable(dropped, gaps, counts, counted, idle)


def _without_the_affordable(
    dropped: dict[str, float], gaps: Mapping[str, Bools], counts: Ints, counted: Bools, idle: set[str]
) -> dict[str, float]:
    """A column that went early may cost little once a gappier one has gone too."""
    for name in sorted(dropped.keys() - idle, key=lambda name: (dropped[name], name)):
        if ((counts + gaps[name])[counted] == 0).mean() >= _FEWEST_ROWS_KEPT:
            counts = counts + gaps[name]
            del dropped[name]
    return dropped


def _chance_unrelated(column: pd.Series, response: Floats) -> float:
    """The p-value of Pearson's test on their bins."""
    if len(column) < _BINS:
        return 1.0
    own, other = _bins(column), _bins(pd.Series(response))
    counts = np.zeros((own.max() + 1, other.max() + 1))
    np.add.at(counts, (own, other), 1)
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(column)
    return float(chdtrc(max(own.max() * other.max(), 1), ((counts - expected) ** 2 / expected).sum()))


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
