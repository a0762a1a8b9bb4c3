"""Products with a sparse matrix whose entries are in order of their rows, which stop at `ends`."""

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.numerics.kernels.jit import kernel


@kernel
def subtract_cross_products(
    matrix: Floats, ends: Ints, columns: Ints, values: Floats, weights: Floats
) -> None:
    for row in range(len(weights)):
        own_columns, own = columns[ends[row] : ends[row + 1]], values[ends[row] : ends[row + 1]]
        for a in range(len(own)):
            line, factor = matrix[own_columns[a]], weights[row] * own[a]
            for b in range(len(own)):
                line[own_columns[b]] -= factor * own[b]


@kernel
def times_symmetric(matrix: Floats, ends: Ints, columns: Ints, values: Floats) -> Floats:
    """Only where the sparse matrix has entries."""
    product = np.zeros(len(values))
    for row in range(len(ends) - 1):
        for a in range(ends[row], ends[row + 1]):
            line, total = matrix[columns[a]], 0.0
            for b in range(ends[row], a):
                total += line[columns[b]] * values[b]
                product[b] += line[columns[b]] * values[a]
            product[a] += total + line[columns[a]] * values[a]
    return product
