"""Which contender to use, and whether the top scorer's lead may be luck.

Only contenders enter, as models × rows of log scores, so a hopeless candidate changes nothing.
"""

import numpy as np
from scipy.special import chdtr, softmax

from whichmodel.core.arrays import Floats
from whichmodel.decide.decision import SMALL_GAP, first_best

# In elpd. A term is a little less likely to be needed than not, and a lucky one is picked more often.
_PER_PARAMETER = 0.3
# Gaps in elpd are estimates, so they count for less than their face value.
_TEMPERING = 0.8
# Effective sizes are estimates, so a model is simpler only by at least this.
_SIMPLER = 0.5
_MANY = 8
_CHI_SQUARE_MEDIAN = 0.455


def plausibility(totals: Floats, sizes: Floats, design_effect: float) -> Floats:
    """Weights that sum to 1. An unknown size counts as the largest."""
    known = np.nan_to_num(sizes, nan=np.fmax.reduce(sizes, initial=0))
    return softmax(_TEMPERING * (totals / design_effect - _PER_PARAMETER * known))


def recommend(scores: Floats, sizes: Floats, design_effect: float = 1.0) -> int:
    """The top scorer, or a simpler model close behind it: whichever is nearest to the contenders' average.

    A term that most plausible models share is thus kept, and one that only a lucky model has is dropped.
    """
    totals = scores.sum(1)
    top = first_best(totals)
    simpler = (sizes <= sizes[top] - _SIMPLER) & (totals > totals[top] - SMALL_GAP)
    eligible = np.append(top, np.flatnonzero(simpler))
    average = plausibility(totals, sizes, design_effect) @ scores
    distances = (scores[eligible] - average).var(1)
    return int(eligible[distances.argmin()])


def chance_of_lead(totals: Floats, sizes: Floats) -> tuple[int, float] | None:
    """For many contenders: the middling one of the simplest, and how often luck gives such a lead over it.

    A model with d idle parameters more gains χ²_d / 2 in fit and pays d for it. The contenders' gains are
    taken to be independent, which overstates the chance for nested ones.
    """
    sizes = np.zeros(len(sizes)) if np.isnan(sizes).any() else np.round(sizes)
    simplest = np.flatnonzero(sizes == sizes.min())
    baseline = int(simplest[np.argsort(totals[simplest])[(len(simplest) - 1) // 2]])
    lead, extra = totals.max() - totals[baseline], np.delete(sizes, baseline) - sizes.min()
    if len(sizes) < _MANY or lead < 1e-6:
        return None
    needed = 2 * (lead + extra) + _CHI_SQUARE_MEDIAN * (extra == 0)
    return baseline, float(1 - chdtr(np.maximum(extra, 1), needed).prod())
