"""The rows that a regression learns from, and those that it is tested on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import InputError
from whichmodel.core.folds import Split
from whichmodel.formulas.design import Design
from whichmodel.numerics.least_squares import Downdates, independent, invert_triangle, triangle
from whichmodel.regression.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Data:
    """Some rows: the design matrix without its intercept, the offset and the response."""

    x: Floats
    offset: Floats
    outcome: Outcome

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Rows) -> "Data":
        return Data(self.x[rows], self.offset[rows], self.outcome.take(rows))

    def times(self, coefficients: Floats) -> Floats:
        """[1, x] @ coefficients."""
        return self.x @ coefficients[1:] + coefficients[0]

    def stacked(self) -> Floats:
        """[1, x, y], with y on the scale of the linear predictor."""
        matrix = np.empty((len(self), self.x.shape[1] + 2), order="F")
        matrix[:, 0], matrix[:, 1:-1], matrix[:, -1] = 1, self.x, self.outcome.linearised() - self.offset
        return matrix


class Training:
    """All rows, or a split's training rows, with a root of their [1, x, y].

    Coefficients are numbered like the root's columns: 0 is the intercept, whether or not the model has one.
    """

    def __init__(self, design: Design, whole: Data, root: Floats, split: Split | None = None) -> None:
        self.design, self.root, self.family = design, root, whole.outcome.family
        self._whole, self._split = whole, split
        self.count = len(whole) - (len(split.left_out) if split else 0)
        self.columns = np.arange(0 if design.intercept else 1, root.shape[1] - 1)

    @classmethod
    def on_all_rows(cls, design: Design, outcome: Outcome) -> Self:
        offset = np.zeros(len(outcome.values)) if design.offset is None else design.offset
        whole = Data(design.matrix, offset, outcome)
        root = triangle(whole.stacked())
        sizes = np.abs(root).max(0)
        if not (sane := (sizes == 0) | ((sizes > 1e-100) & (sizes < 1e100))).all():
            name = ["The intercept", *design.names, "The response"][np.argmin(sane)]
            raise InputError(f"{name} has values beyond 1e100 or all under 1e-100. Rescale it.")
        return cls(design, whole, root)

    def folds(self, splits: Sequence[Split]) -> Iterator[tuple["Training", Data]]:
        whole, downdates = self._whole, Downdates(self._whole.stacked())
        for split in splits:
            test = Data(self.design.held_out(split), whole.offset[split.test], whole.outcome.take(split.test))
            yield Training(self.design, whole, downdates.without(split.left_out), split), test

    def held_out_least_squares(self, splits: Sequence[Split]) -> list[tuple[Floats, Floats]] | None:
        """Each split's eta on its test rows and its sigma, at a fraction of the cost of `folds`.

        None unless the family is Gaussian and every column is well determined in every split.
        """
        if not (self.family.gaussian and len(self.estimable[0]) == len(self.columns) < self.count):
            return None
        matrix = self._whole.stacked()[:, int(not self.design.intercept) :]
        downdates, y, predictors = Downdates(matrix), matrix[:, -1] + self._whole.offset, []
        for split in splits:
            if (found := downdates.misses(gone := split.left_out, split.test)) is None:
                return None
            predictors.append((y[split.test] - found[0], found[1] / np.sqrt(self.count - len(gone))))
        return predictors

    @cached_property
    def data(self) -> Data:
        return self._whole.take(self._split.train) if self._split else self._whole

    @cached_property
    def estimable(self) -> tuple[Ints, Floats]:
        """The columns that are not redundant, and the triangular root of those and y."""
        response = self.root.shape[1] - 1
        kept, upper = independent(self.root, np.arange(response - len(self.columns), response + 1))
        if len(kept) and kept[-1] == response:
            return kept[:-1], upper
        exact = triangle(self.root[:, np.append(kept, response)])[: len(kept)]
        return kept, np.vstack([exact, np.zeros(len(kept) + 1)])

    def orthonormal(self) -> Floats:
        """Rows × directions that span the columns."""
        kept, upper = self.estimable
        coefficients = np.zeros((self.root.shape[1] - 1, len(kept)))
        coefficients[kept] = invert_triangle(upper[:-1, :-1])
        return self.data.times(coefficients)

    @cached_property
    def centre_and_unit(self) -> tuple[float, float]:
        """The intercept-only fit, and the size of a typical effect: sd(y), or 1 on a log or logit scale."""
        if "sigma" not in self.family.extras:
            data = self.data
            return self.family.centre(data.outcome.modelled, data.offset, *data.outcome.trials), 1.0
        ones, y = self.root[:, 0], self.root[:, -1]
        mean = float(ones @ y) / self.count
        sd = float(np.linalg.norm(y - mean * ones)) / np.sqrt(max(self.count - 1, 1))
        if sd <= 1e-14 * abs(mean):  # A constant has no scale of its own.
            sd = float(self._whole.outcome.linearised().std())
        return mean, sd
