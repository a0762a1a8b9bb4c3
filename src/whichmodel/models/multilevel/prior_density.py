"""The marginal prior density of one parameter, for the figure of prior and posterior."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models import prior_density as plain
from whichmodel.models.multilevel.parameters import of_variances
from whichmodel.models.multilevel.state import MultilevelState

_DRAWS = 200_000
_GRID = np.linspace(-25, 25, 2001)


def prior_density(state: MultilevelState, parameter: str, values: Floats) -> Floats:
    """That of an sd or a correlation is counted from draws, since it may mix several parameters."""
    if parameter not in of_variances(state.layout, state.draws.roots):
        return plain.prior_density(state.plain, parameter, values)
    hyperparameters, rng = state.model.hyperparameters, state.plain.rng("prior")
    mode, roots = state.model.posterior.mode.point, []
    for covariance, span in zip(hyperparameters.covariances, hyperparameters.spans, strict=True):
        points = np.empty((_DRAWS, covariance.size))
        for axis, along in enumerate(np.eye(covariance.size)):
            with np.errstate(all="ignore"):
                heights = np.nan_to_num(
                    covariance.log_prior(mode[span] + _GRID[:, None] * along), nan=-np.inf
                )
            masses = np.exp(heights - heights.max())
            points[:, axis] = mode[span][axis] + np.interp(
                rng.random(_DRAWS), (masses.cumsum() - masses / 2) / masses.sum(), _GRID
            )
        roots.append(covariance.root(points))
    drawn, width = np.sort(of_variances(state.layout, roots)[parameter]), np.ptp(values) / 40
    low, high = (-1, 1) if parameter.startswith("cor") else (0, np.inf)
    starts, ends = np.clip([values - width, values + width], low, high)
    with np.errstate(all="ignore"):
        shares = (np.searchsorted(drawn, ends) - np.searchsorted(drawn, starts)) / _DRAWS / (ends - starts)
    return np.where((values > low) & (values < high), shares, np.nan)
