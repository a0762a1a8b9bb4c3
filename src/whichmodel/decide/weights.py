"""Model weights that are proportional to the exponential of a score. Each comes in the models' order.

A model whose score is NaN gets the weight NaN, and the others share the whole.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined

REPLICATES = 2000
_EXACT_UNITS = 1000


def pseudo_bma(log_densities: Floats) -> Floats:
    """Weights proportional to exp(elpd), from units × models of held-out log densities.

    >>> pseudo_bma(np.log([[0.6, 0.2], [0.5, 0.5]])).round(2)
    array([0.75, 0.25])
    """
    return _normalised(_informative(log_densities).sum(axis=0))


def pseudo_bma_bootstrap(log_densities: Floats, rng: np.random.Generator) -> Floats:
    """Pseudo-BMA weights averaged over a Bayesian bootstrap of the units (Yao et al. 2018)."""
    units = _informative(log_densities)
    totals = units.sum(axis=0)
    weights = _normalised(totals)
    if len(units) > 1:
        finite = np.isfinite(totals)
        differences = units[:, finite] - units[:, [np.nanargmax(totals)]]
        weights[finite] = softmax(_bootstrap_totals(differences, rng), axis=1).mean(axis=0)
    return weights


def akaike(aic: Floats | Sequence[float]) -> Floats:
    """Weights proportional to exp(−AIC / 2).

    >>> akaike([100.0, 102.0]).round(3)
    array([0.731, 0.269])
    """
    return _normalised(-0.5 * np.asarray(aic, dtype=float))


def posterior_probabilities(log_posterior: Floats | Sequence[float]) -> Floats:
    """The probability of each model, given that one of them is true, from log evidence plus log prior odds.

    >>> posterior_probabilities(np.log([0.03, 0.01])).round(2)
    array([0.75, 0.25])
    """
    return _normalised(np.asarray(log_posterior, dtype=float))


def _informative(log_densities: Floats) -> Floats:
    """Without the units that every scored model calls impossible, which favour none of them."""
    scored = ~np.isnan(log_densities).any(axis=0)
    impossible = np.isneginf(log_densities[:, scored]).all(axis=1) & scored.any()
    return log_densities[~impossible] if impossible.any() else log_densities


def _normalised(scores: Floats) -> Floats:
    known = ~np.isnan(scores)
    if not np.isfinite(scores[known].max(initial=-np.inf)):
        raise Undefined("There are no weights, because the best score is not a finite number.")
    weights = np.full(len(scores), np.nan)
    weights[known] = softmax(scores[known])
    return weights


def _bootstrap_totals(values: Floats, rng: np.random.Generator) -> Floats:
    """Replicates × models of column totals under Dirichlet(1, …, 1) weights on the units.

    The most extreme units get their own exponential weights. The rest are many and none dominates, so their
    weighted sum is drawn from its normal limit, and the cost does not grow with replicates × units.
    """
    centred = values - values.mean(axis=0)
    exact, bulk = centred, centred[:0]
    if len(values) > _EXACT_UNITS:
        spread = centred.std(axis=0)
        order = np.argsort(-(np.abs(centred) / np.where(spread > 0, spread, 1)).max(axis=1))
        exact, bulk = centred[order[:_EXACT_UNITS]], centred[order[_EXACT_UNITS:]]
    shares = rng.standard_exponential((REPLICATES, len(exact)))
    sums, mass = shares @ exact, shares.sum(axis=1)
    if len(bulk):
        bulk_mass, bulk_mean = rng.standard_gamma(len(bulk), REPLICATES), bulk.mean(axis=0)
        root = np.linalg.qr(bulk - bulk_mean, mode="r")
        sums += np.outer(bulk_mass, bulk_mean) + rng.standard_normal((REPLICATES, len(root))) @ root
        mass += bulk_mass
    return values.sum(axis=0) + len(values) * sums / mass[:, None]
