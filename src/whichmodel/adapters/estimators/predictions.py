"""What an estimator predicts for some rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.transform import Transform
from whichmodel.numerics.crps import crps

_KNOTS = 256
_ATOMS = 500
_BLOCK_ROWS = 512


@dataclass(eq=False)
class Regressed(Predictive):
    """Each row's distribution is its point plus the sorted `residuals`, turned back by the `transform`."""

    points: Floats
    residuals: Callable[[], Floats]
    transform: Transform | None
    observed: Floats | None = None

    def mean(self) -> Floats:
        return self._mean

    @cached_property
    def _mean(self) -> Floats:
        """Smearing (Duan 1983). It is smooth in the point, so many rows share a few knots."""
        if self.transform is None or self.transform.linear or not np.isfinite(self.points).all():
            return self._original(self.points)
        knots = np.unique(self.points)
        if len(knots) > 2 * _KNOTS:
            shares = np.linspace(0, 1, _KNOTS)
            knots = np.union1d(np.quantile(knots, shares), knots[0] + shares * np.ptp(knots))
        means = [self._original(knot + self.residuals()).mean() for knot in knots]
        return np.interp(self.points, knots, means)

    def crps(self) -> Floats:
        assert self.observed is not None
        atoms = self.residuals()
        if len(atoms) > _ATOMS:
            atoms = np.array([run.mean() for run in np.array_split(atoms, _ATOMS)])
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(self.points), _BLOCK_ROWS)]
        return np.concatenate(
            [crps(self._original(self.points[rows] + atoms[:, None]), self.observed[rows]) for rows in blocks]
        )

    def quantiles(self, levels: Sequence[float]) -> Floats:
        below, above = self._original(np.quantile(self.residuals(), [0, 1]) + np.median(self.points))
        shares = 1 - np.array(levels) if above < below else np.array(levels)
        return self._original(self.points + np.quantile(self.residuals(), shares)[:, None])

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        drawn = self._original(self.points + rng.choice(self.residuals(), (count, len(self.points))))
        return np.broadcast_to(self._mean, drawn.shape), drawn

    def _original(self, values: Floats) -> Floats:
        return values if self.transform is None else self.transform.inverse(values)


@dataclass(frozen=True, eq=False)
class Classified(Predictive):
    """`by_class` is rows × the classes, which have these `values` and may be `numeric`.

    It is only 1 for the predicted class unless `probable`. `observed` are positions among the classes.
    """

    by_class: Floats
    values: Floats
    numeric: bool
    probable: bool
    observed: Ints | None = None

    def mean(self) -> Floats:
        return self.by_class @ self.values if self.numeric else super().mean()

    def chances(self) -> Floats:
        return self.by_class

    def log_density(self) -> Floats:
        if not self.probable:
            return super().log_density()
        with np.errstate(divide="ignore"):
            return np.log(self.by_class[np.arange(len(self.by_class)), self.observed])

    def crps(self) -> Floats:
        if not self.numeric:
            return super().crps()
        return crps(self.values[:, None], self.values[self.observed], self.by_class.T)

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        uniform, ends = rng.random((count, len(self.by_class))), self.by_class.cumsum(1).T[:-1]
        drawn = self.values[sum((uniform > end for end in ends), np.zeros(uniform.shape, np.intp))]
        return np.broadcast_to(self.mean() if self.numeric else np.nan, drawn.shape), drawn
