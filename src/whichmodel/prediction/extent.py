"""Which new rows lie beyond the fitted ones."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.obstacles import Obstacle, Seen
from whichmodel.formulas.categories import label
from whichmodel.formulas.groups import Grouping
from whichmodel.formulas.scope import in_days
from whichmodel.tables.cleaning import clean
from whichmodel.tables.columns import find_column, only_column
from whichmodel.tables.conventions import conventions_of

_SLACK = 0.01  # Of the range. Fresh rows of the same kind often lie a little outside it.


def seen_in(amounts: pd.DataFrame, counts: Sequence[str] = ()) -> Seen:
    """Any columns of text among the `amounts` are passed over."""
    numbers = {
        str(name): _numbers(column) for name, column in amounts.items() if column.dtype.kind in "fiuMm"
    }
    return Seen(
        {name: [float(own.min()), float(own.max())] for name, own in numbers.items()},
        [name for name in numbers if amounts[name].dtype.kind == "M"],
        counts,
    )


def jointly(each: Sequence[Seen]) -> Seen:
    """The models of one comparison had the same rows."""
    return Seen(
        {name: ends for seen in each for name, ends in seen.ranges.items()},
        [name for seen in each for name in seen.dates],
        [name for seen in each for name in seen.counts],
    )


def beyond(seen: Seen, table: pd.DataFrame) -> Iterator[Obstacle]:
    """For rows that could be read."""
    for name, (low, high) in seen.ranges.items():
        if (column := column_of(table, name)) is not None:
            values, slack = (
                _numbers(clean(column, conventions_of(table), False, "").column),
                _SLACK * (high - low),
            )
            if len(rows := np.flatnonzero((values < low - slack) | (values > high + slack))):
                ends = (_date(end) if name in seen.dates else f"{end:,.6g}" for end in (low, high))
                yield Obstacle("extrapolation", name, rows, hint=" to ".join(ends))
    if lacking := [name for name in seen.counts if column_of(table, name) is None]:
        yield Obstacle("one_trial", lacking[0], np.arange(len(table)))


def new_groups(groupings: Iterable[Grouping], table: pd.DataFrame) -> Iterator[Obstacle]:
    """A row is named for the simplest factor in which it is new."""
    untold = np.ones(len(table), bool)
    for grouping in sorted(groupings, key=lambda each: len(each.levels)):
        columns = {name: column_of(table, name) for name in grouping.levels}
        if lacking := [name for name, column in columns.items() if column is None]:
            if lacking[0] in table.index.names:
                find_column(table, lacking[0])  # It says how to make the index a column.
            yield Obstacle("no_groups", lacking[0], np.arange(len(table)))
        elif len(
            rows := np.flatnonzero((grouping.codes(table) >= grouping.count) & (untold | (len(columns) == 1)))
        ):
            untold[rows], cells = (
                False,
                pd.concat(columns, axis=1).iloc[rows].drop_duplicates().astype(object),
            )
            levels = [
                "" if pd.isna(list(cell)).any() else ":".join(map(label, cell))
                for cell in cells.itertuples(False)
            ]
            yield Obstacle("new_group", ":".join(columns), rows, levels)


def column_of(table: pd.DataFrame, name: str) -> pd.Series | None:
    try:
        own = find_column(table, name)
    except InputError:
        return None
    return only_column(table, own)


def _numbers(column: pd.Series) -> pd.Series:
    return (
        pd.Series(in_days(column))
        if column.dtype.kind in "Mm"
        else pd.to_numeric(column, errors="coerce").astype(float)
    )


def _date(days: float) -> str:
    return str(pd.Timestamp(round(days * 86_400), unit="s")).removesuffix(" 00:00:00")
