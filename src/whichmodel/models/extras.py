"""The coordinates of a family's other parameters, whether each is one number or has a predictor."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.predictor import Predictor
from whichmodel.numerics.least_squares import independent, invert_triangle, root_by_blocks


@dataclass(frozen=True, eq=False)
class ExtraBasis:
    """Its coefficients of [1, x] are `shift + basis @ u`.

    If it `has_level`, the first u is its mean over the training rows, on the link's scale. The others are
    slopes on columns that are orthonormal there, so that their priors ignore units and spelling.
    """

    shift: Floats
    basis: Floats
    has_level: bool = True

    @classmethod
    def of(cls, predictor: Predictor, intercept: bool) -> "ExtraBasis":
        matrix, count = predictor.matrix, len(predictor.matrix)
        root = root_by_blocks(lambda rows: matrix[rows], matrix.shape)
        columns, noise = np.arange(matrix.shape[1]), np.zeros(matrix.shape[1])
        kept, upper = independent(root, columns, noise)
        basis = np.zeros((len(columns), len(kept)))
        basis[kept] = invert_triangle(upper) * np.sqrt(count)
        if not intercept:
            own, upper = independent(root, columns[1:], noise)
            if len(own) < len(kept):
                basis = np.zeros((len(columns), len(own)))
                basis[own] = invert_triangle(upper) * np.sqrt(count)
                return cls(np.zeros(len(columns)), basis, has_level=False)
            # Its columns add up to a constant, so `0 + g` is the same model as `g`.
            respelled = np.linalg.lstsq(root[:, own], root @ basis)[0]
            basis[:], basis[own] = 0, respelled
        return cls(-predictor.offset.mean() * basis[:, 0], basis)

    @property
    def size(self) -> int:
        return self.basis.shape[1]


CONSTANT = ExtraBasis(np.zeros(1), np.ones((1, 1)))
