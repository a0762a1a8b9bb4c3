"""The confidence set: every model that could be the best (after Hansen, Lunde and Nason 2011)."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.decide.decision import LEVEL

# More models than this are represented by an even sample, which keeps the cost linear.
_MOST_DECOMPOSED = 100


def confidence_set(sums: Floats, best: int, p_worse: Floats, close: Bools) -> Bools:
    """Which models stay, given their scores as models × units. Those that are `close` to the best always do.

    Among m equal models, any of m (m − 1) ordered pairs could be the top scorer and a model that trails it
    by luck, so the level is divided by that. Models are counted again after each round of ruling out, so
    hopeless ones do not shelter the rest.
    """
    p_better = 1 - p_worse
    kept = close | (p_better >= _level(len(sums)))
    while len(doubtful := np.flatnonzero(kept & ~close & (p_better < _level(2)))):
        counts = _effective_counts(sums[kept], sums[doubtful] - sums[best])
        if not len(out := doubtful[p_better[doubtful] < _level(counts)]):
            break
        kept[out] = False
    return kept


def _level(count: Floats | int) -> Floats:
    count = np.maximum(count, 2)
    return LEVEL / (count * (count - 1))


def _effective_counts(sums: Floats, gaps: Floats) -> Floats:
    """For each of the `gaps`, how many of the models differ from each other on the scale of that gap.

    Twenty polynomials that nearly agree give a straight line hardly more chances to be unlucky than one
    does. So each principal direction in which the models differ counts as one model if it varies as much as
    the gap, and for less if it varies less.
    """
    sample = sums[:: -(-len(sums) // _MOST_DECOMPOSED)]
    scale = max(np.abs(sample).max(), np.abs(gaps).max())
    centred = (sample - sample.mean(0)) / scale
    centred -= centred.mean(1, keepdims=True)
    directions = max(min(centred.shape) - 1, 1)
    variances = np.linalg.eigvalsh(centred @ centred.T)[-directions:, None]
    # A gap between two independent models has twice the variance of each.
    own = np.maximum(sums.shape[1] * (gaps / scale).var(1) / 2, np.finfo(float).tiny)
    shares = (np.clip(variances, 0, own) / own) ** 2
    return 1 + (len(sums) - 1) * shares.mean(0)
