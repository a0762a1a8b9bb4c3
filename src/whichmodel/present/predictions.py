"""A table of predictions, for a reader."""

import math
from collections.abc import Sequence

import pandas as pd

from whichmodel.core.findings import Finding
from whichmodel.core.wording import counted
from whichmodel.present.digits import all_whole
from whichmodel.present.summary import Summary, Table

_MOST_ROWS = 100
_AMOUNTS = ("mean", "median", "low", "high", "mean_low", "mean_high")


def summarise(table: pd.DataFrame, source: str, level: float, findings: Sequence[Finding]) -> Summary:
    shown = table.head(_MOST_ROWS).dropna(axis=1, how="all" if table.notna().any(axis=None) else "any")
    meanings = {
        "low": f"A new response lies between low and high with a chance of {100 * level:g}%.",
        "mean_low": "mean_low and mean_high are the interval of the mean.",
        "class": "class is the likeliest, and p each one's probability.",
        "survival[": "survival[t] is the chance of outlasting the time t.",
    }
    sentences = [text for start, text in meanings.items() if shown.columns.str.startswith(start).any()]
    if len(shown) < len(table):
        sentences.append(f"These are the first {len(shown)} rows: --format csv gives all.")
    decimals = {name: 3 for name in shown.columns if name not in (*_AMOUNTS, "class")}
    decimals |= _shared_decimals(shown)
    heading = f"Predictions for {counted(len(table), 'row')}, by {source}"
    return Summary(heading, [Table(shown, decimals, caption=" ".join(sentences))], "", findings)


def _shared_decimals(shown: pd.DataFrame) -> dict[str, int]:
    """The amounts share a unit, and so a precision: three digits, and two of the narrowest interval."""
    amounts = shown[[name for name in _AMOUNTS if name in shown]]
    ends = [pair for pair in (("low", "high"), ("mean_low", "mean_high")) if pair[0] in amounts]
    sizes = [
        amounts.abs().median().max() / 10,
        *((amounts[high] - amounts[low]).median() for low, high in ends),
    ]
    if not 1e-4 < (least := min((size for size in sizes if size > 0), default=0)) < 1e6:
        return {}
    places = max(1 - math.floor(math.log10(least)), 0)
    return {str(name): 0 if all_whole(column) else places for name, column in amounts.items()}
