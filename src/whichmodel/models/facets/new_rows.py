"""Predictions for new rows, which are read as the training rows were."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.facets import NewRows
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.censoring import Censoring
from whichmodel.formulas.formula import Formula
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Data
from whichmodel.models.state import State

_AVERAGED_DRAWS, _BATCH = 2000, 100


class RegressionNewRows(NewRows):
    def __init__(self, state: State, formula: Formula) -> None:
        self.state, self.formula = state, formula
        self.classes = state.training.all_rows.observations.classes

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
        return rows.new_rows(table, unseen_rows(rows.observations, self.formula, table))


def unseen_rows(fitted: Observations, formula: Formula, table: pd.DataFrame) -> Observations:
    """With their trials and bounds, and no response."""
    blank, trials = np.full(len(table), np.nan), fitted.trials
    if trials:
        try:
            given = formula.response(table).trials
        except InputError:  # No counts in the table: one trial, so the mean is the probability.
            given = None
        trials = (np.ones(len(table)) if given is None else given,)
    if censoring := fitted.censoring:
        censoring = Censoring(np.zeros(len(table), np.intp), censoring.bounds and formula.bounds(table))
    return replace(fitted, values=blank, modelled=blank, trials=trials, log_slope=None, censoring=censoring)


class DrawnRows(Predictive):
    """Rows whose linear predictors come as draws."""

    observations: Observations

    @abstractmethod
    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        """Draws × rows of each."""

    def chances(self) -> Floats:
        return self._averaged(self.observations.chances).T

    def cdf(self, values: Floats) -> Floats:
        """`values` may be sets × rows."""
        return self._averaged(partial(self.observations.cdf, values[..., None, :]))

    def _where_possible(
        self, means: Floats, predictors: list[Floats], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """With new responses. A row has neither if its link most likely gives it no possible mean."""
        responses, link = self.observations.simulate(rng, *predictors), self.observations.family.link
        if not (outside := link.reaches_edge(predictors[0], 0.0)).any():
            return means, responses
        lost, infinite = outside.mean(0) > 0.5, outside & (link.domain == "reciprocal")
        return np.where(lost | infinite, np.nan, means), np.where(lost, np.nan, responses)

    def _averaged(self, function: Callable[..., Floats]) -> Floats:
        predictors = self.predictors(_AVERAGED_DRAWS, np.random.default_rng(0))
        batches = zip(*(np.split(each, _AVERAGED_DRAWS // _BATCH) for each in predictors), strict=True)
        return np.mean([function(*batch).mean(-2) for batch in batches], axis=0)


@dataclass(eq=False)
class SampledRows(DrawnRows):
    data: Data
    parameters: Floats

    def __post_init__(self) -> None:
        self.observations = self.data.observations

    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        return self.data.at(self.parameters[np.arange(count) * len(self.parameters) // count])

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        predictors = self.predictors(count, rng)
        try:
            means = self.observations.mean(*predictors)
        except Undefined:
            means = np.full_like(predictors[0], np.nan)
        return self._where_possible(means, predictors, rng)
