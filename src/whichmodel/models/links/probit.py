"""The probability is the standard normal CDF of the linear predictor."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import HALF_LOG_2PI
from whichmodel.models.links.base import Link


class Probit(Link):
    name = "probit"
    domain = "probability"

    def forward(self, value: Floats) -> Floats:
        return ndtri(value)

    def inverse(self, eta: Floats) -> Floats:
        return ndtr(eta)

    def natural(self, eta: Floats) -> Floats:
        return log_ndtr(eta) - log_ndtr(-eta)

    def natural_derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        log_height = -(eta**2) / 2 - HALF_LOG_2PI
        below, above = np.exp(log_height - log_ndtr(eta)), np.exp(log_height - log_ndtr(-eta))
        return below + above, above * (above - eta) - below * (below + eta)
