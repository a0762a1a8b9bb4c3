"""Which of a table's columns can be predictors, which name groups, and why the rest are left out."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichmodel.checks.clues import FEWEST_GROUPS, LABEL_WORDS, TIME_WORDS, words_of
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.engine.search.gaps import gappiest, gaps_finding
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.response import Response
from whichmodel.tables.columns import select
from whichmodel.tables.conventions import conventions_of

MOST_FIXED_LEVELS = 10  # A category with more gets a group term.
_FEWEST_FOR_BINS = 30
_NEARLY = 1e-4  # The share of variance that rounding may leave between a copy and the response.
_ROUNDING = 1e-7
_NAMES_OF_ROWS = {"id", "index", "row", "rownames", "rowid", "unnamed", "obs", "key", "uid", "case", "record"}
_NAMES_OF_GROUPS = LABEL_WORDS | {"school", "firm", "group", "block", "plot", "family", "code", "zip"}
_KEEP = "To use such a column all the same, pass it as keep (--keep)."


@dataclass(frozen=True, eq=False)
class Screened:
    """`left_out` gives the code of each such column's finding."""

    predictors: list[str]
    groups: list[str]
    left_out: dict[str, str]
    findings: list[Finding]


def screen(table: pd.DataFrame, base: Formula) -> Screened:
    """`base` has the response and the terms to keep, whose columns stay whatever they look like."""
    needs = base.needs(table)
    known = select(table, needs.columns, needs.labels)
    response, rows = base.response(known.table), table.iloc[known.kept]
    passed_over = {*needs.columns, *conventions_of(table).guides}
    columns, left_out, findings = dict[str, pd.Series](), dict[str, str](), list[Finding]()
    for name in (name for name in dict.fromkeys(table.columns) if name not in passed_over):
        try:
            column = select(rows, [name], optional=[name]).table[name]
        except InputError as error:
            left_out[name] = "unreadable_column"
            findings.append(Finding("unreadable_column", f"Left out {name}. {error}", "warning"))
            continue
        if reason := _why_useless(column, response):
            left_out[name] = reason
        else:
            columns[name] = column
    findings += _of_useless(left_out)
    if gappy := gappiest(columns, response.values):
        left_out |= dict.fromkeys(gappy, "many_gaps")
        findings.append(gaps_finding(gappy))
    groups = [name for name, column in columns.items() if name not in gappy and _names_groups(column)]
    return Screened([name for name in columns if name not in (*gappy, *groups)], groups, left_out, findings)


def _why_useless(column: pd.Series, response: Response) -> str:
    present = column.notna().to_numpy()
    values, distinct = column[present], column.nunique()
    if distinct < 2:
        return "constant" if present.any() else ""
    if _is_identifier(values, distinct):
        return "identifier"
    return "copy_of_response" if _is_copy(values, response.values[present], response) else ""


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub"


def _is_whole(column: pd.Series) -> bool:
    return _is_number(column) and not (column.dropna().to_numpy(float) % 1).any()


def _is_identifier(values: pd.Series, distinct: int) -> bool:
    if not _is_number(values):
        return values.dtype.kind not in "Mm" and distinct > max(len(values) / 2, MOST_FIXED_LEVELS)
    if not _is_whole(values) or distinct <= len(values) / 2 or words_of(str(values.name)) & TIME_WORDS:
        return False
    counts_rows = distinct == len(values) > 0.9 * np.ptp(values.to_numpy(float)) and values.min() in (0, 1)
    return _is_named(values, _NAMES_OF_ROWS | _NAMES_OF_GROUPS) or (
        counts_rows and distinct > MOST_FIXED_LEVELS
    )


def _is_named(column: pd.Series, names: Collection[str]) -> bool:
    """By its last word, since patient_id is a label and patient_age is not."""
    last = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column.name))[-1:]
    return any(word.lower() in names or word.lower().removesuffix("id") in names for word in last)


def _names_groups(column: pd.Series) -> bool:
    named = _is_named(column, _NAMES_OF_GROUPS) and column.nunique() >= FEWEST_GROUPS
    if _is_number(column):
        return named and _is_whole(column)
    return column.dtype.kind not in "Mm" and (named or column.nunique() > MOST_FIXED_LEVELS)


def _is_copy(values: pd.Series, y: Floats, response: Response) -> bool:
    """The response under other labels or units, rounded, or cut into bins."""
    codes, own = pd.factorize(values)[0], pd.factorize(y)[0]
    if np.array_equal(codes, own) and len(y) >= 2 * (own.max() + 1) + 4:
        return True
    if response.two_valued or (response.classes and not response.ordered) or len(y) < FEWEST_GROUPS:
        return False
    return (_is_number(values) and _is_rescaled(values.to_numpy(float), y)) or _is_binned(codes, y)


def _is_rescaled(x: Floats, y: Floats) -> bool:
    if (x - y).var() <= _NEARLY * y.var():
        return True
    with np.errstate(all="ignore"):
        forms = np.array([y, np.log(y), np.log1p(y), np.sqrt(y), 1 / y, y * y])
        return bool((np.corrcoef(x, forms)[0, 1:] ** 2 > 1 - _ROUNDING).any())


def _is_binned(codes: Ints, y: Floats) -> bool:
    """Groups that happen to lie apart have a gap between them, and bins have none."""
    order, bins = np.argsort(y, kind="stable"), codes.max() + 1
    changes, steps = np.diff(codes[order]) != 0, np.diff(y[order])
    if len(y) < max(_FEWEST_FOR_BINS, 3 * bins) or changes.sum() >= bins or not steps[changes].all():
        return False
    return bool(np.median(steps[changes]) <= max(steps[steps > 0].min(), 0.1 * y.std() / (bins - 1) ** 0.5))


def _of_useless(left_out: Mapping[str, str]) -> Iterator[Finding]:
    def having(code: str) -> str:
        return listed((name for name, reason in left_out.items() if reason == code), 10)

    if names := having("identifier"):
        yield Finding("identifier", f"Left out {names}: a label for each row.", remedy=_KEEP)
    if names := having("constant"):
        yield Finding("constant", f"Left out {names}: the same in every row.")
    if names := having("copy_of_response"):
        yield Finding("copy_of_response", f"Left out {names}: the response in another form.", remedy=_KEEP)
