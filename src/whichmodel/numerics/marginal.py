"""A posterior's marginal density at one value, however far in the tail."""

from collections.abc import Callable

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.sampling import Estimate
from whichmodel.numerics.reweighting import log_evidence_ratio


def log_marginal_density(
    draws: Floats, log_density: Callable[[Floats], Floats], direction: Floats, value: float, chains: int
) -> Estimate:
    """The log density of `draws @ direction` at `value`.

    That is the evidence of the slice where it equals `value`, over the whole evidence. Giving the slice a
    normal thickness makes it a density in the same space, which the draws can be reweighted to.
    """
    along = draws @ direction
    mean, sd = along.mean(), along.std()
    follow = (along - mean) @ draws / (len(draws) * sd**2)  # How every coordinate moves with it.
    follow /= follow @ direction

    def thick_slice(points: Floats) -> Floats:
        at = points @ direction
        thickness = -(((at - mean) / sd) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sd)
        return log_density(points + np.outer(value - at, follow)) + thickness

    return log_evidence_ratio(draws, log_density(draws), thick_slice, chains=chains)
