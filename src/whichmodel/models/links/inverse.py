"""The mean is one over the linear predictor."""

from whichmodel.core.arrays import Floats
from whichmodel.models.links.base import Link


class Inverse(Link):
    name = "inverse"
    domain = "reciprocal"

    def forward(self, value: Floats) -> Floats:
        return 1 / value

    def inverse(self, eta: Floats) -> Floats:
        return 1 / eta

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        return -(eta**-2), 2 * eta**-3
