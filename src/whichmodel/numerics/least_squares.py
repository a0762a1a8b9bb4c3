"""The algebra of least squares, on roots.

A root of a matrix is any matrix with the same cross products. Least squares needs nothing else, and a
triangular root is as small as the matrix is narrow.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.numerics.blocks import in_blocks

# A column whose new part is this small a share of it differs from the earlier ones by rounding alone.
REDUNDANT = 1e-13
# Subtracting cross products multiplies rounding errors by up to this.
_WORST_CONDITION = 1e6
_WIDEST_BY_BLOCKS = 100


def triangle(matrix: Floats) -> Floats:
    """The upper triangular root with a non-negative diagonal."""
    if not matrix.size:
        return matrix[:0]
    columns = matrix.shape[1]
    top = lapack.dgeqrf(matrix, lwork=64 * columns)[0][:columns]
    root = np.where(_on_or_above_diagonal(*top.shape), top, 0.0)
    return root * np.copysign(1, root.diagonal())[:, None]


def root_by_blocks(block: Callable[[slice], Floats], shape: tuple[int, int]) -> Floats:
    """Of a matrix that is never held whole. The roots of its blocks of rows, stacked, are a root too."""
    if shape[1] > _WIDEST_BY_BLOCKS:
        return triangle(block(slice(None)))
    first, *rest = in_blocks(lambda rows: triangle(block(rows)), shape)
    return triangle(np.vstack([first, *rest])) if rest else first


@lru_cache(maxsize=64)
def _on_or_above_diagonal(rows: int, columns: int) -> Bools:
    """On a small matrix, `np.triu` spends longer on this than LAPACK does on the factorisation."""
    return ~np.tri(rows, columns, -1, dtype=bool)


def invert_triangle(upper: Floats) -> Floats:
    return lapack.dtrtri(upper)[0] if upper.size else upper


def independent(root: Floats, columns: Ints, noise: Floats) -> tuple[Ints, Floats]:
    """Those of `columns` that earlier ones do not determine, and their triangular root.

    `noise` is the length of the rounding errors that each column of the root came with.
    """
    upper = triangle(root[:, columns])
    least = REDUNDANT * np.sqrt((upper**2).sum(0)) + noise[columns]
    if len(upper) == len(columns) and (upper.diagonal() > least).all():
        return columns, upper
    basis, kept = np.empty((len(upper), len(upper))), list[int]()
    for index, column in enumerate(upper.T):
        known = basis[: len(kept)]
        for _ in range(2):  # The second pass removes what rounding left of the first.
            column = column - (known @ column) @ known
        if len(kept) < len(upper) and (length := np.linalg.norm(column)) > least[index]:
            basis[len(kept)] = column / length
            kept.append(index)
    return columns[kept], triangle(upper[:, kept])


class Downdates:
    """Roots of orthonormal columns less some of their rows, at a cost that grows with those rows alone."""

    def __init__(self, orthonormal: Floats) -> None:
        self._orthonormal = orthonormal
        self._whole = orthonormal.T @ orthonormal  # The identity, with the rounding that the rows share.

    def rows(self, sets: Sequence[Ints]) -> Floats:
        """Sets × rows × columns, with rows of zeros after the shorter sets."""
        padded = np.zeros((len(sets), max(map(len, sets)), len(self._whole)))
        for place, rows in zip(padded, sets, strict=True):
            self._orthonormal.take(rows, 0, out=place[: len(rows)], mode="clip")
        return padded

    def without(self, gone: Floats) -> tuple[Floats, Floats] | None:
        """For each set of `rows`, the triangular root of the rest and its inverse. None if imprecise."""
        try:
            roots: Floats = np.asarray(np.linalg.cholesky(self._whole - gone.mT @ gone).mT, np.float64)
        except np.linalg.LinAlgError:
            return None
        inverses = np.array([invert_triangle(root) for root in roots])
        return (roots, inverses) if (inverses**2).sum((1, 2)).max() < _WORST_CONDITION else None
