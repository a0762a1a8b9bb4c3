"""LOO in place of cross-validation, for a posterior that cannot be refitted. The user has to ask for it."""

from typing import Any

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.facets import Fit, PosteriorDraws
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import ABSOLUTE_ERROR, BRIER, CRPS, LOG_SCORE, LOO, Quantity
from whichmodel.core.record import Assessment, Scores
from whichmodel.criteria import loo
from whichmodel.criteria.setting import Setting
from whichmodel.numerics.crps import crps
from whichmodel.numerics.psis import k_threshold, psis_weights

_BLOCK_ROWS = 256
_STANDS_IN = Finding(
    "loo_stands_in",
    "It cannot be refitted, so its LOO stands in for cross-validation. LOO trains on more rows, which "
    "favours it slightly; more folds narrow the gap.",
)


def assess(fit: Fit, draws: PosteriorDraws, setting: Setting) -> Assessment:
    assert setting.basis is not None
    if setting.basis.is_error:
        try:
            return _error(fit, draws, setting.basis, np.random.default_rng(setting.seed))
        except Undefined:  # With no predictive draws it lacks this basis.
            return Assessment()
    found, key = loo.assess(fit, setting), LOG_SCORE.key
    doubts = {key: found.doubts[LOO.key]} if LOO.key in found.doubts else {}
    return Assessment({key: found.values[LOO.key]}, {key: found.scores[LOO.key]}, [_STANDS_IN], doubts)


def _error(fit: Fit, draws: PosteriorDraws, basis: Quantity, rng: np.random.Generator) -> Assessment:
    source, y, classes = draws.log_likelihood(), fit.target.values, fit.target.classes

    def block(rows: slice) -> Floats:
        drawn = draws.replicate(np.arange(source.draws), rows, rng)
        if y is None:
            raise InputError(f"The {basis.ranks.unit} needs the observed response, which this fit lacks.")
        weights, k = psis_weights(source.block(rows), source.r_eff or 1.0)
        mean = (weights * drawn).sum(0)
        if basis == CRPS:
            errors = crps(drawn, y[rows], weights, sampled=True)
        elif basis == ABSOLUTE_ERROR:
            errors = np.abs(y[rows] - mean)
        elif basis == BRIER and classes:
            errors = np.sum([_squared(drawn == v, y[rows] == v, weights) for v in classes.values], axis=0)
        else:
            errors = _squared(drawn, y[rows], weights)
        return np.array([errors, mean, k])

    starts = range(0, source.rows, _BLOCK_ROWS)
    errors, mean, k = np.hstack(
        [block(slice(start, min(start + _BLOCK_ROWS, source.rows))) for start in starts]
    )
    unreliable, key = k > k_threshold(source.draws), basis.key
    scores = Scores(errors, {"unreliable": unreliable.astype(float)})
    doubts = {key: "Pareto k is too high in some rows"} if unreliable.any() else {}
    return Assessment({key: scores.mean}, {key: scores}, [_STANDS_IN], doubts, None if classes else mean)


def _squared(drawn: Any, observed: Any, weights: Floats) -> Floats:
    """Less the Monte Carlo variance of the mean, which would otherwise count as error."""
    mean = (weights * drawn).sum(0)
    return (observed - mean) ** 2 - ((weights * (drawn - mean)) ** 2).sum(0)
