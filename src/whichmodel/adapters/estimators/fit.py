"""An estimator on its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators import anatomy
from whichmodel.adapters.estimators.learner import Learner, Trained
from whichmodel.adapters.estimators.predictions import Classified, Regressed
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError
from whichmodel.core.facets import Fit, NewRows, Refits
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Folds, Split
from whichmodel.core.obstacles import Seen, refuse_gaps
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.prediction.extent import seen_in
from whichmodel.prediction.table import predict
from whichmodel.tables.matrices import as_columns
from whichmodel.tables.read import as_new_rows

_BLIND_TUNING = Finding(
    "blind_tuning",
    "Its own tuning splits the groups up, so it may choose settings that suit only known groups.",
    remedy="Give it cv=GroupKFold(), which gets the groups.",
)


class EstimatorFit(Fit):
    """`estimator` and `predict` are for users. The `formula` names its columns in the `table`."""

    kind = "scikit-learn"
    new_rows: "EstimatorNewRows"

    def __init__(self, learner: Learner, formula: Formula, table: pd.DataFrame) -> None:
        self._learner, self.formula, self.table = learner, formula, table
        self.target, self.findings = learner.outcome.target, learner.outcome.findings
        self.refits, self.new_rows = EstimatorRefits(learner), EstimatorNewRows(learner, formula, table)

    @property
    def estimator(self) -> Any:
        """A copy of yours, fitted to all the rows on first use."""
        return self.new_rows.trained.model

    def predict(self, data: Any, level: float = 0.95) -> pd.DataFrame:
        """As `Comparison.predict`, from this estimator alone."""
        return predict({self.new_rows: 1.0}, as_columns(as_new_rows(data)), level, self._learner.seed).told()

    def held_out_by(self, folds: Folds) -> "EstimatorFit":
        learner = replace(self._learner, units=folds.units, ordered=folds.predicts == "future")
        fit, estimator = EstimatorFit(learner, self.formula, self.table), learner.estimator
        if folds.predicts == "group" and anatomy.tunes_itself(estimator):
            fit.findings = [
                *fit.findings,
                *([] if anatomy.with_group_splitters(estimator) else [_BLIND_TUNING]),
            ]
        return fit

    def __repr__(self) -> str:
        return (
            f"<{type(self._learner.estimator).__name__} of {self.target.response}, {len(self.target):,} rows>"
        )


@dataclass(frozen=True, eq=False)
class EstimatorRefits(Refits):
    learner: Learner
    costly = True

    def predict(self, splits: Sequence[Split]) -> Iterator[Predictive]:
        for split in splits:
            (train, test), rows = self.learner.features.of(split), split.train
            trained = self.learner.train(train, rows)
            residuals = cache(partial(self.learner.residuals, rows, trained.transform))
            yield _predicted(self.learner, trained, test, residuals, split.test)


class EstimatorNewRows(NewRows):
    knows_its_error = False

    def __init__(self, learner: Learner, formula: Formula, table: pd.DataFrame) -> None:
        self._formula, self._table = formula, table
        self._learner, self.classes = learner, learner.outcome.target.classes
        self._rows = np.arange(len(learner.outcome.target))

    @cached_property
    def trained(self) -> Trained:
        return self._learner.train(self._learner.features.whole, self._rows)

    @cached_property
    def _residuals(self) -> Floats:
        return self._learner.residuals(self._rows, self.trained.transform)

    def predict(self, table: pd.DataFrame) -> Predictive:
        self.trained.recoder.require_known(x := self._learner.features.new(table))
        try:
            return _predicted(self._learner, self.trained, x, lambda: self._residuals, None)
        except FitError:
            if isinstance(x, pd.DataFrame | np.ndarray) and x.ndim == 2:  # It may take no gaps.
                refuse_gaps(as_columns(x).set_axis(table.index))
            raise

    def has_seen(self) -> Seen:
        return self._seen

    @cached_property
    def _seen(self) -> Seen:
        return seen_in(self._table[self._formula.amounts(self._table)].dropna(axis=1, how="all"))


def _predicted(
    learner: Learner, trained: Trained, x: Any, residuals: Callable[[], Floats], rows: Ints | None
) -> Predictive:
    """`rows` are those of `x`, unless it is new."""
    outcome, classes = learner.outcome, learner.outcome.target.classes
    if outcome.labels is None:
        observed = None if rows is None else outcome.values[rows]
        return Regressed(trained.points(x), residuals, trained.transform, observed)
    values, numeric = (classes.values, classes.numeric) if classes else (np.arange(2.0), True)
    codes = None if rows is None else outcome.codes[rows]
    return Classified(trained.chances(x), values, numeric, trained.has_probabilities, codes)
