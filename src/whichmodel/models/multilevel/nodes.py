"""How many nodes an integral over a linear predictor needs."""

from functools import cache

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.observations import Observations
from whichmodel.numerics.quadrature import far_nodes, log_sum, normal_grid

# Under each looseness, so many Gauss-Hermite nodes. They are right to about 1e-5.
_COUNTS = ((0.02, 3), (0.2, 5), (0.7, 9))
_MOST_BY_DIMENSIONS = {2: 13, 3: 5}
MOST_DIMENSIONS = 5


def bending(observations: Observations, extras: list[Floats]) -> Floats:
    """`Observations.bending`, wherever the linear predictor lies."""
    family = observations.family
    if not observations.bends_with_spread:
        return np.ones(1)
    anywhere = family.name == family.distribution and family.link.domain != "probability"
    return observations.bending(np.zeros(1) if anywhere else observations.linearised(), *extras)


def nodes_for(looseness: Floats, dimensions: int = 1) -> tuple[Floats, Floats]:
    """Nodes × dimensions of a standard normal, and a column of log weights."""
    worst = np.fmax.reduce(looseness, axis=None, initial=0)
    # A rule is still good to 1e-3 at thrice its limit, so a few loose rows need not set it for all.
    worst = min(worst, np.fmax(worst / 3, 1.5 * looseness.mean()))
    count = next((count for most, count in _COUNTS if worst < most), None)
    if dimensions == 1:
        return normal_grid(count, 1) if count else _far()
    most = _MOST_BY_DIMENSIONS.get(dimensions, 3)
    return normal_grid(min(count or most, most), dimensions)


@cache
def _far() -> tuple[Floats, Floats]:
    nodes, log_widths = far_nodes()
    log_weights = log_widths - nodes**2 / 2
    return nodes[:, None], (log_weights - log_sum(log_weights))[:, None]
