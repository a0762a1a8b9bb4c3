"""A fit's parameters, and how they would vary from sample to sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.observations import Observations
from whichmodel.numerics.standard_errors.base import Errors
from whichmodel.numerics.standard_errors.clustered import Clustered, Influence
from whichmodel.numerics.standard_errors.serial import Serial

Method = Literal["least squares", "maximum likelihood", "posterior"]

# Overdispersion counts if it is both clear and sizable. At 1.1, a 5% test rejects 6% of the time.
_CLEAR, _SIZABLE = 0.01, 1.1


@dataclass(frozen=True, eq=False)
class Clusters:
    """`codes` number each row's group or, `in_time`, its time in ascending order.

    They are `modelled` if the model gives each group an intercept. Its slopes may yet differ between them.
    """

    codes: Ints
    in_time: bool
    modelled: bool = False

    @property
    def noun(self) -> str:
        return "time" if self.in_time else "group"


@dataclass(frozen=True)
class Dispersion:
    """Pearson's: the variance of the response over that which the model gives it."""

    ratio: float
    df: float

    @classmethod
    def of(cls, observations: Observations, predictors: list[Floats], df: float) -> "Dispersion":
        slopes, information = observations.gradient(*predictors)[0], observations.information(*predictors)
        return cls(float(np.nansum(slopes**2 / information) / df) if df > 0 else np.nan, df)

    @property
    def is_excessive(self) -> bool:
        return bool(self.ratio > _SIZABLE and chdtrc(self.df, self.ratio * self.df) < _CLEAR)


@dataclass(frozen=True, eq=False)
class Solution:
    """`parameters` are the coefficients of each location, and then those of each extra on its link's scale.

    They move by `basis` times some coordinates, which the `errors` and the `influence` of any clusters are
    for. A parameter that the basis does not move is aliased, or held at the edge of its range. `dispersion`
    is for a family whose variance follows from its mean, and `draws` of the parameters are a posterior's.
    """

    method: Method
    parameters: Floats
    basis: Floats
    errors: Errors
    influence: Callable[[Ints], Influence]
    dispersion: Dispersion | None = None
    draws: Floats | None = None

    def allowing_for(self, clusters: Clusters) -> Clustered | None:
        """None where the fit is exact, or its derivatives overflow."""
        with np.errstate(all="ignore"):
            found = self.influence(clusters.codes)
        sums = [found.bread.sum(), *(each.slopes.sum() + each.weights.sum() for each in found.scores)]
        return (Serial if clusters.in_time else Clustered)(found) if np.isfinite(sums).all() else None
