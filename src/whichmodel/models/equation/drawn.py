"""New rows whose linear predictors come as draws."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.predictive import Predictive
from whichmodel.models.observations import Observations

_AVERAGED_DRAWS, _BATCH = 2000, 100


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
