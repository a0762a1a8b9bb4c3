"""From what the user asked to a search that can be run on any of the rows."""

from dataclasses import replace

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.engine.rows import common_rows
from whichmodel.engine.search.request import Plan, Request
from whichmodel.engine.search.space import Space
from whichmodel.engine.search.subsets import SubsetSearch
from whichmodel.formulas.formula import parse
from whichmodel.models.families import AUTO, family_named
from whichmodel.models.model import Model
from whichmodel.models.suitable import default_family, suitable_families


def plan(request: Request, table: pd.DataFrame) -> Plan:
    for name in request.families:
        if name != AUTO:
            family_named(name)
    if "~" in request.text and request.text not in table.columns:
        return _of_subsets(request, table)
    from whichmodel.engine.search.response_plan import (
        from_response,
    )  # Subsets should not wait for it to load.

    return from_response(request, table)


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
    response, named = formula.response(read), request.families
    families = suitable_families(response, formula.parameters) if AUTO in named else named
    basis = request.basis_for(formula.grouping_columns(read), space.is_plain)
    return Plan(SubsetSearch(space, families or [default_family(response)], basis, request.seed), rows)
