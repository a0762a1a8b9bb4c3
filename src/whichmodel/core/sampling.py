"""Posterior draws of parameters, and what is estimated from them."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from whichmodel.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """A value with its Monte Carlo error, which is 0 where the method is exact.

    `doubt` is a clause that says why it is not `reliable`, where more draws would not help.
    """

    value: float
    se: float
    method: str
    reliable: bool = True
    doubt: str = ""


@dataclass(frozen=True, eq=False)
class Trace:
    """Chains × draws for each scalar parameter, in the user's own units, and how they were drawn."""

    parameters: dict[str, Floats]
    sampler: str
    independent: bool = False
    diverging: Bools | None = None
    of_posterior: bool = True  # Unless the model's own density shows that they are not.


@dataclass(frozen=True, eq=False)
class Joint:
    """Posterior draws in unconstrained coordinates, with densities that take any points × dimensions array.

    `log_density` is prior times likelihood. `log_likelihood(points, rows)` is points × rows. `cost` is
    roughly the number of terms in one evaluation of `log_density`. `scored` is to `log_likelihood` as in
    `LogLikelihood`. `without(points, rows)` is `log_density` with those rows left out, where that can be had
    without subtracting them. Repair may evaluate it at `most_evaluations` points.
    """

    draws: Floats
    chains: int
    log_density: Callable[[Floats], Floats]
    log_likelihood: Callable[[Floats, Ints], Floats]
    cost: int
    scored: Callable[[Floats, Ints], Floats] | None = None
    without: Callable[[Floats, Ints], Floats] | None = None
    most_evaluations: float = inf
