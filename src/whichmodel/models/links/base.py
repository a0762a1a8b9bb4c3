"""What every link provides, and the natural link of each kind of parameter."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
from scipy.special import logit

from whichmodel.core.arrays import Bools, Floats
from whichmodel.numerics.special import logistic


class Link(ABC):
    """Families are written on the natural scale of their `domain`: the value, its log or its log odds."""

    name: str
    domain: Literal["real", "positive", "probability", "reciprocal"]
    latent_variance: float = np.nan  # Of the distribution whose CDF is the inverse of the link.

    @property
    def has_units(self) -> bool:
        """Whether the linear predictor changes its scale with the units of the response."""
        return self.domain in ("real", "reciprocal")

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

    def from_natural(self, values: Floats) -> Floats:
        usual = self.domain != "probability" or self.name == "logit"
        return values if usual else self.forward(logistic(values))

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """The first two derivatives of `inverse`, for a link that can serve another domain than its own."""
        raise NotImplementedError

    def reaches_edge(self, eta: Floats, by: Floats | float) -> Bools:
        """Whether moving eta by so much, either way, could give the parameter an impossible value."""
        return np.zeros(eta.shape, bool)


class Identity(Link):
    name = "identity"
    domain = "real"

    def forward(self, value: Floats) -> Floats:
        return value

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        return np.ones_like(eta), np.zeros_like(eta)


class Log(Link):
    name = "log"
    domain = "positive"

    def forward(self, value: Floats) -> Floats:
        return np.log(value)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        return (value := np.exp(eta)), value


class Logit(Link):
    name = "logit"
    domain = "probability"
    latent_variance = np.pi**2 / 3

    def forward(self, value: Floats) -> Floats:
        return logit(value)

    def inverse(self, eta: Floats) -> Floats:
        return logistic(eta)

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        return (slope := logistic(eta) * logistic(-eta)), -slope * np.tanh(eta / 2)


IDENTITY, LOG, LOGIT = Identity(), Log(), Logit()
