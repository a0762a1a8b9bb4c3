"""Maximum likelihood on all the rows."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Maximum, MaximumLikelihood
from whichmodel.core.findings import Finding
from whichmodel.models.observations import Observations
from whichmodel.models.state import State


class RegressionLikelihood(MaximumLikelihood):
    def __init__(self, state: State) -> None:
        self._state, training = state, state.training
        self.n_params = training.parameter_count
        log_slope = training.all_rows.observations.log_slope
        self.jacobian = 0.0 if log_slope is None else float(log_slope.sum())

    def maximum(self) -> Maximum:
        pointwise = self._state.training.data.observations.scored.log_likelihood(*self._at_maximum())
        return Maximum(float(pointwise.sum()), pointwise)

    def fitted(self) -> Floats | None:
        if (predictors := self._at_centre()) is None:
            return None
        try:
            return self._state.training.data.observations.mean(*predictors)
        except Undefined as reason:
            self._state.note(Finding(reason.code, str(reason)))
            return None

    def residuals(self) -> Floats:
        """The slope of each row's log-likelihood along its linear predictor."""
        return residual_slopes(self._state.training.data.observations, self._at_maximum())

    def _at_centre(self) -> list[Floats] | None:
        state = self._state
        if state.regression.estimates.obstacle and not state.stated:
            return None
        return state.training.data.at(state.regression.centre(state.rng("centre")))

    def _at_maximum(self) -> list[Floats]:
        if (found := self._state.regression.estimates).obstacle:
            raise Undefined(found.obstacle.message, found.obstacle.code)
        return self._state.training.data.at(found.parameters)


def residual_slopes(observations: Observations, predictors: list[Floats]) -> Floats:
    """Among classes with no order, those of the commonest stand for all."""
    if observations.family.locations == 1:
        return observations.gradient(*predictors)[0]
    commonest = np.bincount(observations.modelled.astype(np.intp)).argmax()
    return (observations.modelled == commonest) - observations.chances(*predictors)[commonest]
