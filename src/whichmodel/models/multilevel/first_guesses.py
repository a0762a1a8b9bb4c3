"""Where the search for the hyperparameters begins: the method of moments, on the plain model's residuals."""

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.density import Coordinates
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.rows import Rows
from whichmodel.models.posteriors.general import GeneralPosterior
from whichmodel.models.regression import Regression

# A curve may look straight from one sd and be wiggly from another. So starts free these shares of it.
_SHARES_FREE = (0.05, 0.2, 0.45, 0.8)


def first_guesses(plain: Regression, rows: Rows, hyperparameters: Hyperparameters, curve_of: Ints) -> Floats:
    """With curves there are several, and the last is the most wiggly."""
    family, observations = plain.training.family, plain.training.data.observations
    if family.discrete:
        posterior = plain.posterior
        assert isinstance(posterior, GeneralPosterior)
        coordinates, point = posterior.coordinates, posterior.mode
        predictors, noise = coordinates.data.at(point), 1.0
        slopes, weights = observations.gradient(*predictors)[0], observations.information(*predictors)
    else:
        coordinates = Coordinates(plain.training, plain.prior)
        point = coordinates.rough_points()[0]
        residuals = observations.linearised() - coordinates.data.at(point)[0]
        noise = float(residuals.std()) or 1.0
        slopes, weights = residuals / noise**2, np.full(len(residuals), noise**-2)

    roots = []
    for term in rows.columns.terms:
        sums = np.array([np.bincount(term.codes, slopes * z) for z in term.loadings.T])
        sizes = np.array([np.bincount(term.codes, weights * z**2) for z in term.loadings.T])
        shares = np.nan_to_num((sums**2 - sizes).sum(1) / (sizes**2).sum(1) / noise**2)
        roots.append(np.diag(noise * np.sqrt(shares.clip(0.01, 2))))
    left = max(1 - sum((root**2).sum() for root in roots) / noise**2, 0.1)  # Of the plain model's error.
    powers = [{0: 0.5, 1: -1, None: 0}[extra.collapse] for extra in family.extras]
    extras = point[coordinates.size :] + np.log(left) * np.array(powers)
    bends = rows.columns.dense[:, rows.columns.dense.shape[1] - len(curve_of) :]
    errors = 1 / np.sqrt(np.maximum(weights @ bends**2, 1e-300))
    # A bend is free once the sd passes its standard error.
    by_curve = [np.quantile(errors[curve_of == curve], _SHARES_FREE) for curve in np.unique(curve_of)]
    of_fixed = [np.ones((1, 1))] * (len(hyperparameters.covariances) - len(roots) - len(by_curve))
    starts = np.transpose(by_curve)[..., None, None] if by_curve else np.empty((1, 0))
    return np.array([hyperparameters.point([*roots, *sds, *of_fixed], extras) for sds in starts])
