"""Penalised smooths as mixed models: a straight line, and bends that share a variance (Wood 2011, 2017)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.folds import Split
from whichmodel.formulas.categories import Category
from whichmodel.formulas.splines import Spline
from whichmodel.numerics.least_squares import triangle

FEWEST_KNOTS = 3


class Bends:
    """What a natural cubic spline adds to a line.

    Independent coefficients of variance 1 penalise the squared second derivative, and give a curve whose mean
    square over `x` is 1. On `x`, the columns are orthogonal to each other and to any line.
    """

    def __init__(self, x: Floats, most_knots: int | None) -> None:
        distinct = np.unique(x)
        count = min(len(distinct), most_knots or _usual_knots(len(x)))
        knots = np.quantile(distinct, np.linspace(0, 1, count))
        self._spline, self.width = Spline(knots, 3, natural=True), count - 2
        gaps = np.diff(knots) / (knots[-1] - knots[0])
        self._heights, self.unevenness = _penalised_heights(gaps), float(gaps.max() / np.median(gaps))
        root = triangle(self._with_line(x))
        _, sizes, axes = np.linalg.svd(root[2:, 2:])
        off_the_line = np.vstack([-np.linalg.solve(root[:2, :2], root[:2, 2:]), np.eye(self.width)])
        self._to_columns = off_the_line @ axes.T * np.sqrt(len(x)) / np.linalg.norm(sizes)

    def __call__(self, x: Floats) -> Floats:
        return self._with_line(x) @ self._to_columns

    def _with_line(self, x: Floats) -> Floats:
        low, high = self._spline.knots[[0, -1]]
        line = np.ones(len(x)), (x - low) / (high - low)
        return np.column_stack([*line, self._spline(x)[:, 1:] @ self._heights])


def _usual_knots(rows: int) -> int:
    """More than a curve is likely to need, since the penalty removes the rest."""
    return int(min(max(rows // 3, 6), max(rows - 3, FEWEST_KNOTS), np.clip(2 * rows**0.4, 20, 40)))


def _penalised_heights(gaps: Floats) -> Floats:
    """Heights at all but the first two knots, of curves whose second derivatives are orthonormal."""
    slopes = np.diff(np.eye(len(gaps) + 1), axis=0) / gaps[:, None]
    overlaps = np.diag(gaps[:-1] + gaps[1:]) / 3 + (np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)) / 6
    return np.linalg.solve(np.diff(slopes, axis=0)[:, 2:], np.linalg.cholesky(overlaps))


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    """One smooth of `x`, on the rows of one `level`."""

    name: str
    level: int
    label: str  # Such as "g = a", and empty where there are no levels.
    x: Floats
    bends: Bends


@dataclass(frozen=True, eq=False)
class Smoother:
    """One s() on the fitted rows, with a curve for each level of any `by`. `argument` is what x measures."""

    name: str
    argument: str
    x: Floats
    by: Category | None
    most_knots: int | None

    @cached_property
    def levels(self) -> Ints:
        return np.zeros(len(self.x), np.intp) if self.by is None else self.by.codes

    @cached_property
    def curves(self) -> list[SmoothCurve]:
        """A level with too few values of x has only its straight line."""
        curves = []
        for level, label in enumerate([""] if self.by is None else self.by.levels):
            if len(np.unique(x := self.x[self.levels == level])) >= FEWEST_KNOTS:
                name, label = (
                    (f"{self.name}[{label}]", f"{self.by.name} = {label}") if self.by else (self.name, "")
                )
                curves.append(SmoothCurve(name, level, label, x, Bends(x, self.most_knots)))
        return curves

    def held_inside(self, x: Floats, levels: Ints, trained: Ints | slice = slice(None)) -> Floats:
        """Each value, or else the nearest end of those that its level was `trained` on."""
        known, known_levels, held = self.x[trained], self.levels[trained], x.copy()
        for level in np.unique(levels):
            own = known[known_levels == level] if level in known_levels else known
            held[levels == level] = x[levels == level].clip(own.min(), own.max())
        return held

    def held_out(self, split: Split) -> tuple[Floats, Ints]:
        """The values and levels of its test rows."""
        levels = self.levels[split.test]
        return self.held_inside(self.x[split.test], levels, split.train), levels

    def bends(self, x: Floats, levels: Ints) -> list[Floats]:
        """Rows × columns for each curve, with zeros in the rows of other levels."""
        matrices = [np.zeros((len(x), curve.bends.width)) for curve in self.curves]
        for matrix, curve in zip(matrices, self.curves, strict=True):
            matrix[levels == curve.level] = curve.bends(x[levels == curve.level])
        return matrices
