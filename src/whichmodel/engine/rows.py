"""The rows that every candidate can use, and the columns that say how to hold them out."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.engine.holdout import Holdout
from whichmodel.tables.columns import find_column, only_column, select, time_order
from whichmodel.tables.conventions import conventions_of


def common_rows(
    candidates: Mapping[str, Candidate],
    table: pd.DataFrame | None,
    *,
    cv: Any = None,
    repeats: int = 1,
    group: Any = None,
    time: Any = None,
) -> tuple[pd.DataFrame | None, Holdout, list[Finding]]:
    """`group`, `time` and fold labels in `cv` are each a column's name, or one value for every row."""
    counted = cv is None or isinstance(cv, Real) or (hasattr(cv, "split") and not isinstance(cv, str))
    given = {"cv": None if counted else cv, "group": group, "time": time}
    guides = {role: _guide(role, value, table) for role, value in given.items() if value is not None}
    findings: list[Finding] = []
    if table is not None and guides:
        table, findings = _hidden_from_dots(candidates, table, list(given.values()))
    needs = [candidate.needs(table) for candidate in candidates.values()]

    if table is not None:
        columns = list(dict.fromkeys(column for need in needs for column in need.columns))
        # All candidates share one reading of a column, so a label for one must be a label for all.
        labels = set(columns) - {name for need in needs for name in need.columns if name not in need.labels}
        extra = {str(guide.name): guide for guide in guides.values() if guide.name not in columns}
        # A column that only guides the folds holds labels or an order, however much it looks like numbers.
        labels.update(extra)
        if "time" in guides and (name := str(guides["time"].name)) in extra:
            extra[name] = time_order(extra[name])
        if extra:
            table = table.assign(**{name: guide.array for name, guide in extra.items()})
        if columns or extra:
            table, read = select(table, [*columns, *extra], labels)
            findings += read
        guides = {role: table[guide.name] for role, guide in guides.items()}
        table = table[columns] if extra else table
    elif any(guide.isna().any() for guide in guides.values()):
        raise InputError("Every row needs a group. Fill in the missing ones.")
    return table, Holdout(guides.get("cv", cv), repeats, guides.get("group"), guides.get("time")), findings


def with_every_column(
    candidates: Mapping[str, Candidate], table: pd.DataFrame | None, rows: pd.DataFrame | None, **guides: Any
) -> pd.DataFrame | None:
    """The table as it was given, on the `rows` that `common_rows` kept with these `guides`."""
    if table is None or rows is None or len(rows) == len(table):
        return table
    if table.index.is_unique:
        return table.loc[rows.index]
    # Labels that repeat do not say which rows were kept, so the choice is made again by position.
    plain = {role: guide.array if isinstance(guide, pd.Series) else guide for role, guide in guides.items()}
    kept = common_rows(candidates, table.reset_index(drop=True), **plain)[0]
    assert kept is not None
    return table.iloc[kept.index]


def _hidden_from_dots(
    candidates: Mapping[str, Candidate], table: pd.DataFrame, guides: list[Any]
) -> tuple[pd.DataFrame, list[Finding]]:
    """The table, marked so that `y ~ .` does not take the folds, groups or times for a predictor."""
    names = [find_column(table, g) if isinstance(g, str) else getattr(g, "name", None) for g in guides]
    hidden = [str(name) for name in names if name in table.columns]
    marked = table.copy(deep=False)
    replace(conventions_of(table), guides=frozenset(hidden)).attach(marked)
    message = f"The dot leaves out {listed(map(repr, hidden))}, which sets the folds."
    return marked, [
        Finding("guide_left_out", message, model=name, remedy="To use it as a predictor too, name it.")
        for name, candidate in candidates.items()
        if set(candidate.needs(table).columns) != set(candidate.needs(marked).columns)
    ]


def _guide(role: str, value: Any, table: pd.DataFrame | None) -> pd.Series:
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
    return pd.Series(value).rename(f"the given {'folds' if role == 'cv' else role + 's'}")
