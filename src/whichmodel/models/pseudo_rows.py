"""The default prior on a log or probability link: Jeffreys' prior, as it is near the posterior's mode.

Firth (1993) showed that Jeffreys' prior acts like half a success and half a failure in each row, times the
row's leverage. Holding those leverages at the mode keeps the mode, and makes the prior one more likelihood.
It is Jeffreys' own where each cell has a coefficient. On a log link the two outcomes are "above" and "below"
the intercept-only fit, which gives an empty cell half an event and leaves the prior proper.
"""

from dataclasses import replace

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.density import Density, Term
from whichmodel.models.families.binomial import BinomialFamily
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Data, Predictor
from whichmodel.numerics.newton import Peaks, inverse_roots

_MOST_ROUNDS = 30
# The leverages are settled once a round moves the linear predictors that have them by less than this.
_SETTLED = 0.02


class _HalfAndHalf(BinomialFamily):
    """Half a success in one trial, which needs no count of orderings."""

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        distance = np.abs(eta)
        return -distance / 2 - np.log1p(np.exp(-distance))


def with_pseudo_rows(density: Density, starts: Floats) -> tuple[Density, Peaks]:
    """The density with the default prior, and its peak. Leverages start from the first of the `starts`."""
    pseudo_rows, data, size = _pseudo_rows(density), density.rows.data, density.coordinates.size
    directions = pseudo_rows.location
    if len(density.prior.default) < size:
        directions = directions.rebased(np.zeros(size), density.coordinates.whiten[:, density.prior.default])
    for _ in range(_MOST_ROUNDS):
        with np.errstate(all="ignore"):
            information = data.observations.information(*data.at(starts[0]))
        leverages = _leverages(directions, information)
        whole = replace(density, others=[Term(pseudo_rows, leverages)])
        peak = whole.smoothed().peak(starts)
        moved, starts = data.location.matrix @ (peak.points[0] - starts[0])[:size], peak.points
        if leverages @ moved**2 < _SETTLED**2:
            break
    return whole, peak


def _leverages(directions: Predictor, information: Floats) -> Floats:
    weights = np.fmin(np.fmax(information, 1e-100), 1e100)
    return weights * directions.variances(inverse_roots(directions.cross_products(weights)[None])[0])


def _pseudo_rows(density: Density) -> Data:
    coordinates, prior, training = density.coordinates, density.prior, density.coordinates.training
    link, location = training.family.link, training.data.location
    # A probability is drawn towards ½, and a mean towards the intercept-only fit.
    anchor = -location.offset.mean() if link.domain == "probability" else training.centre_and_unit[0]
    if len(prior.default) == prior.size:
        predictor = Predictor(coordinates.data.location.matrix, location.matrix @ prior.shift - anchor)
    else:
        predictor = _default_part(density, training.centre_and_unit[0] - anchor)
    family = _HalfAndHalf(link if link.domain == "probability" else None)
    halves, ones = (np.broadcast_to(value, training.count) for value in (0.5, 1.0))
    return Data((predictor,), Observations(family, halves, halves, (ones,)))


def _default_part(density: Density, centre: float) -> Predictor:
    """The part of the linear predictor with no stated prior: some centred slopes, and perhaps its mean."""
    coordinates, prior, training = density.coordinates, density.prior, density.coordinates.training
    columns = training.data.location.matrix @ prior.basis[:, prior.default]
    has_mean = training.design.intercept and prior.default[0] == 0
    if training.design.intercept:
        columns[:, int(has_mean) :] -= columns[:, int(has_mean) :].mean(0)
    offset = np.broadcast_to(centre * has_mean, training.count)
    return Predictor(columns @ coordinates.unwhiten[prior.default], offset)
