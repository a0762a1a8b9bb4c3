"""Which of a table's columns can be predictors, which name groups, and why the rest are left out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from whichmodel.checks.clues import FEWEST_GROUPS, LABEL_WORDS, TIME_WORDS, words_of
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.engine.search.gaps import gappiest, gaps_finding
from whichmodel.engine.search.leaks import is_copy, is_decided_by
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.response import Response
from whichmodel.tables.columns import select
from whichmodel.tables.conventions import conventions_of

MOST_FIXED_LEVELS = 10  # A category with more gets a group term.
_STEPPED = TIME_WORDS | {"age", "dose"}  # Amounts that often go up by one.
_YEARS = (1500, 2200)
# A label's name ends in one of the first, or is one of the others with nothing more.
_ENDINGS = {"id", "uid", "code", "key"}
_NAMES_OF_GROUPS = LABEL_WORDS | {"school", "firm", "group", "block", "plot", "family", "zip"}
_NAMES_OF_ROWS = {"index", "row", "rownames", "unnamed", "obs", "case", "record", "no", "number"}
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
    response, passed_over = base.response(known.table), {*needs.columns, *conventions_of(table).guides}
    names = [name for name in dict.fromkeys(table.columns) if name not in passed_over]
    columns, findings = _read(table.iloc[known.kept], names)
    left_out = {name: "unreadable_column" for name in names if name not in columns}
    left_out |= {
        name: reason
        for name, own in columns.items()
        if (reason := _why_useless(own, response, len(names) == 1))
    }
    left_out |= dict.fromkeys(
        _duplicates({n: own for n, own in columns.items() if n not in left_out}), "duplicate_column"
    )
    findings += _of_useless(left_out)
    if gappy := gappiest({n: own for n, own in columns.items() if n not in left_out}, response.values):
        left_out |= dict.fromkeys(gappy, "many_gaps")
        findings.append(gaps_finding(gappy))
    usable = [name for name in columns if name not in left_out]
    groups = [name for name in usable if _names_groups(columns[name])]
    return Screened([name for name in usable if name not in groups], groups, left_out, findings)


def _read(table: pd.DataFrame, names: list[str]) -> tuple[dict[str, pd.Series], list[Finding]]:
    """Cleaned, and with their gaps."""
    columns, findings = {}, []
    for name in names:
        try:
            columns[name] = select(table, [name], optional=[name]).table[name]
        except InputError as error:
            findings.append(Finding("unreadable_column", f"Left out {name}. {error}", "warning"))
    return columns, findings


def _why_useless(column: pd.Series, response: Response, alone: bool) -> str:
    present = column.notna().to_numpy()
    values = column[present]
    if values.nunique() < 2:
        return "constant" if present.any() else ""
    if _is_identifier(values) or (_counts_rows(values) and not alone):
        return "identifier"
    leaks = is_copy(values, response, present) or (
        _names_groups(values) and is_decided_by(values, response, present)
    )
    return "copy_of_response" if leaks else ""


def _duplicates(columns: Mapping[str, pd.Series]) -> list[str]:
    firsts = dict[bytes, str]()
    contents = {
        name: pd.util.hash_pandas_object(own, index=False).to_numpy().tobytes()
        for name, own in columns.items()
    }
    return [name for name, content in contents.items() if firsts.setdefault(content, name) != name]


def is_whole(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and not (column.dropna().to_numpy(float) % 1).any()


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "fiubMm"


def _is_identifier(values: pd.Series) -> bool:
    if values.nunique() <= len(values) / 2:
        return False
    if _is_text(values):
        return values.nunique() > MOST_FIXED_LEVELS
    return is_whole(values) and _is_named(values, _NAMES_OF_ROWS | _NAMES_OF_GROUPS)


def _counts_rows(values: pd.Series) -> bool:
    if (
        not (is_whole(values) and values.is_unique)
        or values.name == "x"
        or words_of(str(values.name)) & _STEPPED
    ):
        return False
    low, high = float(values.min()), float(values.max())
    return len(values) > max(0.9 * (high - low), MOST_FIXED_LEVELS) and not _YEARS[0] < low < high < _YEARS[1]


def _is_named(column: pd.Series, names: set[str]) -> bool:
    """patient and patient_id are labels, and patient_age and years_in_school are not."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column.name))]
    if len(words) > 1 and words[-1] in ("no", "number"):
        words.pop()
    return bool(words) and (words[-1] in _ENDINGS or (not words[1:] and words[0].removesuffix("id") in names))


def _names_groups(column: pd.Series) -> bool:
    named = _is_named(column, _NAMES_OF_GROUPS) and column.nunique() >= FEWEST_GROUPS
    return (named or column.nunique() > MOST_FIXED_LEVELS) if _is_text(column) else named and is_whole(column)


def _of_useless(left_out: Mapping[str, str]) -> Iterator[Finding]:
    def having(code: str) -> str:
        return listed((name for name, reason in left_out.items() if reason == code), 10)

    if names := having("identifier"):
        yield Finding("identifier", f"Left out {names}: a label for each row.", remedy=_KEEP)
    if names := having("constant"):
        yield Finding("constant", f"Left out {names}: the same in every row.")
    if names := having("duplicate_column"):
        yield Finding("duplicate_column", f"Left out {names}: the same as an earlier column.")
    if names := having("copy_of_response"):
        yield Finding("copy_of_response", f"Left out {names}: the response in another form.", remedy=_KEEP)
