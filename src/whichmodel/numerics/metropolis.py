"""Independence Metropolis: all proposals are drawn and evaluated at once (Tierney 1994)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.numerics.importance import shrunk_moments, tempered_weights
from whichmodel.numerics.psis import pareto_k

_BURN_IN = 25
# The weights are tempered by the first of these that leaves enough proposals with some.
_POWERS = (1.0, 0.8, 0.6, 0.4)


@dataclass(frozen=True, eq=False)
class Run:
    """`pareto_k` is that of the importance ratios: when it is high, the proposal misses part of the target.

    `better_proposal` is the target's mean and spread, where enough proposals had weight to estimate them.
    """

    points: Floats
    pareto_k: float
    better_proposal: tuple[Floats, Floats] | None


def independence_metropolis(
    log_density: Callable[[Floats], Floats],
    centre: Floats,
    spread: Floats,
    df: float,
    chains: int,
    draws: int,
    thin: int,
    rng: np.random.Generator,
) -> Run:
    """Propose from a multivariate t with `df` degrees of freedom."""
    size, steps = len(centre), _BURN_IN + draws * thin
    count = chains * steps
    stretch, hurdles = np.sqrt(df / rng.chisquare(df, (count, 1))), rng.exponential(size=count).tolist()
    noise = rng.standard_normal((size, count)).T * stretch
    proposals = centre + noise @ spread.T
    ratios = log_density(proposals) + (df + size) / 2 * np.log1p((noise**2).sum(1) / df)

    states, current, listed = [], 0, ratios.tolist()
    for index, (ratio, hurdle) in enumerate(zip(listed, hurdles, strict=True)):
        if index % steps == 0 or ratio + hurdle > listed[current]:
            current = index
        states.append(current)
    points = proposals[np.reshape(states, (chains, steps))[:, _BURN_IN::thin].ravel()]
    if not np.isfinite(ratios.max()):
        return Run(points, np.inf, None)

    for power in _POWERS:
        weights = tempered_weights(ratios, power)
        if 1 / (weights @ weights) > 10 * size + 50:
            mean, root = shrunk_moments(noise, weights)
            return Run(points, pareto_k(ratios), (centre + spread @ mean, 1.1 * spread @ root))
    return Run(points, pareto_k(ratios), None)
