"""What every link provides, and the natural link of each kind of parameter."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit, logit

from whichmodel.core.arrays import Floats


class Link(ABC):
    """Families are written on the natural scale of their `domain`: the value, its log or its log odds."""

    name: ClassVar[str]
    domain: ClassVar[Literal["real", "positive", "probability"]]
    latent_variance: ClassVar[float] = np.nan  # Of the distribution whose CDF is the inverse of the link.

    @abstractmethod
    def forward(self, value: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, eta: Floats) -> Floats: ...

    def natural(self, eta: Floats) -> Floats:
        """The parameter on its natural scale, precise far into the tails."""
        return eta

    def natural_derivatives(self, eta: Floats) -> tuple[Floats, Floats] | None:
        """The first two of `natural`, or None if this is the natural link."""
        return None


class Identity(Link):
    name = "identity"
    domain = "real"

    def forward(self, value: Floats) -> Floats:
        return value

    def inverse(self, eta: Floats) -> Floats:
        return eta


class Log(Link):
    name = "log"
    domain = "positive"

    def forward(self, value: Floats) -> Floats:
        return np.log(value)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)


class Logit(Link):
    name = "logit"
    domain = "probability"
    latent_variance = np.pi**2 / 3

    def forward(self, value: Floats) -> Floats:
        return logit(value)

    def inverse(self, eta: Floats) -> Floats:
        return expit(eta)


IDENTITY, LOG, LOGIT = Identity(), Log(), Logit()
