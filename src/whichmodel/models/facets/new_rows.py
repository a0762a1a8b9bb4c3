"""Predictions for new rows, which are read as the training rows were."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.facets import NewRows
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.models.predictor import Data
from whichmodel.models.state import State


class RegressionNewRows(NewRows):
    def __init__(self, state: State, formula: Formula) -> None:
        self.state, self.formula = state, formula

    def predict(self, table: pd.DataFrame) -> Predictive:
        return SampledRows(self.read(table), self._parameters)

    def simulate(self, table: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """A response for each row, at the posterior mean."""
        data = self.read(table)
        return data.observations.simulate(rng, *data.at(self._parameters.mean(0)))

    @cached_property
    def _parameters(self) -> Floats:
        return self.state.posterior.coordinates.parameters(self.state.sample.points)

    def read(self, table: pd.DataFrame) -> Data:
        rows = self.state.training.all_rows
        x, offset = rows.design.apply(table)
        blank, trials = np.full(len(table), np.nan), rows.observations.trials
        if trials:
            try:
                given = self.formula.response(table).trials
            except InputError:  # No counts in the table: one trial, so the mean is the probability.
                given = None
            trials = (np.ones(len(table)) if given is None else given,)
        unseen = replace(rows.observations, values=blank, modelled=blank, trials=trials, log_slope=None)
        return rows.data_from(x, offset, unseen)


@dataclass(frozen=True, eq=False)
class SampledRows(Predictive):
    data: Data
    parameters: Floats

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        predictors = self.data.at(self.parameters[np.arange(count) * len(self.parameters) // count])
        try:
            means = self.data.observations.mean(*predictors)
        except Undefined:
            means = np.full_like(predictors[0], np.nan)
        return means, self.data.observations.simulate(rng, *predictors)
