"""Candidates, their fits, and the separate things that a fit may be able to do.

A criterion names the one capability that it needs, and skips a fit that lacks it. A fit that has a method
but cannot answer this time raises `Undefined` with the reason. Rows are positions in the fit's own target.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, get_args, runtime_checkable

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Bools, Floats, Ints, Rows
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.target import Target


@dataclass(frozen=True)
class Needs:
    """The columns that a candidate reads. Those in `labels` are categories, whatever they look like."""

    columns: tuple[str, ...] = ()
    labels: frozenset[str] = field(default_factory=frozenset)


class Fit(Protocol):
    """A candidate bound to its rows. Costly work waits until a capability is used."""

    @property
    def target(self) -> Target: ...

    @property
    def kind(self) -> str:
        """A word or two that fits before "model": the family, or the library."""

    @property
    def findings(self) -> Sequence[Finding]:
        """What has come up so far. The comparison fills in the model's name."""


@runtime_checkable
class Candidate(Protocol):
    def needs(self, table: pd.DataFrame | None) -> Needs: ...

    def bind(self, table: pd.DataFrame | None, seed: int) -> Fit:
        """`table` holds the rows that every candidate can use."""

    def describe(self) -> str:
        """One line that lets a reader rebuild the candidate."""


@dataclass(frozen=True)
class Maximum:
    """The maximised log-likelihood on the original response, and the fitted means.

    `residuals` are the slopes of each row's log-likelihood along its linear predictor.
    """

    log_lik: float
    fitted: Floats | None
    residuals: Floats


@runtime_checkable
class Maximised(Protocol):
    @property
    def n_params(self) -> int:
        """Every estimated parameter, sigma included."""

    @property
    def jacobian(self) -> float:
        """What a transform of the response adds to the log-likelihood, in all."""

    def maximum(self) -> Maximum: ...


@runtime_checkable
class Predicting(Protocol):
    def held_out_means(self, splits: Sequence[Split]) -> Iterator[Floats]:
        """For each split, the predictive mean of its test rows after fitting its training rows alone."""


@runtime_checkable
class Forecasting(Protocol):
    def held_out_log_densities(self, splits: Sequence[Split]) -> Iterator[Floats]:
        """For each split, the log predictive density of its test rows."""


@runtime_checkable
class Estimating(Protocol):
    def coefficients(self, splits: Sequence[Split]) -> Iterator[dict[str, float]]:
        """For each split, the maximum-likelihood coefficients of its training rows; NaN if there are none."""


@runtime_checkable
class Posterior(Protocol):
    def log_likelihood(self) -> LogLikelihood: ...


@dataclass(frozen=True, eq=False)
class Trace:
    """Chains × draws for each scalar parameter, in the user's own units, and how they were drawn."""

    parameters: dict[str, Floats]
    sampler: str
    independent: bool = False
    diverging: Bools | None = None


@runtime_checkable
class Traced(Protocol):
    def trace(self) -> Trace: ...


@dataclass(frozen=True, eq=False)
class Joint:
    """Posterior draws in unconstrained coordinates, with densities that take any points × dimensions array.

    `log_density` is prior times likelihood with every constant and Jacobian, so it integrates to the
    evidence. `log_likelihood(points, rows)` is points × rows. `widened(factor)` is `log_density` with the
    priors that many times wider. `cost` is roughly the number of terms in one evaluation of `log_density`.
    `scored` is to `log_likelihood` as in `LogLikelihood`. `without(points, rows)` is `log_density` with those
    rows left out, where that can be had without subtracting them.
    """

    draws: Floats
    chains: int
    log_density: Callable[[Floats], Floats]
    log_likelihood: Callable[[Floats, Ints], Floats]
    cost: int
    widened: Callable[[float], Callable[[Floats], Floats]] | None = None
    scored: Callable[[Floats, Ints], Floats] | None = None
    without: Callable[[Floats, Ints], Floats] | None = None


@runtime_checkable
class HasJoint(Protocol):
    def joint(self) -> Joint: ...


@runtime_checkable
class LeavesOut(Protocol):
    @property
    def leave_out_method(self) -> str:
        """What completes "LOO was"."""

    def leave_out(self, rows: Ints) -> Floats:
        """log p(row | all other rows) for each of `rows` by a shortcut of the fit's own; NaN if it fails."""


@dataclass(frozen=True)
class Estimate:
    """A value with its Monte Carlo error, which is 0 where the method is exact."""

    value: float
    se: float
    method: str
    reliable: bool = True


@runtime_checkable
class KnowsEvidence(Protocol):
    def log_evidence(self, width: float = 1.0) -> Estimate | None:
        """The evidence with priors `width` times as wide, or None where it has to come from the joint."""


@runtime_checkable
class TestsPoints(Protocol):
    def log_density_ratio(self, parameter: str, value: float) -> Estimate:
        """The log of the posterior over the prior density of one parameter at `value`."""


@runtime_checkable
class Simulating(Protocol):
    """Draws are numbered as in the fit's log-likelihood."""

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        """Draws × rows of new responses, one from each of these posterior draws."""


@runtime_checkable
class Thinning(Protocol):
    def log_likelihood_at(self, draws: Ints, rows: Ints) -> Floats:
        """Draws × rows of the log-likelihood, from a fit that computes it and so can skip the rest."""


@runtime_checkable
class KnowsPrior(Protocol):
    def prior_density(self, parameter: str, values: Floats) -> Floats:
        """The marginal prior density of a parameter of the trace; NaN where it has no closed form."""


@runtime_checkable
class PredictsNewRows(Protocol):
    def predictive(self, table: pd.DataFrame, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """For `count` draws × the table's rows: the response's mean (NaN if none), and a draw of it."""


@runtime_checkable
class Roundable(Protocol):
    def rounded(self) -> Fit:
        """The same fit, scored by the probability of y ± ½ so that it can meet a model of counts."""


def can(fit: object, capability: Any) -> bool:
    """`isinstance` for a protocol, but by class: that is quicker, and runs none of the fit's properties."""
    kind: Any = type(fit)
    return _has(kind, capability)


@cache
def _has(kind: type, capability: Any) -> bool:
    options = get_args(capability) or (capability,)
    return any(all(hasattr(kind, name) for name in vars(o) if not name.startswith("_")) for o in options)
