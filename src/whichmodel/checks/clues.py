"""The columns of a table that could name a group or a time."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.tables.cleaning import clean, holds_numbers, unboxed
from whichmodel.tables.columns import times
from whichmodel.tables.conventions import conventions_of

# With fewer levels, a column is a predictor such as sex or treatment, and not a sample of groups.
FEWEST_GROUPS, _FEWEST_IF_NAMED = 5, 3
# Of a wider table, these many are read, and any other that is named like a label or a time.
MOST_COLUMNS = 200
_GLANCE = 200  # rows

# In the singular: "years" and "hours" are amounts.
TIME_WORDS = {
    *("t", "time", "date", "datetime", "timestamp", "year", "yr"),
    *("quarter", "month", "week", "day", "period"),
}
LABEL_WORDS = {"id", "subject", "participant", "patient", "person", "site", "cluster", "batch"}


@dataclass(frozen=True, eq=False)
class Clue:
    """`codes` number a column's values from 0, in order where they have one, with -1 for a gap.

    A `number` is whole, so it may be a code, and its `values` are kept. An `amount` only shows how the table
    is sorted, and a `counter` gives the order before a shuffle.
    """

    column: str
    kind: Literal["label", "number", "amount", "time", "counter"]
    codes: Ints
    values: Floats | None = None

    @property
    def fewest_groups(self) -> int:
        return _FEWEST_IF_NAMED if words_of(self.column) & LABEL_WORDS else FEWEST_GROUPS

    @property
    def names_groups(self) -> bool:
        return self.kind == "label" or bool(words_of(self.column) & LABEL_WORDS)


def telling_columns(table: pd.DataFrame, responses: Collection[str]) -> list[str]:
    names = [name for name in table.columns[~table.columns.duplicated(keep=False)] if name not in responses]
    named = [name for name in names[MOST_COLUMNS:] if words_of(name) & (TIME_WORDS | LABEL_WORDS)]
    return names[:MOST_COLUMNS] + named[:MOST_COLUMNS]


def clues(table: pd.DataFrame, columns: Collection[str], predictors: Collection[str]) -> Iterator[Clue]:
    """A number that some candidate takes for a predictor is an amount, unless its name says otherwise."""
    for name in columns:
        with suppress(InputError):  # A mess in a column that no model uses stops nothing.
            if clue := _read(table[name], name in predictors and not words_of(name) & LABEL_WORDS):
                yield clue


def _read(column: pd.Series, is_amount: bool) -> Clue | None:
    name, named_as_time = str(column.name), bool(words_of(str(column.name)) & TIME_WORDS)
    column = unboxed(column)
    if isinstance(column.dtype, pd.StringDtype):
        as_numbers = holds_numbers(column.iloc[:_GLANCE].dropna())
        column = _cleaned(column, as_label=not as_numbers)
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return Clue(name, "time", _ranks(column))
    if column.dtype.kind not in "iuf":
        dates = _date_ranks(column)
        return Clue(name, "label", pd.factorize(column)[0]) if dates is None else Clue(name, "time", dates)
    if named_as_time:
        return Clue(name, "time", _ranks(column))
    if _has_fractions(column.iloc[:_GLANCE]):
        return None
    ranks = _ranks(column)
    if ranks.max() + 1 == len(ranks):
        return Clue(name, "counter", ranks) if _is_shuffled_counter(column) else None
    if is_amount:
        return Clue(name, "amount", ranks)
    return Clue(name, "number", ranks, column.to_numpy(float, na_value=np.nan))


def _has_fractions(numbers: pd.Series) -> bool:
    values = numbers.to_numpy(float, na_value=0)
    return bool((values != np.floor(values)).any())


def _cleaned(text: pd.Series, as_label: bool) -> pd.Series:
    if not as_label:
        with suppress(InputError):  # Codes such as 12 and 12b are labels after all.
            return clean(text, conventions_of(text), False, "").column
    return clean(text, conventions_of(text), True, "").column


def _is_shuffled_counter(column: pd.Series) -> bool:
    in_order = column.is_monotonic_increasing or column.is_monotonic_decreasing
    return not in_order and float(column.max()) - float(column.min()) < 2 * len(column)


def _date_ranks(text: pd.Series) -> Ints | None:
    present = text.notna().to_numpy()
    dates = text[present]
    # Every spelling of a date has two digits together, and most labels can be passed over for less.
    if dates.empty or not re.search(r"\d\d\D|\D\d\d$", str(dates.iloc[0])):
        return None
    ranks = np.full(len(text), -1)
    try:
        times(dates.iloc[:1].astype("str"))
        ranks[present] = times(dates.astype("str"))
    except InputError:
        return None
    return ranks


def _ranks(column: pd.Series) -> Ints:
    return np.asarray(pd.factorize(column, sort=True)[0], np.intp)


def words_of(name: str) -> set[str]:
    """
    >>> sorted(words_of("visitDate_2"))
    ['date', 'visit']
    """
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
