"""The evidence of a changed model relative to a fitted one, from the fitted model's draws.

If θ is drawn from density / Z and T is invertible, other(Tθ) |T′(θ)| / density(θ) has the mean ∫other / Z.
Moving the draws to match the other density's moments (Paananen et al. 2021) makes its variance small.
"""

import math
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.sampling import Estimate
from whichmodel.numerics.importance import (
    LogDensity,
    effective_draws,
    evaluate,
    log_mean,
    relative_variance,
    segments,
    thinned,
)
from whichmodel.numerics.moves import Move, fit_move
from whichmodel.numerics.psis import k_threshold, pareto_k

MOST_EVALUATIONS = 80_000
FEWEST_EFFECTIVE = 50
LARGEST_VARIANCE = 3
_ERROR_AIM = 0.005
_FEWEST_PER_HALF = 500


def log_evidence_ratio(draws: Floats, log_density: Floats, other: LogDensity, *, chains: int) -> Estimate:
    """log(∫exp(other) / ∫exp(density)), given draws × dimensions from the density and its log at each.

    >>> x = np.random.default_rng(0).normal(size=(4000, 1))
    >>> far = log_evidence_ratio(x, -x[:, 0] ** 2 / 2, lambda t: 3 - (t[:, 0] - 20) ** 2 / 2, chains=4)
    >>> round(far.value, 2), far.reliable
    (3.0, True)
    """
    return reweighted(draws, log_density, other, chains=chains).ratio


@dataclass(frozen=True, eq=False)
class Reweighted:
    """With `log_weights`, the `points` are a sample from the other density."""

    ratio: Estimate
    points: Floats
    log_weights: Floats


def reweighted(
    draws: Floats,
    log_density: Floats,
    other: LogDensity,
    *,
    chains: int,
    max_evaluations: int = MOST_EVALUATIONS,
    other_at_draws: Floats | None = None,
) -> Reweighted:
    """`other` must have no mass where the density has none at all.

    It is evaluated at no more than `max_evaluations` points, or once at each draw if that is more and
    `other_at_draws` is missing.
    """
    early, late = segments(len(draws), chains, 2)
    if not (np.isfinite(draws).all() and np.isfinite(log_density).all()):
        raise InputError("The draws and their log density must be finite. Check the fit that made them.")
    if other_at_draws is None:
        other_at_draws = evaluate(other, draws)
        max_evaluations -= len(draws)
    plain = np.where(np.isnan(other_at_draws), -np.inf, other_at_draws) - log_density
    budget = (max_evaluations - len(draws)) // 2
    unmoved = _combined([plain[early], plain[late]], "importance sampling")
    # A move would flatter the draws that it was fitted to, so each half is moved as the other half suggests.
    fits = [
        fit_move(draws[half], log_density[half], plain[half], other, budget)
        for half in (late.ravel(), early.ravel())
    ]
    if not any(fits):
        return Reweighted(unmoved, draws, plain)
    points, parts = zip(
        *(
            _moved(*fit, half, draws, log_density, other) if fit else (draws[half.ravel()], plain[half])
            for fit, half in zip(fits, (early, late), strict=True)
        ),
        strict=True,
    )
    moved = _combined(list(parts), "moment matching")
    # Any move spoils the neck of a funnel. The draws may then do better unmoved, if they miss no mass.
    if unmoved.reliable and unmoved.se < moved.se and moved.value - unmoved.value < min(2 * moved.se, 0.2):
        return Reweighted(unmoved, draws, plain)
    return Reweighted(moved, np.vstack(points), np.concatenate([part.ravel() for part in parts]))


def _moved(
    move: Move, variance: float, half: Ints, draws: Floats, log_density: Floats, other: LogDensity
) -> tuple[Floats, Floats]:
    """As many of the half's draws as the move's misfit calls for, and chains × draws of their log ratios."""
    some = thinned(half, max(_FEWEST_PER_HALF, variance / _ERROR_AIM**2))
    points, log_jacobian = move.apply(draws[some.ravel()])
    return points, (evaluate(other, points) + log_jacobian - log_density[some.ravel()]).reshape(some.shape)


def _combined(parts: list[Floats], method: str) -> Estimate:
    """Average the halves' chains × draws of log ratios, and judge the result."""
    means = np.array([log_mean(part) for part in parts])
    value = log_mean(means)
    if not np.isfinite(means).all():
        return Estimate(value, math.inf, method, reliable=False)
    variances = np.array([relative_variance(part) for part in parts])
    sizes = np.array([effective_draws(part) for part in parts])
    errors = np.sqrt(variances / sizes)
    se = math.hypot(*(errors * np.exp(means - value) / 2))
    reliable = (
        (sizes / (1 + variances)).min() >= FEWEST_EFFECTIVE
        and variances.max() < LARGEST_VARIANCE
        and abs(means[0] - means[1]) <= 4 * math.hypot(*errors) + 0.01
        and is_light_tailed(np.concatenate([part.ravel() for part in parts]) - value)
    )
    return Estimate(value, se, method, bool(reliable))


def is_light_tailed(log_weights: Floats) -> bool:
    k = pareto_k(log_weights)
    largest_share = np.exp(log_weights.max()) / len(log_weights)
    return bool(k < k_threshold(len(log_weights)) or hardly_counts(largest_share, k))


def hardly_counts(largest_share: Floats | float, k: Floats | float) -> Bools:
    """Pareto k ignores scale, so it is allowed to be higher where even the largest weight is so small."""
    return largest_share < 0.01 ** np.maximum(1, k)
