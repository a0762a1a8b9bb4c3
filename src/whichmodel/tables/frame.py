"""From a grid of text to a DataFrame.

A column becomes numbers here only if there is nothing to say about it. Any other stays text until it is
selected, so that a problem in a column that nobody uses stops nothing.
"""

import re
from collections.abc import Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.tables.conventions import MISSING_AMONG_NUMBERS, MISSING_AMONG_WORDS, Conventions
from whichmodel.tables.labels import tidied
from whichmodel.tables.layout import SAMPLE_COLUMNS, Grid, is_text
from whichmodel.tables.margins import without_margins
from whichmodel.tables.numbers import decimal_marks, is_number, might_be_codes, parse_numbers

_UNNAMED = re.compile(r"|Unnamed: \d+")


def as_frame(
    grid: Grid, separator: str | None, findings: list[Finding], to_predict: bool = False
) -> pd.DataFrame:
    """The grid's named columns, indexed by line. A workbook has no `separator`."""
    grid, margins = without_margins(grid, to_predict)
    named = [(tidied(name), cells) for name, cells in zip(grid.names, grid.columns, strict=True)]
    named = [(name, cells) for name, cells in named if not _UNNAMED.fullmatch(name)]
    size = 500 if len(named) <= SAMPLE_COLUMNS else 20
    samples = [set(cells[:size].to_pylist()) if is_text(cells) else set() for _, cells in named]
    proven = decimal_marks(samples) | {"." for _, cells in named if not is_text(cells)}
    conventions = _marks(proven, separator)
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        each = threads.map if len(grid.lines) > 50_000 else map
        typed = list(each(_typed, (cells for _, cells in named), samples, repeat(conventions)))
    lines = pd.Index(grid.lines, name="line", copy=False)
    table = pd.DataFrame({at: values for at, (values, _) in enumerate(typed)}, index=lines, copy=False)
    table.columns = pd.Index([name for name, _ in named])
    replace(
        conventions,
        missing=MISSING_AMONG_WORDS,
        missing_in_numbers=frozenset(word for _, gaps in typed for word in gaps if word),
        findings=(*findings, *margins),
    ).attach(table)
    return table


def _marks(proven: set[str], separator: str | None) -> Conventions:
    """What 1,234 and 1.234 mean in a column that does not show it."""
    if separator is None:
        return Conventions(decimal="")  # a sheet's real numbers say nothing about those typed as text
    if proven == {"."}:
        return Conventions(decimal=".", thousands=",")
    if proven == {","}:
        return Conventions(decimal=",", thousands="" if separator == "," else ".")
    return Conventions(decimal="" if separator == ";" else ".")


def _typed(cells: pa.ChunkedArray, sample: set[str], conventions: Conventions) -> tuple[Any, set[str]]:
    """The column's values, and the spellings of a gap that it has among numbers."""
    if not is_text(cells):
        return cells.to_numpy(), set()
    trimmed = set(map(str.strip, sample))
    if trimmed != sample:
        cells = pc.utf8_trim_whitespace(cells)
    present = trimmed - MISSING_AMONG_NUMBERS
    if all(map(is_number, present)) and not might_be_codes(present):
        # From the cheapest reading to the dearest: no gaps, the sample's gaps, any gaps and any marks.
        for gaps in trimmed - present, MISSING_AMONG_NUMBERS:
            numbers, found = _without(cells, gaps)
            if (values := _plain_numbers(numbers, conventions)) is not None:
                return values, found if numbers.null_count < len(numbers) else set()
        with suppress(InputError):
            parsed, findings = parse_numbers(
                pd.Series(pc.utf8_trim_whitespace(cells), dtype="str"), conventions
            )
            if not findings:
                return parsed.to_numpy(), found
    return pd.array(_without(cells, {""})[0], dtype="str"), set()


def _without(cells: pa.ChunkedArray, gaps: Set[str]) -> tuple[pa.ChunkedArray, set[str]]:
    """The cells with these words made null, and which of the words were there."""
    if not gaps:
        return cells, set()
    is_gap = pc.equal(cells, *gaps) if len(gaps) == 1 else pc.is_in(cells, pa.array(list(gaps), cells.type))
    found = set(cells.filter(is_gap).unique().to_pylist())
    return pc.if_else(is_gap, None, cells) if found else cells, found


def _plain_numbers(cells: pa.ChunkedArray, conventions: Conventions) -> Any:
    """Numbers written as a program writes them, rounded correctly by Arrow, or None."""
    for kind in [pa.int64(), pa.float64()] if conventions.decimal == "." else [pa.int64()]:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)  # Arrow is slow to fail on a long column
            values = cells.cast(kind)
            if kind == pa.int64() and _has_leading_zero(cells):
                return None
            return values.to_numpy()
    return None


def _has_leading_zero(cells: pa.ChunkedArray) -> bool:
    """Codes such as 007, and 0x1F, which Arrow takes for 31."""
    longer = cells.filter(pc.greater(pc.binary_length(cells), pa.scalar(1, pa.int32())))
    return bool(pc.any(pc.starts_with(longer, "0")).as_py())
