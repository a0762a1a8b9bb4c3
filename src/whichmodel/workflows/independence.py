"""Test a comparison's rows for dependence, and compare again with the dependent rows left out together."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from whichmodel.adapters.estimator import Estimator
from whichmodel.checks.correlation import Residuals
from whichmodel.checks.dependence import Dependence, Rows, dependences
from whichmodel.checks.predictive import Check
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError, Undefined
from whichmodel.criteria.holdout import Holdout
from whichmodel.decide.decision import Decision
from whichmodel.formulas.formula import Formula, parse
from whichmodel.formulas.syntax import column_node
from whichmodel.regression.fit import RegressionFit
from whichmodel.regression.model import Model
from whichmodel.workflows.evaluation import Evaluation, on_other_folds
from whichmodel.workflows.parallel import Workers
from whichmodel.workflows.scoreboard import Scoreboard

# Past this many parameters, allowing for them costs more than the fit, and the tests merely lose some power.
_MOST_DIRECTIONS = 100


def find_dependence(
    evaluation: Evaluation,
    best_first: Sequence[str],
    table: pd.DataFrame | None,
    checks: Mapping[str, Check],
    seed: int,
) -> list[Dependence]:
    """In the residuals of the best model that has any. `table` has every column, on the rows compared."""
    predicts, y = evaluation.folds.predicts, evaluation.target.values
    if y is None or y.dtype.kind not in "biuf":
        return []
    for name in best_first:
        if (residuals := _residuals(evaluation, name, checks.get(name))) is not None:
            rows = _rows(evaluation, name, table)
            straight = partial(_straight_line, evaluation, name, seed)
            opaque = isinstance(evaluation.candidates[name], Estimator)
            found = dependences(rows, residuals, straight, opaque)
            return [each for each in found if predicts != "given" or not _kept_apart(each, evaluation)]
    return []


def _residuals(evaluation: Evaluation, name: str, check: Check | None) -> Residuals | None:
    fit, y = evaluation.fits[name], np.asarray(evaluation.target.values, float)
    if isinstance(fit, RegressionFit) and (slopes := _slopes(fit, evaluation.orders.get(name))):
        return slopes
    errors = np.full(len(y), np.nan)
    if held_out := evaluation.assessments[name].scores.get("cv_mse"):
        errors = y - held_out.diagnostics["prediction"]
    elif check is not None:
        errors[check.rows] = check.observed - check.replicates.mean(0)
    # Those of an exact fit are rounding errors, which follow the order of the arithmetic.
    sizable = 1e-9 * np.ptp(y) < np.fmax.reduce(np.abs(errors)) < np.inf
    return Residuals.of(errors) if sizable else None


def _slopes(fit: RegressionFit, order: Ints | None) -> Residuals | None:
    """Of the likelihood at its maximum. Unlike held-out errors, they share no fold's own error."""
    rows = slice(None) if order is None else order
    try:
        values = fit.maximum().residuals[rows]
    except Undefined:
        return None
    spanned = fit.training.design.intercept and fit.n_params <= _MOST_DIRECTIONS
    return Residuals.of(values, fit.training.orthonormal()[rows] if spanned else None)


def _straight_line(evaluation: Evaluation, name: str, seed: int) -> Residuals | None:
    """The residuals of a model with the same response and predictors, each entered as it is."""
    if (own := _formula_of(evaluation, name)) is None:
        return None
    (formula, table), fit = own, evaluation.fits[name]
    labels = formula.needs(table).labels
    terms = [
        f"C({column_node(c)})" if c in labels else str(column_node(c)) for c in formula.predictors(table)
    ]
    text = f"{formula.text.partition('~')[0]} ~ {' + '.join(terms) or 1}"
    with suppress(InputError):
        line = Model(text, fit.kind if isinstance(fit, RegressionFit) else None).bind(table, seed)
        return _slopes(line, evaluation.orders.get(name))
    return None


def _rows(evaluation: Evaluation, leader: str, table: pd.DataFrame | None) -> Rows:
    if table is None:
        fit = evaluation.fits[leader]
        own = fit.table if isinstance(fit, RegressionFit) else pd.DataFrame(index=evaluation.target.rows)
        table = own.iloc[evaluation.orders.get(leader, slice(None))]
    used, predictors = {str(evaluation.target.response)}, dict[str, None]()
    for formula, own in filter(None, (_formula_of(evaluation, name) for name in evaluation.fits)):
        predictors |= dict.fromkeys(formula.predictors(own))
        used.update(formula.needs(own).columns)
    unique = table.columns[~table.columns.duplicated(keep=False)]
    y = np.asarray(evaluation.target.values, float)
    return Rows(table, y, used - predictors.keys(), [name for name in predictors if name in unique])


def _formula_of(evaluation: Evaluation, name: str) -> tuple[Formula, pd.DataFrame] | None:
    """With the table that it was fitted to."""
    if isinstance(fit := evaluation.fits[name], RegressionFit):
        return fit.formula, fit.table
    candidate = evaluation.candidates[name]
    return (parse(candidate.formula), evaluation.table) if isinstance(candidate, Estimator) else None


def _kept_apart(found: Dependence, evaluation: Evaluation) -> bool:
    """Whether the user's own folds already do what the rerun would."""
    pairs = [(found.units[split.train], found.units[split.test]) for split in evaluation.folds.splits]
    if found.kind in ("time", "order"):
        return all(train.max() < test.min() for train, test in pairs)
    return not any(np.isin(test, train).any() for train, test in pairs)


def rerun(board: Scoreboard, found: Dependence, seed: int, workers: Workers) -> Decision | None:
    """What the user would get by naming the group or the time. None if the models cannot be tested so."""
    units = pd.Series(found.units, name=found.column)
    holdout = Holdout(time=units) if found.kind in ("time", "order") else Holdout(group=units)
    basis, criteria = (
        ("cv_mse", ["squared_error"]) if board.basis == "cv_mse" else ("cv", ["log_score", "groups"])
    )
    with suppress(InputError):
        return Scoreboard(
            on_other_folds(board.evaluation, holdout, criteria, seed, workers), asked=basis
        ).by_prediction
    return None
