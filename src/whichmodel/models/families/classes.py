"""What the families of classes share. A response is its class's position, from 0."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.models.families.base import Family, Parameter
from whichmodel.models.links.base import LOGIT, Link

MOST_CLASSES = 30


class ClassFamily(Family):
    location = Parameter("class", LOGIT)
    support = "classes"
    discrete = True
    ratios = (("logit", "odds"),)

    def __init__(self, link: Link | None = None, labels: Sequence[str] = ("1", "2", "3")) -> None:
        super().__init__(link)
        self.labels, self.given_link = labels, self.link

    def of(self, labels: Sequence[str], y: Floats) -> Self:
        """For a response with these classes."""
        return type(self)(self.given_link, labels)

    @abstractmethod
    def chances(self, eta: Floats, *rest: Floats) -> Floats:
        """Of each class, along a new first axis."""

    def supports(self, y: Floats) -> Bools:
        return np.isin(y, np.arange(len(self.labels)))

    def shares(self, y: Floats) -> Floats:
        """Each class has half a row more, so that none is empty."""
        counts = np.bincount(y.astype(np.intp), minlength=len(self.labels)) + 0.5
        return counts / counts.sum()

    def mean(self, eta: Floats, *rest: Floats) -> Floats:
        return np.tensordot(np.arange(len(self.labels)), self.chances(eta, *rest), 1)

    def curvature(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        found = self.curvatures(y, eta, *rest)
        assert found is not None
        return found[0, 0]

    def cdf(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        return sum((each * (k <= y) for k, each in enumerate(self.chances(eta, *rest))), np.zeros(()))

    def simulate(self, rng: np.random.Generator, eta: Floats, *rest: Floats) -> Floats:
        chances = self.chances(eta, *rest)
        left, drawn = rng.random(chances.shape[1:]), np.zeros(chances.shape[1:])
        for chance in chances[:-1]:
            left -= chance
            drawn += left > 0
        return drawn
