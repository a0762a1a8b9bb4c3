"""A model's estimates, in the same columns for every family."""

from dataclasses import dataclass

import pandas as pd

COLUMNS = (
    "estimate",
    "se",
    "low",
    "high",
    "p",
    "df",
    "ratio",
    "ratio_low",
    "ratio_high",
    "ratio_of",
    "method",
)


@dataclass(frozen=True, eq=False)
class EstimateTable:
    """`table` has a row for each parameter, with 95% intervals. `caption` says how they were found.

    `covariance` is that of the coefficients, which are the rows that are no variance, smooth or shape.
    """

    table: pd.DataFrame
    covariance: pd.DataFrame
    caption: str
