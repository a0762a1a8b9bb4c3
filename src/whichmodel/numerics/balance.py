"""Whether draws come from a density, by detailed balance.

If they do, as many flow across any point by a step +δ as by a step −δ, when each is accepted with Barker's
probability. That holds for any density, edges and kinks included, and the flows are bounded.
"""

import numpy as np
from scipy.special import expit

from whichmodel.core.arrays import Floats
from whichmodel.numerics.bridge import fit_normal
from whichmodel.numerics.convergence import effective_size
from whichmodel.numerics.importance import LogDensity, evaluate, segments, thinned

_TO_CHOOSE, _TO_TEST = 2000, 1000
_AXES = 3
# A net flow counts if it is beyond doubt, in standard errors, and is not tiny.
_CLEAR, _SMALL = 5.0, 0.01


def is_balanced(draws: Floats, log_density: LogDensity, chains: int) -> bool:
    """Half of the draws choose the directions in which the density is least like them, and half test those.

    >>> x = np.random.default_rng(0).normal(size=(4000, 2))
    >>> is_balanced(x, lambda t: -(t**2).sum(1) / 2, 4), is_balanced(x, lambda t: -(t**2).sum(1), 4)
    (True, False)
    """
    early, late = segments(len(draws), chains, 2)
    normal, some = fit_normal(draws[early.ravel()]), thinned(late, _TO_TEST)
    first, points = draws[thinned(early, _TO_CHOOSE).ravel()], draws[some.ravel()]
    at_first, here = evaluate(log_density, first), evaluate(log_density, points)
    if not (np.isfinite(at_first).all() and np.isfinite(here).all()):
        return False
    flows = []
    for direction in _suspect_directions((first - normal.centre) @ normal.whiten, at_first):
        step, place = direction @ normal.root, (points - normal.centre) @ normal.whiten @ direction
        up, down = (expit(evaluate(log_density, points + sign * step) - here) for sign in (1, -1))
        flows += [up - down, up * (place + 0.5) - down * (place - 0.5)]
    by_chain = np.stack(flows, axis=-1).reshape(*some.shape, -1)
    errors = by_chain.std(axis=(0, 1)) / np.sqrt(effective_size(by_chain))
    return not (np.abs(by_chain.mean(axis=(0, 1))) > np.fmax(_CLEAR * errors, _SMALL)).any()


def _suspect_directions(z: Floats, log_density: Floats) -> list[Floats]:
    """Those of the linear and the quadratic parts of the log density, less that of standard normal z."""
    misfit = log_density + (z**2).sum(1) / 2
    misfit = np.clip(misfit, *np.quantile(misfit, [0.005, 0.995]))
    misfit -= misfit.mean()
    curvatures, axes = np.linalg.eigh((z.T * misfit) @ z)
    directions = [misfit @ z, *axes.T[np.argsort(-np.abs(curvatures))[:_AXES]]]
    return [direction / norm for direction in directions if (norm := np.linalg.norm(direction)) > 0]
