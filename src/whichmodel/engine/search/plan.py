"""From what the user asked to a search that can be run on any of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import EXTENDED_BIC
from whichmodel.engine.rows import CommonRows, common_rows
from whichmodel.engine.search.criterion import SearchBasis
from whichmodel.engine.search.found import Searcher
from whichmodel.engine.search.space import Space
from whichmodel.engine.search.subsets import SubsetSearch
from whichmodel.formulas.formula import parse
from whichmodel.formulas.limits import MAX_COLUMNS
from whichmodel.formulas.syntax import column_node
from whichmodel.models.families import AUTO, family_named
from whichmodel.models.model import Model
from whichmodel.models.suitable import default_family, suitable_families
from whichmodel.tables.columns import find_column
from whichmodel.tables.frequencies import read_weights
from whichmodel.tables.guides import columns_of, hidden_from_dots

MOST_ROWS_FROM_RESPONSE = 250_000


@dataclass(frozen=True)
class Request:
    """`held_out` has the arguments of `common_rows`."""

    text: str
    keep: Sequence[str]
    families: Sequence[str]
    basis: str | None
    seed: int
    held_out: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Plan:
    """`left_out` gives the reason for each column that a search from the response alone does not use."""

    searcher: Searcher
    rows: CommonRows
    findings: Sequence[Finding] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)


def plan(request: Request, table: pd.DataFrame) -> Plan:
    for name in request.families:
        if name != AUTO:
            family_named(name)
    if "~" in request.text and request.text not in table.columns:
        return _of_subsets(request, table)
    return _from_response(request, table, _response(request.text, table))


def _response(text: str, table: pd.DataFrame) -> str:
    """A column's name needs no backticks here, whatever it holds."""
    try:
        return column_node(find_column(table, text)).text
    except InputError:
        if "(" in text or "`" in text:
            return text
        raise


def _of_subsets(request: Request, table: pd.DataFrame) -> Plan:
    formula = parse(request.text)
    for term in request.keep:
        formula = parse(formula.plus(term))
    rows = common_rows({formula.text: Model(formula.text)}, table, **request.held_out)
    assert rows.table is not None
    read = rows.table
    outline = formula.outline(read)
    kept = parse(replace(outline, tail="").formula(request.keep)).outline(read).terms
    space = Space.of(outline, kept)
    if not len(space):
        raise InputError("There is no term left to search. Give more terms, or use compare for one model.")
    response, named = formula.response(read), list(dict.fromkeys(request.families))
    families = suitable_families(response, formula.parameters) if AUTO in named else named
    basis = _basis(request, formula.grouping_columns(read), space.is_plain)
    return Plan(SubsetSearch(space, families or [default_family(response)], basis, request.seed), rows)


def _from_response(request: Request, table: pd.DataFrame, response: str) -> Plan:
    # A search of subsets should not wait for these to load.
    from whichmodel.engine.search.families import Families
    from whichmodel.engine.search.from_response import ResponseSearch
    from whichmodel.engine.search.screening import screen

    base, options = parse(f"{response} ~ {' + '.join(request.keep) or 1}"), request.held_out
    guides = columns_of(options.values(), table)
    screened = screen(_as_counted(hidden_from_dots(table, guides), options["weights"]), base)
    groups = list(dict.fromkeys([*screened.groups, *columns_of([options["group"]], table)]))
    everything = base.plus(" + ".join([".", *(f"(1|{column_node(name).text})" for name in groups)]))
    rows = common_rows({"": Model(everything)}, hidden_from_dots(table, screened.left_out), **options)
    assert rows.table is not None
    _check_size(len(rows.table))
    kept = [
        column
        for term in base.outline(rows.table).terms
        for f in term.factors
        for column in f.inner.columns()
    ]
    predictors = [name for name in table.columns if name in {*screened.predictors, *kept}]
    groups = list(dict.fromkeys([*groups, *base.grouping_columns(rows.table)]))
    read = base.response(rows.table)
    families = Families.of(read, [] if AUTO in request.families else list(dict.fromkeys(request.families)))
    basis = _basis(request, groups, is_plain=False)
    searcher = ResponseSearch(base, predictors, groups, families, basis, request.seed)
    return Plan(searcher, rows, screened.findings, screened.left_out)


def _as_counted(table: pd.DataFrame, weights: Any) -> pd.DataFrame:
    if table.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"A search takes at most {MAX_COLUMNS:,} columns, not {table.shape[1]:,}. Drop some."
        )
    if weights is None:
        return table
    table, frequencies, _ = read_weights(table, weights)
    _check_size(frequencies.total)
    return frequencies.repeat(table)


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS_FROM_RESPONSE:
        raise InputError(
            f"A search from the response alone takes at most {MOST_ROWS_FROM_RESPONSE:,} rows, not {rows:,}. "
            "Pass a sample of them, or a formula such as y ~ ."
        )


def _basis(request: Request, factors: Sequence[str], is_plain: bool) -> SearchBasis:
    """A likelihood takes the rows to be independent, but for the `factors` that it has group terms for.

    Extended BIC can add the groups' intercepts to a plain formula.
    """
    group, time = request.held_out["group"], request.held_out["time"]
    modelled = isinstance(group, str) and group.casefold() in map(str.casefold, factors)
    dependent = time is not None or (group is not None and not modelled)
    if is_plain and time is None and request.basis in (None, EXTENDED_BIC):
        dependent = False
    basis = SearchBasis(request.basis or ("cv" if dependent else EXTENDED_BIC))
    if dependent and basis.quantity.ranks.single_rows:
        raise InputError(
            f"The basis {basis.name} is about single rows, so it cannot test a group or the future. Leave the basis out."
        )
    return basis
