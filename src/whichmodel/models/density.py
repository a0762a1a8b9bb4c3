"""Prior times likelihood, in coordinates where the posterior is roughly round."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.predictor import Data
from whichmodel.models.prior import Prior
from whichmodel.models.training import Training
from whichmodel.numerics.least_squares import invert_triangle, triangle
from whichmodel.numerics.newton import Expansion, Peaks, maximise

_STEP = 1e-3  # For finite differences of gradients.
# Newton's method stops at a step that moves the linear predictors by less than this, or by less than the
# second on a long table, where every step is dear.
_LAST_STEP, _LAST_LONG_STEP = 1e-4, 1e-3
LONG_TABLE = 10_000


class Coordinates:
    """A point is the location's coefficients, whitened, followed by each extra on its link's scale."""

    def __init__(self, training: Training, prior: Prior) -> None:
        self.training, self.size, self.shift = training, prior.size, prior.shift
        information = training.root[:, :-1] @ prior.basis / training.centre_and_unit[1]
        self.whiten = triangle(np.vstack([information, np.eye(self.size)]))
        self.unwhiten = invert_triangle(self.whiten)
        self.basis = prior.basis @ self.unwhiten

    @cached_property
    def data(self) -> Data:
        return self.of(self.training.data)

    def of(self, data: Data) -> Data:
        """The same rows, as functions of points."""
        return Data((data.location.rebased(self.shift, self.basis), *data.predictors[1:]), data.observations)

    def parameters(self, points: Floats) -> Floats:
        """The coefficients and extras that rows of the design take."""
        coefficients = self.shift + points[..., : self.size] @ self.basis.T
        return np.concatenate([coefficients, points[..., self.size :]], axis=-1)

    def nearest(self, parameters: Floats) -> Floats:
        """The point that fits the training rows most nearly as these `parameters` do."""
        design, (coefficients, extras) = self.training.root[:, :-1], np.split(parameters, [len(self.shift)])
        return np.append(
            np.linalg.lstsq(design @ self.basis, design @ (coefficients - self.shift))[0], extras
        )

    def on_prior_scale(self, points: Floats) -> Floats:
        return np.concatenate([points[..., : self.size] @ self.unwhiten.T, points[..., self.size :]], axis=-1)

    def rough_points(self) -> Floats:
        """Ridge regression on the link's scale, and the prior's centre."""
        training, unit = self.training, self.training.centre_and_unit[1]
        design, response = training.root[:, :-1], training.root[:, -1]
        ridge = (response - design @ self.shift) @ (design @ self.basis) / unit**2
        y, points = self.data.observations.modelled, []
        for slopes in (ridge, np.zeros(self.size)):
            with np.errstate(all="ignore"):
                guesses = training.family.start(y, self.data.location.at(slopes))
                extras = [
                    e.link.forward(np.array(v)) for e, v in zip(training.family.extras, guesses, strict=True)
                ]
            points.append(np.append(slopes, extras))
        return np.array(points)


@dataclass(frozen=True, eq=False)
class Term:
    """Rows in a density. `weights` are by row or, where several densities are fitted, densities × rows."""

    data: Data
    weights: Floats | None = None

    def weighted(self, by_row: Floats) -> Floats:
        return by_row if self.weights is None else self.weights * by_row

    def gathered(self, by_predictor: Iterable[Floats], size: int) -> Floats:
        """A gradient by a point's coordinates, from each row's by its linear predictors."""
        gradient = np.zeros(size)
        for span, predictor, by_row in zip(self.data.spans, self.data.predictors, by_predictor, strict=True):
            gradient[span] = self.weighted(by_row) @ predictor.matrix
        return gradient

    def weights_of(self, densities: Ints | None) -> Floats | None:
        return self.weights[densities] if self.weights is not None and self.weights.ndim > 1 else self.weights


@dataclass(frozen=True, eq=False)
class Density:
    """The `prior` times the likelihood of the `rows`, and of any `others`, such as a prior's pseudo-rows."""

    coordinates: Coordinates
    prior: Prior
    rows: Term
    others: Sequence[Term] = ()

    def __call__(self, points: Floats, densities: Ints | None = None) -> Floats:
        with np.errstate(invalid="ignore"):
            totals = self.log_prior(points) + sum(
                t.data.total(points, t.weights_of(densities)) for t in self.terms
            )
        return np.where(np.isnan(totals), -np.inf, totals)

    @property
    def terms(self) -> list[Term]:
        return [self.rows, *self.others]

    def without(self, rows: Ints) -> "Density":
        weights = np.ones(len(self.rows.data))
        weights[rows] = 0
        return replace(self, rows=Term(self.rows.data, weights))

    def smoothed(self) -> "Density":
        return replace(self, prior=self.prior.smoothed())

    def log_prior(self, points: Floats) -> Floats:
        log_jacobian = -np.log(self.coordinates.whiten.diagonal()).sum()
        return self.prior.log_density(self.coordinates.on_prior_scale(points)) + log_jacobian

    def prior_gradient(self, points: Floats) -> Floats:
        gradient, size = self.prior.slope(self.coordinates.on_prior_scale(points)), self.coordinates.size
        gradient[..., :size] = gradient[..., :size] @ self.coordinates.unwhiten
        return gradient

    def value_and_gradient(self, point: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):
            value, gradient = float(self.log_prior(point)), self.prior_gradient(point)
            for term in self.terms:
                observations, predictors = term.data.observations, term.data.at(point)
                value += term.weighted(observations.log_likelihood(*predictors)).sum()
                gradient += term.gathered(observations.gradient(*predictors), len(point))
        return value, gradient

    def expansion(self, points: Floats, densities: Ints | None = None) -> Expansion:
        with np.errstate(all="ignore"):
            parts = (term.data.expansion(points, term.weights_of(densities)) for term in self.terms)
            return sum(parts, self._prior_expansion(points))

    def _prior_expansion(self, points: Floats) -> Expansion:
        at, size = self.coordinates.on_prior_scale(points), self.coordinates.size
        bend = (self.prior.slope(at - _STEP) - self.prior.slope(at + _STEP)) / (2 * _STEP)
        curvature = bend[..., None] * np.eye(points.shape[1])
        if self.prior.parts:
            unwhiten = self.coordinates.unwhiten
            curvature[:, :size, :size] = (unwhiten.T * bend[:, None, :size]) @ unwhiten
        return Expansion(self.log_prior(points), self.prior_gradient(points), curvature)

    def bounds(self) -> tuple[Floats, Floats]:
        """Where to search for a peak."""
        low, high = np.reshape(
            [(-np.inf, np.inf)] * self.coordinates.size + list(self.prior.ranges), (-1, 2)
        ).T
        return low, high

    def has_collapsed(self, point: Floats) -> bool:
        """Whether the response's spread has run down to the edge of its range."""
        family, size = self.coordinates.training.family, self.coordinates.size
        extras = zip(family.extras, point[size:], self.prior.ranges, strict=True)
        return any(e.collapse is not None and abs(at - ends[e.collapse]) <= 3 for e, at, ends in extras)

    def peaks(self, starts: Floats, expand: Callable[[Floats, Ints], Expansion] | None = None) -> Peaks:
        """One for each start, of that density. `expand` gives a variant of it in the same coordinates."""
        long = len(starts) == 1 and len(self.rows.data) >= LONG_TABLE
        small_step = np.full(starts.shape[1], _LAST_LONG_STEP if long else _LAST_STEP)
        size = self.coordinates.size
        small_step[:size] *= np.sqrt(self.coordinates.training.count / max(size, 1))
        return maximise(expand or self.expansion, starts, *self.bounds(), small_step)

    def peak(self, starts: Floats) -> Peaks:
        """The one that is reached from the highest of the starts."""
        return self.peaks(starts if len(starts) == 1 else starts[[self(starts).argmax()]])
