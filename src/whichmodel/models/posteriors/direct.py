"""What the ways to LOO without draws have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.facets import DirectLoo
from whichmodel.models.observations import Observations
from whichmodel.models.posteriors.base import Inference

# The number of data sets that a check may ask for.
SIMULATIONS = 400
# A row with more leverage than this is predicted by the prior alone.
LONE_LEVERAGE = 0.95


class BuiltInLoo(DirectLoo):
    def __init__(self, posterior: Inference, seed: int) -> None:
        self._posterior, self._seed = posterior, seed
        self.size = posterior.prior.size + len(posterior.prior.extras)
        self.rounded = posterior.training.all_rows.observations.rounded

    @abstractmethod
    def parameters(self, count: int, rng: np.random.Generator) -> Floats:
        """Sets of coefficients and extras to simulate from."""

    @cached_property
    def _simulated(self) -> Floats:
        return self.parameters(SIMULATIONS, np.random.default_rng([self._seed, *b"parameters"]))

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        data = self._posterior.training.data.take(rows)
        return data.observations.replicate(rng, *data.at(self._simulated[draws]))


def waic_penalty(observations: Observations, weights: Floats, predictors: Sequence[Floats]) -> Floats:
    """The log-likelihood's variance over the nodes; for rescored rows, its covariance with the score."""
    fitted = observations.log_likelihood(*predictors)
    fitted = fitted - weights @ fitted
    scored = observations.scored.log_likelihood(*predictors) if observations.rescored else fitted
    return weights @ (fitted * scored)
