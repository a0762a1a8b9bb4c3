"""Penalised smooths as mixed models: a straight line, and bends that share a variance (Wood 2011, 2017)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.folds import Split
from whichmodel.formulas.categories import Category
from whichmodel.formulas.splines import Spline
from whichmodel.numerics.least_squares import triangle

FEWEST_KNOTS = 3


@dataclass(frozen=True, eq=False)
class Bends:
    """What a natural cubic spline adds to a line. `to_columns` takes 1, the line and the spline's functions.

    Independent coefficients of variance 1 penalise the squared second derivative, and give a curve whose mean
    square over the fitted x is 1. There, the columns are orthogonal to each other and to any line.
    """

    knots: Floats
    to_columns: Floats

    @classmethod
    def of(cls, x: Floats, most_knots: int | None) -> "Bends":
        distinct = np.unique(x)
        count = min(len(distinct), most_knots or _usual_knots(len(x)))
        knots = np.quantile(distinct, np.linspace(0, 1, count))
        penalised = np.eye(count)
        penalised[2:, 2:] = _penalised_heights(np.diff(knots) / (knots[-1] - knots[0]))
        root = triangle(cls(knots, penalised)(x))
        _, sizes, axes = np.linalg.svd(root[2:, 2:])
        off_the_line = np.vstack([-np.linalg.solve(root[:2, :2], root[:2, 2:]), np.eye(count - 2)])
        return cls(knots, penalised @ off_the_line @ axes.T * np.sqrt(len(x)) / np.linalg.norm(sizes))

    @property
    def width(self) -> int:
        return self.to_columns.shape[1]

    @property
    def unevenness(self) -> float:
        gaps = np.diff(self.knots)
        return float(gaps.max() / np.median(gaps))

    def __call__(self, x: Floats) -> Floats:
        low, high = self.knots[[0, -1]]
        line = np.ones(len(x)), (x - low) / (high - low)
        return np.column_stack([*line, Spline(self.knots, 3, natural=True)(x)[:, 1:]]) @ self.to_columns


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
class SmoothShape:
    """One s() for new rows. `ends` are the least and greatest x of each of any `levels`."""

    levels: Sequence[str]
    ends: Floats
    curves: Mapping[int, Bends]

    def bends(self, x: Floats, levels: Ints) -> list[Floats]:
        """Rows × columns for each curve, with zeros in the rows of other levels."""
        matrices = [np.zeros((len(x), bends.width)) for bends in self.curves.values()]
        for matrix, (level, bends) in zip(matrices, self.curves.items(), strict=True):
            matrix[levels == level] = bends(x[levels == level])
        return matrices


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
                curves.append(SmoothCurve(name, level, label, x, Bends.of(x, self.most_knots)))
        return curves

    @cached_property
    def without_rows(self) -> SmoothShape:
        curves = {curve.level: curve.bends for curve in self.curves}
        return SmoothShape(self.by.levels if self.by else (), self._ends(slice(None)), curves)

    def held_out(self, split: Split) -> tuple[Floats, Ints]:
        """The values and levels of its test rows, each held within those that its level was trained on."""
        levels = self.levels[split.test]
        return self.x[split.test].clip(*self._ends(split.train)[:, levels]), levels

    def bends(self, x: Floats, levels: Ints) -> list[Floats]:
        return self.without_rows.bends(x, levels)

    def _ends(self, trained: Ints | slice) -> Floats:
        """A level that these rows lack has the ends of all."""
        known, levels = self.x[trained], self.levels[trained]
        by_level = (known[levels == level] for level in range(self.levels.max() + 1))
        return np.transpose([np.quantile(own if len(own) else known, [0, 1]) for own in by_level])
