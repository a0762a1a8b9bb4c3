"""LOO in place of cross-validation, for a posterior that cannot be refitted. The user has to ask for it."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.facets import Fit, PosteriorDraws
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import LOG_SCORE, LOO, SQUARED_ERROR
from whichmodel.core.record import Assessment, Scores
from whichmodel.criteria import loo
from whichmodel.criteria.setting import Setting
from whichmodel.numerics.psis import k_threshold, psis_weights

_BLOCK_ROWS = 256
_STANDS_IN = Finding(
    "loo_stands_in",
    "It cannot be refitted, so its LOO stands in for cross-validation. LOO trains on more rows, which "
    "favours it slightly; more folds narrow the gap.",
)


def assess(fit: Fit, draws: PosteriorDraws, setting: Setting) -> Assessment:
    if setting.basis == SQUARED_ERROR:
        try:
            return _squared_error(fit, draws, np.random.default_rng(setting.seed))
        except Undefined:  # With no predictive draws it lacks this basis.
            return Assessment()
    found, key = loo.assess(fit, setting), LOG_SCORE.key
    doubts = {key: found.doubts[LOO.key]} if LOO.key in found.doubts else {}
    return Assessment({key: found.values[LOO.key]}, {key: found.scores[LOO.key]}, [_STANDS_IN], doubts)


def _squared_error(fit: Fit, draws: PosteriorDraws, rng: np.random.Generator) -> Assessment:
    source, y, key = draws.log_likelihood(), fit.target.values, SQUARED_ERROR.key

    def block(rows: slice) -> Floats:
        drawn = draws.replicate(np.arange(source.draws), rows, rng)
        weights, k = psis_weights(source.block(rows), source.r_eff or 1.0)
        mean = (weights * drawn).sum(0)
        return np.array([mean, ((weights * (drawn - mean)) ** 2).sum(0), k])

    starts = range(0, source.rows, _BLOCK_ROWS)
    mean, noise, k = np.hstack(
        [block(slice(start, min(start + _BLOCK_ROWS, source.rows))) for start in starts]
    )
    if y is None:
        raise InputError("Squared error needs the observed response, which this fit does not hold.")
    unreliable = k > k_threshold(source.draws)
    # The Monte Carlo variance of the mean would otherwise count as error.
    scores = Scores((y - mean) ** 2 - noise, {"unreliable": unreliable.astype(float)})
    doubts = {key: "Pareto k is too high in some rows"} if unreliable.any() else {}
    return Assessment({key: scores.mean}, {key: scores}, [_STANDS_IN], doubts, mean)
