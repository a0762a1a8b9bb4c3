"""A model's estimates and the tests of nested models, as tables for a reader."""

from collections.abc import Iterator

import pandas as pd

from whichmodel.core.estimates import EstimateTable
from whichmodel.present.summary import Table


def estimates_table(found: EstimateTable, model: str, searched: bool) -> Table:
    shown = found.table[["estimate", "se", "low", "high", "p"]]
    by_row = ("estimate", "se", "low", "high")
    return Table(shown, caption=found.caption, title=f"Estimates of {model}", p_values=("p",), by_row=by_row)


def tests_tables(tests: pd.DataFrame) -> Iterator[Table]:
    yield from ()
