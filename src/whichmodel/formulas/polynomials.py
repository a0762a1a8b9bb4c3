"""Orthogonal polynomials of one variable."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError

# A new column this small, from values scaled to at most 1, is mostly rounding error.
_LOST = 1e-11


@dataclass(frozen=True, eq=False)
class Interpolated:
    """Polynomials at new values, by Lagrange interpolation through their `values` at well-spread `nodes`.

    Replaying the recurrence instead loses every digit at the far values of a skewed variable.
    """

    nodes: Floats
    values: Floats

    def __call__(self, x: Floats) -> Floats:
        weights = np.ones((len(self.nodes), len(x)))
        for index, node in enumerate(self.nodes):
            for other in np.delete(self.nodes, index):
                weights[index] *= (x - other) / (node - other)
        return weights.T @ self.values


@dataclass(frozen=True, eq=False)
class OrthogonalPolynomials:
    """Degrees 1 and up, with mean 0, variance 1 and no correlation over the values `x`."""

    x: Floats
    degree: int
    term: str

    def fitted(self) -> Floats:
        """Arnoldi's iteration: x times the last column, made orthogonal to all before. No power is formed."""
        rows = len(self.x)
        basis = np.empty((self.degree + 1, rows))
        column = basis[0]
        column.fill(rows**-0.5)
        centred = self.x - self.x.dot(column) * rows**-0.5
        centred /= abs(centred[np.abs(centred).argmax()])
        for degree in range(1, self.degree + 1):
            earlier = basis[:degree]
            column = centred * column
            column -= earlier.dot(column).dot(earlier)
            column -= earlier.dot(column).dot(earlier)  # the second pass removes the first one's rounding
            size = math.sqrt(column.dot(column))
            if not size > _LOST:
                raise InputError(
                    f"{self.term} cannot be computed past degree {degree - 1}: the values are too bunched "
                    "for their range. Lower the degree, or take a log first."
                )
            column = np.divide(column, size, out=basis[degree])
        basis *= math.sqrt(rows)
        return basis[1:].T

    @cached_property
    def without_rows(self) -> Interpolated:
        """Leja points: each is the row whose product of distances to the earlier ones is largest."""
        rows = [int(np.argmax(self.x))]
        distance = np.ones(len(self.x))
        for _ in range(self.degree):
            distance *= np.abs(self.x - self.x[rows[-1]])
            distance /= distance.max()
            rows.append(int(np.argmax(distance)))
        return Interpolated(self.x[rows], self.fitted()[rows])
