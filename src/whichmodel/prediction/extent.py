"""Which new rows lie beyond the fitted ones."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.obstacles import Obstacle, Seen
from whichmodel.formulas.categories import label, positions_among
from whichmodel.formulas.groups import Grouping
from whichmodel.formulas.scope import in_days
from whichmodel.tables.cleaning import clean
from whichmodel.tables.columns import find_column
from whichmodel.tables.conventions import conventions_of

_SLACK = 0.01  # Of the range. Fresh rows of the same kind often lie a little outside it.


def seen_in(amounts: pd.DataFrame, groupings: Iterable[Grouping] = (), counts: Sequence[str] = ()) -> Seen:
    """Any columns of text among the `amounts` are passed over."""
    numbers = {str(name): _numbers(column) for name, column in amounts.items() if column.dtype.kind in "fiuM"}
    return Seen(
        {name: [float(own.min()), float(own.max())] for name, own in numbers.items()},
        [name for name in numbers if amounts[name].dtype.kind == "M"],
        {name: levels for grouping in groupings for name, levels in grouping.levels.items()},
        counts,
    )


def jointly(each: Sequence[Seen]) -> Seen:
    """The models of one comparison had the same rows."""
    return Seen(
        {name: ends for seen in each for name, ends in seen.ranges.items()},
        [name for seen in each for name in seen.dates],
        {name: levels for seen in each for name, levels in seen.groups.items()},
        [name for seen in each for name in seen.counts],
    )


def cautions(seen: Seen, table: pd.DataFrame) -> Iterator[Obstacle]:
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
    for name, known in seen.groups.items():
        if (column := column_of(table, name)) is None:
            yield Obstacle("no_groups", name, np.arange(len(table)))
            continue
        codes, values = pd.factorize(column)
        levels = np.array([*map(label, values.tolist()), ""], object)
        is_new = np.append(positions_among(levels[:-1].tolist(), known) < 0, True)
        if len(rows := np.flatnonzero(is_new[codes])):
            yield Obstacle("new_group", name, rows, levels[codes[rows]].tolist())


def column_of(table: pd.DataFrame, name: str) -> pd.Series | None:
    try:
        return table[find_column(table, name)]
    except InputError:
        return None


def _numbers(column: pd.Series) -> pd.Series:
    return (
        pd.Series(in_days(column))
        if column.dtype.kind == "M"
        else pd.to_numeric(column, errors="coerce").astype(float)
    )


def _date(days: float) -> str:
    return str(pd.Timestamp(round(days * 86_400), unit="s")).removesuffix(" 00:00:00")
