"""A fit's coefficients with their standard errors."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.fit import RegressionFit
from whichmodel.models.naming import coefficients
from whichmodel.models.posteriors.general import GeneralPosterior
from whichmodel.models.regression import Regression
from whichmodel.numerics.least_squares import invert_triangle

_STEP = 1e-4  # In sds. Only the cuts of an ordinal model are not linear in the parameters.


def estimates_with_errors(fit: RegressionFit) -> dict[str, tuple[float, float]]:
    """By maximum likelihood. A multilevel model, or one with no maximum, has its posterior's."""
    training = fit.training
    kept = np.tile(
        np.isin(np.arange(len(training.all_rows.origin)), training.estimable[0]), fit.family.locations
    )
    if fit.formula.is_multilevel:
        names = coefficients(training, kept, np.zeros((1, training.data.spans[-1].stop)))
        draws = fit.draws.trace().parameters
        return {
            name: (float(draws[name].mean()), float(draws[name].std())) for name in names if name in draws
        }
    at, deviations = _normal_approximation(fit.state.regression)
    moved = coefficients(training, kept, np.vstack([at, at + _STEP * deviations]))
    return {
        name: (float(own[0]), float(np.linalg.norm(own[1:] - own[0])) / _STEP) for name, own in moved.items()
    }


def _normal_approximation(regression: Regression) -> tuple[Floats, Floats]:
    """The parameters, and rows whose cross products are their covariance."""
    training, found = regression.training, regression.estimates
    if found.peak is None:
        kept, upper = training.estimable
        sigma = upper[-1, -1] / np.sqrt(max(training.count - len(kept), 1))
        deviations = np.zeros((len(kept), len(found.parameters)))
        deviations[:, kept] = sigma * invert_triangle(upper[:-1, :-1]).T
        return found.parameters, deviations
    peak, coordinates = found.peak, regression.likelihood.coordinates
    if (found.obstacle or found.on_edge) and isinstance(regression.posterior, GeneralPosterior):
        peak, coordinates = regression.posterior.peak, regression.posterior.coordinates
    at = coordinates.parameters(peak.points[0])
    return at, coordinates.parameters(peak.points + peak.spreads[0].T) - at
