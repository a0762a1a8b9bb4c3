"""The default average: stacking, held near the contenders' plausibility. Scores are models × rows."""

from dataclasses import dataclass, replace

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.decide.decision import LEVEL, SMALL_GAP, is_clear_gain
from whichmodel.decide.paired import Difference, difference
from whichmodel.decide.recommend import plausibility
from whichmodel.decide.units import Units
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.stacking import stack

# The plausible mixture is credited with this many rows that no other predicts.
_PRIOR_ROWS = 2
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Pool:
    """The models to average. Any may get weight by stacking, but only `contenders` get some in advance."""

    scores: Floats
    sizes: Floats
    contenders: Bools
    design_effect: float

    def weights(self) -> Floats:
        """Stack the models with their own plausible mixture, which keeps the weight unless they beat it."""
        prior = np.zeros(len(self.scores))
        totals, sizes = self.scores[self.contenders].sum(1), self.sizes[self.contenders]
        prior[self.contenders] = plausibility(totals, sizes, self.design_effect)
        rows = self.scores.shape[1]
        extended = np.full((len(prior) + 1, rows + round(_PRIOR_ROWS * self.design_effect)), -np.inf)
        extended[:-1, :rows] = self.scores
        extended[-1, :rows] = _mixture(self.scores, prior)
        extended[-1, rows:] = 0
        stacked = stack(extended.T)
        return stacked[:-1] + stacked[-1] * prior

    def clear_gain(self, weights: Floats, model: int, units: Units) -> Difference | None:
        """How far the average beats this one model, on rows that did not set its weights."""
        single = self.scores[model]
        codes = units.codes(len(single))
        count = codes.max() + 1
        if count < 2 * _FOLDS or (_mixture(self.scores, weights) - single).sum() < SMALL_GAP:
            return None
        folds = codes * _FOLDS // count if units.ordered else codes % _FOLDS
        averaged = np.empty(len(single))
        for fold in range(_FOLDS):
            held = folds == fold
            from_others = replace(self, scores=self.scores[:, ~held]).weights()
            averaged[held] = _mixture(self.scores[:, held], from_others)
        of_average, of_single = units.sums(np.array([averaged, single]))
        gain = difference(of_average, of_single, units)
        return gain if is_clear_gain(gain) and gain.p_worse < LEVEL / 2 else None


def _mixture(scores: Floats, weights: Floats) -> Floats:
    used = weights > 0
    return log_sum(scores[used] + np.log(weights[used, None]))
