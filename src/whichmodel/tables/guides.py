"""Columns that say how to treat the rows, and are no predictors: folds, groups, times and weights."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.tables.columns import find_column, only_column
from whichmodel.tables.conventions import conventions_of

BY_POSITION = "position"  # The name of the index of groups that came with no labels.
_PLURALS = {"cv": "folds", "group": "groups", "time": "times", "weights": "weights"}


def read_guide(role: str, value: Any, table: pd.DataFrame | None) -> pd.Series:
    """From a column's name, or one value for each row. `role` is the argument that gave it."""
    if isinstance(value, str):
        if table is None:
            raise InputError(f"{role} names the column {value}, so it needs the table too.")
        return only_column(table, find_column(table, value))
    if np.ndim(value) != 1 or (table is not None and len(value) != len(table)):
        raise InputError(f"{role} must be a column's name, or hold one value for each row of the table.")
    if isinstance(value, pd.Series) and table is not None and not value.index.equals(table.index):
        if not (value.index.is_unique and table.index.isin(value.index).all()):
            raise InputError(
                f"{role} has other row labels than the table. Pass a column's name, or an array."
            )
        value = value.loc[table.index]
    column = value if isinstance(value, pd.Series) else pd.Series(value).rename_axis(BY_POSITION)
    return column.rename(f"the given {_PLURALS[role]}")


def columns_of(guides: Iterable[Any], table: pd.DataFrame) -> list[str]:
    """Those of the table that the guides name, or are named after."""
    names = [find_column(table, g) if isinstance(g, str) else getattr(g, "name", None) for g in guides]
    return [str(name) for name in names if name in table.columns]


def hidden_from_dots(table: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """The table, marked so that `y ~ .` does not take these columns for predictors."""
    marked, conventions = table.copy(deep=False), conventions_of(table)
    replace(conventions, guides=conventions.guides.union(columns)).attach(marked)
    return marked
