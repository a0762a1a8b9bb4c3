"""The maximum likelihood of many subsets, by the quickest way that is exact for the model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import FitError, Undefined
from whichmodel.core.progress import track
from whichmodel.engine.search.space import Space
from whichmodel.formulas.limits import MAX_GROUP_EFFECTS
from whichmodel.models.facets.likelihood import residual_slopes
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model
from whichmodel.models.predictor import Data, Predictor
from whichmodel.numerics.newton import Expansion, maximise
from whichmodel.numerics.subsets import SubsetSquares, TermColumns, residuals_of, sweep_order

# Listing every subset may take this many numbers in all: about 2²⁰ subsets of single columns.
_MOST_SWEPT = 1.5e7
_EXACT_FIT = 1e-20  # As a share of the total. Fits that are closer than this differ by rounding alone.
_BATCH_CELLS = 2**21
_RIDGE = 1e-10  # It lets Newton's method pass over a redundant column.


class Fits(NamedTuple):
    """Of some subsets: a log-likelihood or score up to a constant, or NaN, and the number of parameters."""

    fits: Floats
    parameters: Floats


class Scorer(ABC):
    """`squares` is the nearest least-squares problem, which suggests what to try next."""

    squares: SubsetSquares

    @abstractmethod
    def __call__(self, subsets: Bools) -> Fits: ...

    @abstractmethod
    def seconds(self, columns: float) -> float:
        """About what one subset takes. It depends on sizes alone, so results repeat."""

    @property
    def most_added(self) -> Floats:
        """A bound on the parameters that each term adds."""
        return self.squares.columns.widths.astype(float)

    def every(self, space: Space) -> tuple[Bools, Fits] | None:
        """All the subsets at once, where there is a quick way."""
        return None

    def gains(self, subset: Bools) -> Floats:
        """What orders the terms that could be added."""
        return self.squares.gains(subset)

    def losses(self, subset: Bools) -> Floats:
        """What orders the terms that could be dropped."""
        return self.squares.losses(subset)


class LeastSquares(Scorer):
    """Normal errors on so many `rows`, with `parameters` in every model. With no rows, their sd is 1."""

    def __init__(self, squares: SubsetSquares, parameters: float, rows: int | None) -> None:
        self.squares, self._parameters, self._rows = squares, parameters, rows

    def __call__(self, subsets: Bools) -> Fits:
        return self._fits(*np.array([self.squares.of(subset) for subset in subsets]).T)

    def seconds(self, columns: float) -> float:
        return 6e-5 + 1e-9 * len(self.squares.root) * columns**2

    def every(self, space: Space) -> tuple[Bools, Fits] | None:
        widths = self.squares.columns.widths
        if 2 ** len(space) > _MOST_SWEPT:
            return None
        left = widths[sweep_order(space.parents, widths)][::-1].cumsum()[::-1] + 1
        if 2.0 ** np.arange(len(space)) @ left**2 > _MOST_SWEPT or not self.squares.can_square:
            return None
        subsets, squares, ranks = self.squares.every(space.parents)
        return subsets, self._fits(squares, ranks)

    def _fits(self, squares: Floats, ranks: Ints) -> Fits:
        if self._rows is None:
            return Fits(-squares / 2, self._parameters + ranks * 1.0)
        shares = np.maximum(squares / (self.squares.total or 1), _EXACT_FIT)
        return Fits(-self._rows / 2 * np.log(shares), self._parameters + ranks * 1.0)


class Newton(Scorer):
    """Any plain model. Subsets climb together, each with the coefficients that it lacks held at 0."""

    def __init__(self, squares: SubsetSquares, base: RegressionFit) -> None:
        likelihood = base.state.regression.likelihood
        self.squares, self._data, self._parameters = (
            squares,
            likelihood.rows.data,
            base.training.parameter_count,
        )
        self._locations, self._size = base.family.locations, likelihood.coordinates.size
        self._start, self._bounds = likelihood.coordinates.rough_points()[0], likelihood.bounds()
        self._unit = base.training.centre_and_unit[1]

    def __call__(self, subsets: Bools) -> Fits:
        width = self._size + self._locations * subsets.any(0) @ self.squares.columns.widths
        size = max(int(_BATCH_CELLS / (max(len(self._data), width) * max(width, 1))), 1)
        batches = (subsets[start : start + size] for start in range(0, len(subsets), size))
        fits = np.concatenate([self._climb(batch)[0] for batch in batches])
        return Fits(fits, self._parameters + self._locations * self._ranks(subsets) * 1.0)

    def seconds(self, columns: float) -> float:
        each_row = 100 * len(self._data.predictors) + (self._locations * columns) ** 2 / 2
        return 5e-5 + 5e-9 * len(self._data) * each_row

    @property
    def most_added(self) -> Floats:
        return super().most_added * self._locations

    def gains(self, subset: Bools) -> Floats:
        _, data, points = self._climb(subset[None])
        slopes = data.observations.gradient(*data.at(points[0]))[: self._locations]
        return self.squares.gains(subset, np.column_stack(slopes))

    def _ranks(self, subsets: Bools) -> Ints:
        if self._independent:
            return subsets @ self.squares.columns.widths
        return np.array([self.squares.of(subset)[1] for subset in subsets])

    @cached_property
    def _independent(self) -> bool:
        rows, columns = self.squares.root.shape
        return columns <= rows and self.squares.rank == columns

    def _climb(self, subsets: Bools) -> tuple[Floats, Data, Floats]:
        """Each subset's maximum, the rows with the columns that any of them has, and where each ended."""
        own = subsets[:, self.squares.columns.owners]
        data = self._with(self.squares.columns.matrix[:, own.any(0)] * self._unit)
        own = own[:, own.any(0)]
        # Each location's new coefficients follow its old ones.
        at = np.repeat([span.stop for span in self._data.spans[: self._locations]], own.shape[1])
        free = np.insert(np.ones((len(own), len(self._start)), bool), at, np.tile(own, self._locations), 1)

        def expand(points: Floats, which: Ints) -> Expansion:
            found, moves = data.expansion(points), free[which]
            curvature = np.where(moves[:, None] & moves[..., None], found.curvature, 0)
            np.einsum("fii->fi", curvature)[:] += np.where(moves, _RIDGE, 1)
            return Expansion(found.value, np.where(moves, found.gradient, 0), curvature)

        low, high = (
            np.insert(ends, at, end) for ends, end in zip(self._bounds, (-np.inf, np.inf), strict=True)
        )
        starts = np.tile(np.insert(self._start, at, 0), (len(own), 1))
        small_step = np.full(len(low), 1e-3)
        small_step[: data.spans[self._locations - 1].stop] *= np.sqrt(len(data) / max(own.shape[1], 1))
        peaks = maximise(expand, starts, low, high, small_step)
        return np.where(np.isfinite(peaks.values), peaks.values, np.nan), data, peaks.points

    def _with(self, columns: Floats) -> Data:
        matrix, old = (
            np.asfortranarray(np.hstack([self._data.location.matrix, columns])),
            self._data.predictors,
        )
        locations = (Predictor(matrix, each.offset) for each in old[: self._locations])
        return replace(self._data, predictors=(*locations, *old[self._locations :]))


