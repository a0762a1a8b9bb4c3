"""What a table or a column of groups can tell about fits that were made elsewhere."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.core.alignment import places_of, same_values
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.target import Target
from whichmodel.core.wording import counted
from whichmodel.engine.problem import Problem
from whichmodel.formulas.formula import parse
from whichmodel.formulas.syntax import column_node
from whichmodel.tables.columns import select


def cut_to(problem: Problem, target: Target) -> tuple[Problem, list[Finding]]:
    """Leave out the rows that a fit dropped or masked, where its labels say which those are."""
    table, holdout = problem.table, problem.holdout
    guide = holdout.group if table is None else table
    if guide is None or not (target.labelled and len(target) < len(guide)):
        return problem, []
    if (places := next(places_of(guide.index, target.rows, True), None)) is None:
        return problem, []
    kept, lost = np.flatnonzero(places >= 0), guide.index[places < 0]
    cv, group, time, table, whole = (
        each.take(kept) if isinstance(each, pd.Series | pd.DataFrame) else each
        for each in (holdout.cv, holdout.group, holdout.time, table, problem.whole)
    )
    message = f"Left out {counted(len(lost), 'row')} that the models were not fitted to."
    return (
        replace(problem, table=table, whole=whole, holdout=replace(holdout, cv=cv, group=group, time=time)),
        [Finding("missing_rows", message, rows=tuple(lost.tolist()))],
    )


def as_target(labels: pd.Index, whole: pd.DataFrame | None, fitted: Target) -> Target:
    """With the table's own response where that holds the fit's values, so that it can settle their order."""
    if whole is None or fitted.values is None or fitted.response is None:
        return Target(labels)
    with suppress(InputError):
        left = column_node(fitted.response) if fitted.response in whole.columns else fitted.response
        formula = parse(f"{left} ~ 1")
        response = formula.response(select(whole, formula.needs(whole).columns).table)
        values = (
            response.values if response.transform is None else response.transform.forward(response.values)
        )
        if len(values) == len(labels) and same_values(values, fitted.values):
            return Target(labels, fitted.response, values)
    return Target(labels)
