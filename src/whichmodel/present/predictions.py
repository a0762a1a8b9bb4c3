"""A table of predictions, for a reader."""

from collections.abc import Sequence

import pandas as pd

from whichmodel.core.findings import Finding
from whichmodel.core.wording import counted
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
    heading = f"Predictions for {counted(len(table), 'row')}, by {source}"
    return Summary(heading, [Table(shown, decimals, caption=" ".join(sentences))], "", findings)