class Refitting(Scorer):
    """A model with group terms or smooths, fitted as `compare` would fit it."""

    def __init__(
        self, squares: SubsetSquares, space: Space, base: RegressionFit, table: pd.DataFrame
    ) -> None:
        self.squares, self._space, self._base, self._table = squares, space, base, table
        self._latent = np.array([term.is_latent for term in space.free], bool)

    def __call__(self, subsets: Bools) -> Fits:
        return Fits(*np.array([self._fit(subset) for subset in track(list(subsets), "model")]).T)

    def seconds(self, columns: float) -> float:
        return (0.01 + 1e-6 * len(self._table) * (5 + columns)) * (1 if self._base.family.gaussian else 3)

    @property
    def most_added(self) -> Floats:
        """A smooth has a slope and a variance for each of its columns."""
        most = np.where(self._latent, 2, 1) * super().most_added * self._base.family.locations
        return np.where(self._latent & (most == 0), MAX_GROUP_EFFECTS**2, most)

    def gains(self, subset: Bools) -> Floats:
        try:
            residuals = self._bound(subset).maximum_likelihood.residuals()[:, None]
        except (FitError, Undefined):
            residuals = None
        return np.where(self._latent, np.inf, self.squares.gains(subset, residuals))

    def losses(self, subset: Bools) -> Floats:
        """Least squares knows nothing of a variance, so such terms are decided first."""
        return np.where(self._latent, np.inf, super().losses(subset))

    def _bound(self, subset: Bools) -> RegressionFit:
        return Model(self._space.formula(subset), self._base.kind).bind(self._table, self._base.state.seed)

    def _fit(self, subset: Bools) -> tuple[float, float]:
        try:
            (fit := self._bound(subset)).hurry()
            return fit.maximum_likelihood.maximum().log_lik, fit.maximum_likelihood.n_params
        except (FitError, Undefined, np.linalg.LinAlgError):
            return np.nan, np.nan


class Summed(Scorer):
    """One least-squares problem for each class against the rest, of which all but one count."""

    def __init__(self, parts: Sequence[LeastSquares]) -> None:
        self._parts, self.squares, self._share = parts, parts[0].squares, 1 - 1 / len(parts)

    def __call__(self, subsets: Bools) -> Fits:
        return Fits(*self._share * np.sum([part(subsets) for part in self._parts], axis=0))

    def seconds(self, columns: float) -> float:
        return sum(part.seconds(columns) for part in self._parts)

    @property
    def most_added(self) -> Floats:
        return super().most_added * (len(self._parts) - 1)

    def gains(self, subset: Bools) -> Floats:
        return np.sum([part.gains(subset) for part in self._parts], axis=0)

    def losses(self, subset: Bools) -> Floats:
        return np.sum([part.losses(subset) for part in self._parts], axis=0)


def scorer_for(space: Space, base: RegressionFit, table: pd.DataFrame) -> Scorer:
    """`base` is the model with no free term."""
    training, held = base.training, base.training.orthonormal()
    observations = training.data.observations
    response = observations.linearised() - training.data.location.offset
    if training.family.locations > 1:
        response = residual_slopes(observations, training.data.at(base.state.regression.estimates.parameters))
    columns = TermColumns.beyond(held, *space.columns(table), len(space))
    squares = SubsetSquares(columns, residuals_of(held, response))
    if not space.is_plain:
        return Refitting(squares, space, base, table)
    if training.gaussian:
        return LeastSquares(squares, training.parameter_count, training.count)
    return Newton(squares, base)
