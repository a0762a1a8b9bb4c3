"""The complementary log-log: the chance of at least one event, at the rate exp(eta)."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.links.base import Link


class Cloglog(Link):
    name = "cloglog"
    domain = "probability"
    latent_variance = np.pi**2 / 6

    def forward(self, value: Floats) -> Floats:
        return np.log(-np.log1p(-value))

    def inverse(self, eta: Floats) -> Floats:
        return -np.expm1(-_rate(eta))

    def natural(self, eta: Floats) -> Floats:
        return _rate(eta) + np.log(self.inverse(eta))

    def natural_derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        slope = (rate := _rate(eta)) / -np.expm1(-rate)
        return slope, slope * (1 - slope * np.exp(-rate))


def _rate(eta: Floats) -> Floats:
    return np.exp(np.clip(eta, -700, 300))
