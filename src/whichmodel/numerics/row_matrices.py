"""Algebra on a tiny matrix for each of many rows, held as size × size × rows.

LAPACK would be called once for each row. Here the loops run over the few entries instead.
"""

import numpy as np

from whichmodel.core.arrays import Floats


def cholesky(matrices: Floats) -> Floats:
    """Lower triangular roots, with NaN where a matrix has none."""
    lower = np.zeros_like(matrices)
    with np.errstate(invalid="ignore"):
        for j in range(len(matrices)):
            rest = matrices[j:, j] - np.einsum("ikr,kr->ir", lower[j:, :j], lower[j, :j])
            lower[j:, j] = rest / np.sqrt(rest[0] + 1e-300)
    return lower


def solve_lower(lower: Floats, right: Floats) -> Floats:
    solved = np.empty_like(right)
    for i in range(len(lower)):
        solved[i] = (right[i] - np.einsum("kr,kjr->jr", lower[i, :i], solved[:i])) / lower[i, i]
    return solved


def product(left: Floats, right: Floats) -> Floats:
    return np.einsum("ikr,kjr->ijr", left, right)


def transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(0, 1)
