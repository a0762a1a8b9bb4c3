"""Where the search for the hyperparameters begins: the method of moments, on the plain model's residuals."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.density import Coordinates
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.rows import Rows
from whichmodel.models.posteriors.general import GeneralPosterior
from whichmodel.models.regression import Regression

# A curve may look straight from one sd and be wiggly from another, so the search starts at the best of these.
_BEND_SDS = (0.3, 4.0, 50.0)


def first_guesses(plain: Regression, rows: Rows, hyperparameters: Hyperparameters, curves: int) -> Floats:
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
    of_fixed = [np.ones((1, 1))] * (len(hyperparameters.covariances) - len(roots) - curves)
    bends = ([np.full((1, 1), sd * noise)] * curves for sd in (_BEND_SDS if curves else _BEND_SDS[:1]))
    return np.array([hyperparameters.point([*roots, *each, *of_fixed], extras) for each in bends])
