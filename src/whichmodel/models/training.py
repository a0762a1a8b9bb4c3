"""The rows that a regression learns from, and those that it is tested on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.folds import Split
from whichmodel.formulas.design import Design
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Data, Predictor
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.least_squares import independent, invert_triangle, root_by_blocks, triangle

# A column that varies by less than the first share of its size, such as a timestamp, is counted from its
# first value. Under the second, what varies is rounding.
_NARROW, _ROUNDING = 1e-4, 1e-15


@dataclass(eq=False)
class AllRows:
    """A design with its response. Coefficient 0 is the intercept, whether or not the model has one."""

    design: Design
    observations: Observations

    @cached_property
    def origin(self) -> Floats:
        """What is subtracted from each column of [1, x]. Only the intercept changes by it."""
        origin, x = np.zeros(1 + self.design.matrix.shape[1]), self.design.matrix
        if self.design.intercept:
            for column in np.flatnonzero(np.abs(x[-1] - x[0]) < _NARROW * np.abs(x[0])):
                if _ROUNDING < np.ptp(x[:, column]) / abs(x[0, column]) < _NARROW:
                    origin[1 + column] = x[0, column]
        return origin

    @cached_property
    def data(self) -> Data:
        return self._data(self.design.with_ones, self.design.offset, self.observations)

    def data_from(self, x: Floats, offset: Floats | None, observations: Observations) -> Data:
        return self._data(np.column_stack([np.ones(len(x)), x]), offset, observations)

    def _data(self, with_ones: Floats, offset: Floats | None, observations: Observations) -> Data:
        matrix = with_ones - self.origin if self.origin.any() else with_ones
        offset = np.broadcast_to(0.0, len(matrix)) if offset is None else offset
        return Data.of(Predictor(matrix, offset), observations)

    def test_rows(self, split: Split) -> Data:
        offset = self.design.offset
        return self.data_from(
            self.design.held_out(split),
            None if offset is None else offset[split.test],
            self.observations.take(split.test),
        )

    def as_written(self, coefficients: Floats) -> Floats:
        """For the columns as the formula has them, along the last axis."""
        written = coefficients.copy()
        written[..., 0] -= coefficients @ self.origin
        return written


class Training:
    """All rows, or a split's training rows. `root` is one of their [1, x, y], with y on the link's scale."""

    def __init__(self, rows: AllRows, split: Split | None = None, root: Floats | None = None) -> None:
        self.all_rows, self._split = rows, split
        self.design, self.family = rows.design, rows.observations.family
        self.count = len(rows.observations) - (len(split.left_out) if split else 0)
        self.columns = np.arange(0 if self.design.intercept else 1, len(rows.origin))
        self.root = self._root() if root is None else root

    @cached_property
    def data(self) -> Data:
        return self.all_rows.data.take(self._split.train) if self._split else self.all_rows.data

    def release(self) -> None:
        self.design.release()
        for holder in (self, self.all_rows):
            vars(holder).pop("data", None)

    def weighted(self, weights: Floats) -> "Training":
        """The same rows, with a root in which they count so much each."""
        root = root_by_blocks(lambda rows: self._stacked(rows) * np.sqrt(weights[rows, None]), self._shape)
        return Training(self.all_rows, self._split, root)

    @property
    def _shape(self) -> tuple[int, int]:
        return self.count, len(self.all_rows.origin) + 1

    def _stacked(self, rows: slice) -> Floats:
        data = self.data.take(rows)
        stacked = np.empty((len(data), self._shape[1]), order="F")
        stacked[:, :-1] = data.location.matrix
        stacked[:, -1] = data.observations.linearised() - data.location.offset
        return stacked

    def _root(self) -> Floats:
        root = root_by_blocks(self._stacked, self._shape)
        sizes = np.abs(root).max(0)
        if self._split is None and not (sane := (sizes == 0) | ((sizes > 1e-100) & (sizes < 1e100))).all():
            name = ["The intercept", *self.design.names, "The response"][np.argmin(sane)]
            raise InputError(f"{name} has values beyond 1e100 or all under 1e-100. Rescale it.")
        return root

    def independent(self, columns: Ints) -> tuple[Ints, Floats]:
        """Those of the root's columns that earlier ones do not determine, and their triangular root."""
        noise = _ROUNDING * np.sqrt(self.count) * np.abs(np.append(self.all_rows.origin, 0))
        return independent(self.root, columns, noise)

    @cached_property
    def estimable(self) -> tuple[Ints, Floats]:
        """The columns that are not redundant, and the triangular root of those and y."""
        response = self.root.shape[1] - 1
        kept, upper = self.independent(np.append(self.columns, response))
        if len(kept) and kept[-1] == response:
            return kept[:-1], upper
        exact = triangle(self.root[:, np.append(kept, response)])[: len(kept)]
        return kept, np.vstack([exact, np.zeros(len(kept) + 1)])

    def orthonormal(self, with_response: bool = False) -> Floats:
        """Rows × directions that span the columns, and then the residuals' direction if that is asked for."""
        kept, upper = self.estimable
        inverse = invert_triangle(upper if with_response else upper[:-1, :-1])
        coefficients = np.zeros((self.root.shape[1], len(inverse)))
        coefficients[np.append(kept, -1)[: len(inverse)]] = inverse
        directions = np.empty((self.count, len(inverse)))
        in_blocks(
            lambda rows: np.matmul(self._stacked(rows), coefficients, out=directions[rows]), self._shape
        )
        return directions

    @cached_property
    def centre_and_unit(self) -> tuple[float, float]:
        """The intercept-only fit, and the size of a typical effect: sd(y), or 1 on a log or logit scale."""
        if self.family.link.domain != "real":
            observations = self.data.observations
            return self.family.centre(
                observations.modelled, self.data.location.offset, *observations.trials
            ), 1.0
        ones, y = self.root[:, 0], self.root[:, -1]
        mean = float(ones @ y) / self.count
        sd = float(np.linalg.norm(y - mean * ones)) / np.sqrt(max(self.count - 1, 1))
        if sd <= 1e-14 * abs(mean):  # A constant has no scale of its own.
            sd = float(self.all_rows.observations.linearised().std())
        return mean, sd
