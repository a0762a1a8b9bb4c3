"""What the estimates of evidence from posterior draws have in common. Draws come chain after chain."""

from collections.abc import Callable

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.wording import counted
from whichmodel.numerics.convergence import effective_size

LogDensity = Callable[[Floats], Floats]

FEWEST_PER_CHAIN = 25


def segments(draws: int, chains: int, count: int) -> list[Ints]:
    """Cut every chain into `count` runs. Each result holds the positions of one run, as chains × draws."""
    if chains < 1 or draws % chains or draws // chains < FEWEST_PER_CHAIN:
        raise InputError(
            f"{draws:,} draws do not make {counted(chains, 'equal chain')} of at least {FEWEST_PER_CHAIN}. "
            "Check the number of chains, or sample more."
        )
    return np.array_split(np.arange(draws).reshape(chains, -1), count, axis=1)


def thinned(positions: Ints, needed: float) -> Ints:
    """Evenly spaced draws from each chain: at least `needed` in all, if there are that many."""
    return positions[:, :: max(1, int(positions.size / max(needed, FEWEST_PER_CHAIN * len(positions))))]


def evaluate(density: LogDensity, points: Floats) -> Floats:
    """The log density at points that may lie far out, where overflow and NaN mean no mass."""
    with np.errstate(all="ignore"):
        values = np.asarray(density(points), dtype=np.float64)
    if values.shape != (len(points),):
        raise InputError(
            f"The log density gave shape {values.shape} for {len(points):,} points. "
            "It must take a points × dimensions array and return one value for each point."
        )
    return np.where(np.isnan(values), -np.inf, values)


def log_mean(log_values: Floats) -> float:
    top = log_values.max()
    return float(top + np.log(np.exp(log_values - top).mean()) if np.isfinite(top) else top)


def relative_variance(log_values: Floats) -> float:
    """Variance over squared mean. As weights, n values are worth n / (1 + this) equal ones."""
    top = log_values.max()
    if not np.isfinite(top):
        return np.inf
    values = np.exp(log_values - top)
    return float(values.var() / values.mean() ** 2)


def tempered_weights(log_ratios: Floats, power: float) -> Floats:
    weights = np.exp(power * (log_ratios - log_ratios.max()))
    return weights / weights.sum()


def shrunk_moments(noise: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean, and a root of the covariance, for the next proposal.

    Both are shrunk towards those of standard noise, by as many points as there are dimensions.
    """
    mean, trust = weights @ noise, 1 / (1 + noise.shape[1] * weights @ weights)
    covariance = trust * ((noise - mean).T * weights) @ (noise - mean) + (1 - trust) * np.eye(len(mean))
    return trust * mean, np.linalg.cholesky(covariance)


def effective_draws(log_values: Floats) -> float:
    """How many independent draws these chains × draws are worth, for their mean."""
    if not np.isfinite(log_values.max()):
        return 1.0
    return float(effective_size(np.exp(log_values - log_values.max())[..., None])[0])
