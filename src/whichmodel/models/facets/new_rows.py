"""A built-in fit as an equation, which predicts new rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.facets import NewRows
from whichmodel.core.obstacles import Obstacle, Seen
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.models.equation.equation import Equation
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.state import State
from whichmodel.models.training import Training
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

    def cautions(self, table: pd.DataFrame) -> Iterator[Obstacle]:
        return self.equation.cautions(table)

    def has_seen(self) -> Seen:
        return self.equation.seen

    @cached_property
    def equation(self) -> Equation:
        parameters = self.state.posterior.coordinates.parameters(self.state.sample.points)
        return self._equation(self._by_predictor(parameters))

    def _equation(self, draws: list[Floats]) -> Equation:
        rows, formula, table = self.state.training.all_rows, self.formula, self._table
        return Equation(
            formula,
            formula.columns_read(table),
            seen_in(table[formula.amounts(table)], formula.counts(table)),
            ResponseForm.of(rows.observations),
            {side: design.learned for side, design in {"": rows.design, **rows.extras}.items()},
            rows.origin,
            draws,
            {} if self.state.stated.coefficients else _redundant(self.state.training),
        )

    def _by_predictor(self, parameters: Floats) -> list[Floats]:
        training = self.state.training
        widths = [len(training.all_rows.origin)] * training.family.locations
        widths += [len(extra.shift) for extra in training.extra_bases]
        return np.split(parameters, np.cumsum(widths)[:-1], axis=1)


def _redundant(training: Training) -> dict[str, Floats]:
    """As in `Equation`."""
    kept, root, found = training.estimable[0], training.root[:, :-1], {}
    sizes = np.linalg.norm(root, axis=0) / np.sqrt(training.count)
    for term, span in training.design.terms.items():
        if len(own := np.setdiff1d(1 + np.arange(span.start, span.stop), kept)):
            relations = np.eye(len(sizes))[:, own]
            relations[kept] = (
                -np.linalg.lstsq(root[:, kept] / sizes[kept], root[:, own])[0] / sizes[kept, None]
            )
            found[term] = relations / np.where(sizes[own] > 0, sizes[own], 1)
    return found
