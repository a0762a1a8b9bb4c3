"""The response, as an estimator is to see it and as it is scored."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.target import Classes, Target
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.transform import Transform

_MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Outcome:
    """A classifier's rows have `codes` among the user's own `labels`, whose `values` are those scored."""

    target: Target
    findings: list[Finding] = field(default_factory=list)
    labels: pd.Index | None = None
    codes: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    transformed: tuple[Formula, pd.DataFrame] | None = None

    @property
    def values(self) -> Floats:
        assert self.target.values is not None
        return self.target.values

    @property
    def may_be_numbered(self) -> bool:
        return self.labels is not None and self.labels.tolist() != list(range(len(self.labels)))

    def transform(self, train: Ints) -> Transform | None:
        """Any mean or scale in it is that of the training rows."""
        if self.transformed is None:
            return None
        formula, table = self.transformed
        return formula.response(table.take(train)).transform


def read_outcome(formula: Formula, table: pd.DataFrame, classifies: bool) -> Outcome:
    column = formula.response_column(table)
    labels = None if column is None else np.asarray(table[column])
    if classifies and column is not None and table[column].nunique() > 2:
        return _several_classes(table[column], labels)
    if column is not None and table[column].dtype.kind == "O" and table[column].nunique() > 2:
        raise InputError(f"{column} holds classes, and this is a regressor. Use a classifier.")
    response = formula.response(table)
    if response.censoring:
        raise InputError("An estimator would take a censored value for the true one. Use a formula.")
    if response.trials is not None:
        raise InputError("An estimator predicts one column, not cbind(successes, failures).")
    if classifies and not response.two_valued:
        raise InputError(f"A classifier needs two or more classes, and {response.name} does not hold those.")
    if not classifies and response.numeric:
        transformed = None if response.transform is None else (formula, table)
        target = Target(table.index, response.name, response.values)
        return Outcome(target, _smearing(response.name, response.transform), transformed=transformed)
    values, event = response.events()
    target = Target(table.index, response.name, values, classifies or None, event=event)
    findings, codes = [Finding("event", f"The event is {response.name} = {event}.")], values.astype(np.intp)
    if not classifies:
        return Outcome(target, findings)
    known = labels is not None and codes.min() < codes.max()
    return Outcome(target, findings, _one_of_each(labels, codes) if known else pd.RangeIndex(2), codes)


def _several_classes(column: pd.Series, labels: Any) -> Outcome:
    codes, levels = pd.factorize(column, sort=True)
    fractional = column.dtype.kind == "f" and (column % 1).any()
    if fractional or len(levels) > min(_MOST_CLASSES, len(column) / 2):
        raise InputError(
            f"A classifier needs a few classes, and {column.name} has {len(levels):,} values in "
            f"{len(column):,} rows. For amounts, use a regressor."
        )
    classes = Classes.of(levels)
    target = Target(column.index, str(column.name), classes.values[codes], True, classes=classes)
    return Outcome(target, [], _one_of_each(labels, codes), codes)


def _one_of_each(labels: Any, codes: Ints) -> pd.Index:
    return pd.Index(labels[np.unique(codes, return_index=True)[1]].tolist())


def _smearing(name: str, transform: Transform | None) -> list[Finding]:
    if transform is None or transform.linear:
        return []
    message = (
        f"It is fitted to {transform.text}. Its predictions are turned back into means of {name}, by "
        "averaging over held-out residuals."
    )
    return [Finding("back_transformed", message)]
