"""Stacking: the mixture of models with the highest held-out log density (Yao et al. 2018).

The optimum is found by Newton steps on a few models at a time. Maximising mean(log mixture) − sum(weights)
over non-negative weights gives a sum of 1 by itself, so each step is a quadratic problem with bounds alone.
Inside this module, densities are models × rows and each row's largest is 1.
"""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined

OPTIMALITY = 1e-8
TWIN_TOLERANCE = 2e-9
_AIM = 1e-10
_MAX_STEPS = 200


def stack(log_densities: Floats) -> Floats:
    """The stacking weights for rows × models of held-out log densities.

    No mixture beats the result by more than `OPTIMALITY` per row; `Undefined` is raised if that cannot be
    shown. Models that agree on every row share their weight evenly.

    >>> stack(np.log([[0.9, 0.1], [0.9, 0.1], [0.1, 0.9]])).round(4)
    array([0.7083, 0.2917])
    """
    return _optimum(_relative_densities(log_densities))


def _relative_densities(log_densities: Floats) -> Floats:
    shifted = np.array(log_densities.T, dtype=float, order="C")
    largest = shifted.max(axis=0)
    if not (largest < np.inf).all():
        row = np.argmin(largest < np.inf)
        raise InputError(
            f"Stacking needs log densities, but position {row} holds NaN or +inf. Drop that row."
        )
    # A row that every model calls impossible favours none of them.
    impossible = np.isneginf(largest)
    shifted[:, impossible] = largest[impossible] = 0.0
    shifted -= largest
    return np.exp(shifted, out=shifted)


def _optimum(densities: Floats) -> Floats:
    weights = _covering_start(densities)
    for _ in range(_MAX_STEPS):
        mixture, gradient = _mixture_and_gradient(densities, weights)
        used = weights > 0
        if gradient.max() < 1 + _AIM and gradient[used].min() > 1 - _AIM:
            break
        promising = np.argsort(-gradient)[: 2 * max(8, int(used.sum()))]
        used[promising[gradient[promising] > 1]] = True
        weights[used] = _newton_step(densities[used] / mixture, gradient[used], weights[used])
    weights = _shared_among_twins(densities, weights)
    excess = _mixture_and_gradient(densities, weights)[1].max() - 1
    if not excess < OPTIMALITY:
        raise Undefined(f"Stacking stopped up to {excess:.1g} per row short of its optimum.", "no_weights")
    return weights


def _mixture_and_gradient(densities: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mixture = weights @ densities
    return mixture, densities @ (1 / mixture) / len(mixture)


def _covering_start(densities: Floats) -> Floats:
    """A sparse mixture under which no row is nearly impossible, which Newton steps are slow to mend."""
    models, rows = densities.shape
    favourite = densities.sum(axis=1).argmax()
    missed = densities[favourite] < 0.05
    counts = np.bincount(densities[:, missed].argmax(axis=0), minlength=models)
    counts[favourite] += rows - missed.sum()
    return counts / rows


def _newton_step(ratios: Floats, gradient: Floats, weights: Floats) -> Floats:
    """Better weights, from each model's density divided by the mixture's."""
    curvature = ratios @ ratios.T / ratios.shape[1]
    # The ridge makes twins solvable. It pulls towards the present weights, so the optimum stays put.
    ridge = 1e-12 * (1 + curvature.diagonal())
    step = _nonnegative_minimum(curvature + np.diag(ridge), 2 * gradient - 1 + ridge * weights) - weights
    change = step @ ratios
    length = 0.9 / max(0.9, -change.min())
    slope = (gradient - 1) @ step
    while length > 1e-6 and slope > 1e-14:
        if np.log1p(length * change).mean() - length * step.sum() > 0.01 * length * slope:
            break
        length /= 2
    moved = weights + length * step
    return moved / moved.sum()


def _nonnegative_minimum(matrix: Floats, linear: Floats) -> Floats:
    """The x ≥ 0 that minimises x'·matrix·x / 2 − linear'·x, by least squares in the matrix's root."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls  # It takes a while to load.

    upper = cholesky(matrix, check_finite=False)
    return nnls(
        upper, solve_triangular(upper, linear, trans="T", check_finite=False), maxiter=30 * len(linear)
    )[0]


def _shared_among_twins(densities: Floats, weights: Floats) -> Floats:
    # Twins have equal totals, which rules out nearly every pair without reading its rows.
    totals = densities.sum(axis=1)
    used = np.flatnonzero(weights)
    alike = np.abs(totals - totals[used, None]) <= TWIN_TOLERANCE * totals[used, None]
    shared = weights.copy()
    for index in np.flatnonzero(alike.sum(axis=1) > 1):
        own, others = densities[used[index]], np.flatnonzero(alike[index])
        twins = others[(np.abs(densities[others] - own) <= TWIN_TOLERANCE * own + 1e-300).all(axis=1)]
        shared[twins] = shared[twins].mean()
    return shared
