"""X and y as scikit-learn takes them: a table, a dense or sparse array, or a list of documents."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.tables.columns import find_column, only_column
from whichmodel.tables.read import as_table

_WHOLE_ROWS = "x"  # The one column of an X whose rows are not plain values.


@dataclass(frozen=True, eq=False)
class Supervised:
    """The `table` holds the `response` and any of the `predictors` that are columns.

    `x` is what an estimator gets, or None where the table has still to be read as a formula's would be.
    """

    table: pd.DataFrame
    response: str
    predictors: list[str]
    x: Any = None


def supervised(data: Any, y: Any, guides: Collection[Any]) -> Supervised:
    """Columns that the `guides` name set the folds or the weights, so they are no predictors."""
    if data is None:
        raise InputError("y needs its X. Pass that after the models.")
    x = _as_given(data)
    table = as_columns(x) if _has_columns(x) else pd.DataFrame(index=range(x.shape[0]))
    if isinstance(y, str):
        values = only_column(table, name := find_column(table, y)).array
    else:
        values, name = _response(y, table, isinstance(x, pd.DataFrame))
    used = ~table.columns.isin([find_column(table, each) for each in (y, *guides) if isinstance(each, str)])
    x = None if isinstance(data, str | os.PathLike) else x if used.all() else _columns(x, used)
    return Supervised(table.assign(**{name: values}), name, table.columns[used].tolist(), x)


def as_columns(data: Any) -> pd.DataFrame:
    """Any X as a table. The columns of an array are x1, x2 and so on."""
    if isinstance(x := _as_given(data), pd.DataFrame):
        return as_table(x)
    if _has_columns(x):
        return pd.DataFrame(x, columns=[f"x{number + 1}" for number in range(x.shape[1])], copy=False)
    rows = [x[[row]] for row in range(x.shape[0])] if hasattr(x, "tocsr") else list(x)
    return pd.DataFrame({_WHOLE_ROWS: pd.Series(np.fromiter(rows, object, len(rows)))})


def like(x: Any, table: pd.DataFrame) -> Any:
    """New rows from `as_columns`, in the form of `x`."""
    if isinstance(x, pd.DataFrame):
        names = [find_column(table, name) for name in as_table(x.iloc[:0]).columns]
        return table[names].set_axis(x.columns, axis=1)
    if _has_columns(x) and table.shape[1] == x.shape[1]:
        return table.to_numpy()
    if _has_columns(x) or table.columns.tolist() != [_WHOLE_ROWS]:
        raise InputError(f"The new rows must be like those of X, whose shape is {x.shape}.")
    if hasattr(x, "tocsr"):
        from scipy.sparse import vstack

        return vstack(table[_WHOLE_ROWS].tolist(), "csr")
    return _as_given(table[_WHOLE_ROWS].tolist())


def rows_of(x: Any, rows: Ints) -> Any:
    return x.take(rows, axis=0) if isinstance(x, pd.DataFrame | np.ndarray) else x[rows]


def _columns(x: Any, used: Any) -> Any:
    if not isinstance(x, pd.DataFrame):
        raise InputError("An array has no names. Give y and any groups, times or weights as values.")
    return x.loc[:, used]


def _as_given(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "tocsr"):
        return data.tocsr()
    is_column = isinstance(data, pd.Series)
    if isinstance(data, str | os.PathLike | Mapping) or (
        hasattr(data, "__arrow_c_stream__") and not is_column
    ):
        return as_table(data)
    try:
        is_text = isinstance(data, list | tuple) and all(isinstance(row, str) for row in data)
        x = np.asarray(data, object if is_text else None)
    except ValueError:
        raise InputError("The rows of X differ in length. Give a table or an array.") from None
    if x.ndim == 0:
        raise InputError(f"X must be a table or an array, not {type(data).__name__}.")
    if x.dtype.names:
        return as_table(x)
    return x[:, None] if x.ndim == 1 and x.dtype.kind in "fiub" else x


def _has_columns(x: Any) -> bool:
    return isinstance(x, pd.DataFrame | np.ndarray) and x.ndim == 2


def _response(y: Any, table: pd.DataFrame, labelled: bool) -> tuple[Any, str]:
    """Its values, and a name that the table lacks."""
    if np.shape(y)[1:] == (1,):
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.ravel(y)
    if np.shape(y) != (len(table),):
        raise InputError(
            f"y must hold one value for each of the {len(table):,} rows, not shape {np.shape(y)}."
        )
    column = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y), name=getattr(y, "name", None))
    if labelled and column is y and not y.index.equals(table.index):
        same_labels = y.index.is_unique and table.index.isin(y.index).all()
        if same_labels and not y.index.equals(pd.RangeIndex(len(y))):
            raise InputError(
                "y has the row labels of X in another order. Pass y.loc[X.index], or y.to_numpy()."
            )
    name = str(column.name or "y").replace("`", "'")
    while name in table.columns:
        if np.array_equal(table[name], column):
            raise InputError(f"X holds the response, {name}. Drop it, or pass y={name!r}.")
        name += "_"
    return column.array, name
