"""What the families with extra zeros share. `zi`, the last parameter, is the chance of a structural zero."""

from typing import ClassVar

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.distributions import Beta
from whichmodel.models.families.base import Curvatures, Family, Parameter
from whichmodel.models.links.base import LOGIT, Link

ZI = Parameter("zi", LOGIT, prior=Beta(0.5, 0.5), range=(1e-11, 1 - 1e-11))


class ExtraZeros(Family):
    """The other rows follow the `plain` family."""

    plain: ClassVar[Family]

    def __init__(self, link: Link | None = None) -> None:
        plain = self.plain
        self.location, self.extras = plain.location, (*plain.extras, ZI)
        self.discrete, self.spike = plain.discrete, not plain.discrete
        self.support = plain.support if plain.discrete else "numbers from 0"
        self.ratios = plain.ratios
        super().__init__(link)

    def supports(self, y: Floats) -> Bools:
        return (y == 0) | self.plain.supports(y)

    def range_of(self, extra: Parameter, y: Floats) -> tuple[float, float]:
        return extra.range if extra == ZI else self.plain.range_of(extra, y)

    def error_variance(self, *rest: Floats) -> Floats | None:
        return self.plain.error_variance(*rest[:-1])

    def plain_curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        found = self.plain.curvatures(y, eta, *rest)
        assert found is not None
        return found

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        return (1 - rest[-1]) * self.plain.information(eta, *rest[:-1])

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        others = self.simulate_others(rng, eta, *rest[:-1])
        return np.where(rng.random(others.shape) < rest[-1], 0.0, others)

    def simulate_others(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        return self.plain.simulate(rng, eta, *rest)
