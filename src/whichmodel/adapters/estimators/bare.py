"""An estimator with no formula, which gets the user's X and y as they are."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators import anatomy, trials
from whichmodel.adapters.estimators.candidate import Estimator
from whichmodel.adapters.estimators.features import GivenFeatures, rows_with_gaps
from whichmodel.adapters.estimators.fit import EstimatorFit
from whichmodel.adapters.estimators.learner import Learner
from whichmodel.adapters.estimators.outcome import read_outcome
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.facets import LACKS_A_VALUE, BringsRows, Candidate, Needs
from whichmodel.formulas.formula import parse
from whichmodel.formulas.syntax import column_node
from whichmodel.tables.matrices import Supervised, rows_of

# Of a wide X, the tests of dependence read no more than these.
_MOST_NAMED = 200


def with_response(estimator: Any, given: Supervised | None) -> Candidate:
    name = type(estimator).__name__
    if given is None:
        raise InputError(
            f"{name} needs a response. Pass wm.compare(models, X, y=y), "
            f'or wm.Estimator({name}(...), "y ~ x").'
        )
    anatomy.require_refittable(estimator)
    if given.x is None:
        return Estimator(estimator, f"{column_node(given.response)} ~ .")
    return BareEstimator(estimator, given, np.arange(len(given.table)))


@dataclass(frozen=True, eq=False, repr=False)
class BareEstimator(BringsRows):
    """It is fitted to these `rows` of what was `given`."""

    estimator: Any
    given: Supervised
    rows: Ints

    def needs(self, table: pd.DataFrame | None) -> Needs:
        """A classifier's labels are not tidied."""
        return Needs(() if anatomy.classifies(self.estimator) else (self.given.response,))

    def places(self, table: pd.DataFrame) -> Ints:
        known = table[self.given.response].notna().to_numpy()
        places = np.where(known, np.arange(len(table)), LACKS_A_VALUE)
        if len(gappy := rows_with_gaps(self.given.x)):
            trial = replace(self, rows=np.flatnonzero(known))
            if not trials.takes_gaps(trial._learner(table.take(trial.rows), 0)):
                places[gappy] = LACKS_A_VALUE
        return places

    def take(self, rows: Ints, labels: pd.Index) -> Self:
        return replace(self, rows=self.rows[rows])

    def bind(self, table: pd.DataFrame | None, seed: int) -> EstimatorFit:
        assert table is not None
        response = self.given.response
        named = self.given.table[self.given.predictors[:_MOST_NAMED]].take(self.rows).set_axis(table.index)
        named = named.loc[:, ~named.columns.duplicated(keep=False)].assign(**{response: self._y(table).array})
        return EstimatorFit(self._learner(table, seed), parse(f"{column_node(response)} ~ ."), named)

    def describe(self) -> str:
        return f"{self.given.response} from X; {' '.join(repr(self.estimator).split())}"

    def _y(self, table: pd.DataFrame) -> pd.Series:
        if not anatomy.classifies(self.estimator):
            return table[self.given.response]
        return self.given.table[self.given.response].take(self.rows).set_axis(table.index).infer_objects()

    def _learner(self, table: pd.DataFrame, seed: int) -> Learner:
        x, pairwise = self.given.x, anatomy.is_pairwise(self.estimator)
        if not np.array_equal(self.rows, np.arange(len(self.given.table))):
            x = rows_of(x, self.rows)[:, self.rows] if pairwise else rows_of(x, self.rows)
        formula = parse(f"{column_node(self.given.response)} ~ 1")
        outcome = read_outcome(formula, self._y(table).to_frame(), anatomy.classifies(self.estimator))
        return Learner(self.estimator, GivenFeatures(x, pairwise), outcome, seed)
