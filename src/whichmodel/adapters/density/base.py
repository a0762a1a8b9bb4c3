"""A model's own densities, as functions of many unconstrained points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whichmodel.adapters.spill import batches, scratch
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.numerics.sources import as_log_likelihood

_BATCH_CELLS = 2**17
_OVERHEAD = 1000
_EVALUATIONS_PER_DRAW, _SMALL_BUDGET = 40, 6e8


@dataclass(frozen=True, eq=False)
class Free:
    """A variable that was sampled. `axes` label its elements. The prior of a `root` depends on no other.

    `distribution` is the name of its class in the library. It is `transformed` if it was sampled so.
    """

    name: str
    axes: Sequence[Sequence[Any]]
    distribution: str
    root: bool
    transformed: bool
    multivariate: bool


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each free variable is in a point, and which `terms` are each `extra`, prior and observed row."""

    places: dict[str, slice]
    extras: dict[str, slice]
    priors: dict[str, slice]
    rows: dict[str, slice]

    @classmethod
    def of(cls, sizes: Mapping[str, int], *widths: Mapping[str, int]) -> "Layout":
        starts = np.cumsum([0, *(sum(part.values()) for part in widths)])
        return cls(end_to_end(sizes), *(end_to_end(part, s) for part, s in zip(widths, starts, strict=False)))

    @property
    def width(self) -> int:
        return max(span.stop for part in (self.extras, self.priors, self.rows) for span in part.values())


class Density(ABC):
    """A point is the model's free variables, unconstrained, flattened and laid end to end.

    Its log density is a sum of terms: each `Potential` or factor, each element's prior, and each row.
    `natural` has the draws of each free variable, as draws × its shape. `rows` counts those of each observed.
    """

    extra_term = "Potential"  # What the library calls one.
    natural: Mapping[str, Any]
    chains: int
    seed = 0

    def __init__(self, rows: Mapping[str, int]) -> None:
        self.rows, self.cost = rows, sum(rows.values())
        # By observed variable, where it is a transform of the response: each row's log slope.
        self.log_slopes: dict[str, Floats] = {}

    @property
    @abstractmethod
    def free(self) -> Sequence[Free]: ...

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @property
    @abstractmethod
    def extras(self) -> Sequence[str]:
        """The names of the terms that are neither a prior nor observed."""

    @property
    @abstractmethod
    def discrete(self) -> Sequence[str]:
        """The free variables that are."""

    @abstractmethod
    def improper(self, names: Sequence[str]) -> str | None:
        """Why the density of these variables is known not to integrate to 1."""

    @abstractmethod
    def handwritten(self) -> Sequence[str]:
        """The variables whose density is the user's own code, and so may lack its constant."""

    @abstractmethod
    def centre(self, name: str) -> Floats:
        """Of a root's prior, on its natural scale."""

    @abstractmethod
    def unconstrained(self, natural: Mapping[str, Any]) -> Floats: ...

    @abstractmethod
    def own_terms(self, points: Floats) -> Floats:
        """Points × terms."""

    @abstractmethod
    def mass_between(self, name: str, low: Floats, high: Floats) -> Callable[[Floats], Floats]:
        """A function from points to the log probability of each row's interval."""

    @abstractmethod
    def simulator(self, name: str) -> Callable[[Floats], Floats]:
        """A function from points to new rows, which starts from the same random numbers each time."""

    def require_own_draws(self) -> None:  # noqa: B027
        """Refuse a model that is not the one that was sampled, where that can be told."""

    @property
    def batch_size(self) -> int:
        """The points whose terms fit the cache together."""
        return int(np.clip(_BATCH_CELLS // self.layout.width, 8, 256))

    @property
    def work(self) -> int:
        """Of one evaluation, in terms."""
        return self.cost + _OVERHEAD

    @property
    def repair_budget(self) -> float:
        """In evaluations: fewer than NUTS took to make the draws, unless the model is small."""
        return max(_EVALUATIONS_PER_DRAW * len(self.points), _SMALL_BUDGET / self.work)

    @cached_property
    def points(self) -> Floats:
        return self.unconstrained(self.natural)

    @cached_property
    def at_points(self) -> Floats:
        return self.log_density(self.points)

    def terms(self, points: Floats, reduce: Callable[[Floats], Floats] = lambda terms: terms) -> Floats:
        """`reduce` is applied to a few points at a time, so that all their terms are never held."""
        found, size = [], self.batch_size
        for start in range(0, len(points), size):
            terms = self.own_terms(points[start : start + size])
            for name, log_slope in self.log_slopes.items():
                terms[:, self.layout.rows[name]] += log_slope
            with np.errstate(invalid="ignore"):
                found.append(np.array(reduce(terms)))
        return np.concatenate(found)

    def log_density(self, points: Floats) -> Floats:
        return self.terms(points, lambda terms: terms.sum(1))

    def total(self, points: Floats, spans: Sequence[slice]) -> Floats:
        return self.terms(
            points, lambda terms: sum((terms[:, s].sum(1) for s in spans), np.zeros(len(terms)))
        )

    def log_likelihood(self, points: Floats, name: str, rows: Ints | slice) -> Floats:
        return self.terms(points, lambda terms: terms[:, self.layout.rows[name]][:, rows])

    def at_draws(
        self, name: str, function: Callable[[Floats], Floats], draws: Ints | None = None
    ) -> LogLikelihood:
        points = self.points if draws is None else self.points[draws]
        values = scratch((len(points), self.rows[name]))
        for some in batches(*values.shape):
            values[some] = function(points[some])
        return as_log_likelihood(values.reshape(self.chains if draws is None else 1, -1, self.rows[name]))


def end_to_end(sizes: Mapping[str, int], start: int = 0) -> dict[str, slice]:
    ends = (start + np.cumsum(list(sizes.values()), dtype=int)).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


def sizes_of(shapes: Mapping[str, Sequence[int]]) -> dict[str, int]:
    return {name: math.prod(shape) for name, shape in shapes.items()}
