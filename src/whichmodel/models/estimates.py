"""A fit's coefficients with their standard errors."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.fit import RegressionFit
from whichmodel.models.naming import coefficients
from whichmodel.models.regression import Regression
from whichmodel.numerics.least_squares import invert_triangle

_STEP = 1e-4  # In sds. Only the cuts of an ordinal model are not linear in the parameters.


def estimates_with_errors(fit: RegressionFit) -> dict[str, tuple[float, float]]:
    """By maximum likelihood. A multilevel model, or one with no maximum, has its posterior means and sds."""
    regression, training = fit.state.regression, fit.training
    kept = np.isin(np.arange(len(training.all_rows.origin)), training.estimable[0])
    kept, at = np.tile(kept, training.family.locations), regression.estimates.parameters
    if fit.formula.is_multilevel or regression.estimates.obstacle or regression.estimates.on_edge:
        names, draws = coefficients(training, kept, at[None]), fit.draws.trace().parameters
        return {
            name: (float(draws[name].mean()), float(draws[name].std())) for name in names if name in draws
        }
    moved = coefficients(training, kept, np.vstack([at, at + _STEP * _deviations(regression)]))
    return {
        name: (float(own[0]), float(np.linalg.norm(own[1:] - own[0])) / _STEP) for name, own in moved.items()
    }


def _deviations(regression: Regression) -> Floats:
    """Rows whose cross products are the covariance of the parameters."""
    training, found = regression.training, regression.estimates
    if found.peak is not None:
        coordinates = regression.likelihood.coordinates
        return coordinates.parameters(found.peak.points + found.peak.spreads[0].T) - found.parameters
    kept, upper = training.estimable
    deviations = np.zeros((len(kept), len(found.parameters)))
    deviations[:, kept] = (
        invert_triangle(upper[:-1, :-1]).T * upper[-1, -1] / np.sqrt(training.count - len(kept))
    )
    return deviations
