"""The distribution that a shrunk model gives some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.predictive import Integrated, Predictive
from whichmodel.models.equation.drawn import DrawnRows
from whichmodel.models.equation.moments import Moments
from whichmodel.models.multilevel.group_integrals import with_noise
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.regression import Shrunk


@dataclass(eq=False)
class ShrunkRows(DrawnRows):
    """Rows whose linear predictor has this `centre` and `variance`, and `unknown` more from new groups.

    Draws need the `loadings` of `Ridge.uncertainty`, and the `codes` of the groups.
    """

    observations: Observations
    extras: Floats
    floor: float
    centre: Floats
    variance: Floats
    unknown: Floats
    loadings: Floats | None = None
    codes: Ints | None = None

    @cached_property
    def _extras(self) -> list[Floats]:
        return list(self.extras[:, None, None])

    @cached_property
    def _shift(self) -> Floats:
        """On a log scale, doubt about a row would otherwise raise its mean, and without limit."""
        return -self.variance / 2 * is_on_log_scale(self.observations)

    def _wide(self, centre: Floats, variance: Floats) -> WideRows:
        return WideRows(self.observations, np.atleast_2d(centre), variance[None], self._extras)

    def mean(self) -> Floats:
        if self.observations.censoring is not None:
            raise Undefined("A censored response has no squared error.")
        variance = self.unknown + self.variance * (not is_on_log_scale(self.observations))
        return np.maximum(self._wide(self.centre, variance).mean()[0], self.floor)

    def log_density(self) -> Floats:
        observations, centre, variance = (
            self.observations,
            self.centre + self._shift,
            self.variance + self.unknown,
        )
        if observations.family.gaussian:
            return observations.scored.log_likelihood(centre[None], with_noise(variance, self._extras))[0]
        densities = self._wide(centre, variance).log_densities()[0]
        if not observations.rescored:
            return densities
        at = centre, *self.extras[:, None]
        return np.minimum(
            densities + observations.scored.log_likelihood(*at) - observations.log_likelihood(*at), 0
        )

    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        extras = (np.broadcast_to(each, (count, 1)) for each in self._extras)
        return [self._with_new_groups(self._known(count, rng), rng), *extras]

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        eta = self._known(count, rng)
        try:
            means = self._wide(eta, self.unknown).mean()
        except Undefined:
            means = np.full_like(eta, np.nan)
        responses = self.observations.simulate(rng, self._with_new_groups(eta, rng), *self._extras)
        return np.maximum(means, self.floor), np.maximum(responses, self.floor)

    def integrated(self) -> list[tuple[Integrated, float]]:
        centre = np.array(np.broadcast_arrays(self.centre + self._shift, *self.extras))
        root = np.zeros((len(centre), *centre.shape))
        root[0, 0] = np.sqrt(self.variance)
        moments = Moments.of(self.observations, centre, root, self.unknown)
        return [(replace(moments, floor=self.floor), 1.0)]

    def _known(self, count: int, rng: np.random.Generator) -> Floats:
        assert self.loadings is not None
        assert self.codes is not None
        groups, own = np.unique(self.codes, return_inverse=True)
        within = np.sqrt(np.maximum(self.variance - (self.loadings**2).sum(1), 0))
        shared = rng.standard_normal((count, self.loadings.shape[1])) @ self.loadings.T
        return self.centre + self._shift + shared + within * rng.standard_normal((count, len(groups)))[:, own]

    def _with_new_groups(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(eta, np.sqrt(self.unknown)) if self.unknown.any() else eta


def is_on_log_scale(observations: Observations) -> bool:
    family = observations.family
    return (
        family.link.domain == "positive"
        or family.distribution.endswith("lognormal")
        or bool(observations.transform)
    )


@dataclass(eq=False)
class ClassRows(Predictive):
    """Each class's chance against the rest, scaled to sum to 1."""

    observations: Observations
    parts: Sequence[ShrunkRows]

    def chances(self) -> Floats:
        return softmax(np.log(np.column_stack([part.mean() for part in self.parts]) + 1e-300), axis=1)

    def log_density(self) -> Floats:
        return np.log(
            self.chances()[np.arange(len(self.observations)), self.observations.modelled.astype(int)]
        )

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        assert self.observations.classes is not None
        below = self.chances().cumsum(1)[:, :-1]
        drawn = self.observations.classes.values[(rng.random((count, len(below), 1)) > below).sum(2)]
        return np.full_like(drawn, np.nan), drawn


def reach_of(fit: Shrunk) -> Floats:
    """On a log scale, effects that are each plausible can multiply to a mean far past any that was fitted."""
    fitted = fit.eta - fit.offset
    return np.array([fitted.min(), fitted.max()] if is_on_log_scale(fit.observations) else [-np.inf, np.inf])


def floor_of(fit: Shrunk) -> float:
    """A normal model of a response that was never negative predicts no negative one."""
    return 0.0 if fit.observations.values.min() >= 0 else -np.inf
