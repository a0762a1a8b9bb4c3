"""A built-in fit as an equation, which predicts new rows."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.facets import NewRows
from whichmodel.core.obstacles import Seen
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.groups import Grouping
from whichmodel.models.equation.equation import Equation
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.state import State
from whichmodel.prediction.extent import seen_in


class RegressionNewRows(NewRows):
    def __init__(self, state: State, formula: Formula, table: pd.DataFrame) -> None:
        self.state, self.formula, self._table = state, formula, table
        self.classes = state.training.all_rows.observations.classes

    def predict(self, table: pd.DataFrame) -> Predictive:
        return self.equation.predict(table)

    def simulate(self, table: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """A response for each row, from a typical draw and with new effects for any groups."""
        return self.equation.predict(table).simulate_at_centre(rng)

    def as_plain_data(self) -> Equation:
        return self.equation

    def has_seen(self) -> Seen:
        return self.equation.seen

    @cached_property
    def equation(self) -> Equation:
        parameters = self.state.posterior.coordinates.parameters(self.state.sample.points)
        return self._equation(self._by_predictor(parameters), self._seen(()))

    def _equation(self, draws: list[Floats], seen: Seen) -> Equation:
        rows, columns = self.state.training.all_rows, self.formula.columns_read(self._table)
        sides = {side: design.learned for side, design in {"": rows.design, **rows.extras}.items()}
        return Equation(
            self.formula, columns, seen, ResponseForm.of(rows.observations), sides, rows.origin, draws
        )

    def _seen(self, groupings: Iterable[Grouping]) -> Seen:
        return seen_in(
            self._table[self.formula.amounts(self._table)], groupings, self.formula.counts(self._table)
        )

    def _by_predictor(self, parameters: Floats) -> list[Floats]:
        training = self.state.training
        widths = [len(training.all_rows.origin)] * training.family.locations
        widths += [len(extra.shift) for extra in training.extra_bases]
        return np.split(parameters, np.cumsum(widths)[:-1], axis=1)
