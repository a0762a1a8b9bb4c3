"""Which groups meet which other columns, and the products that eliminating those groups takes."""

from functools import cached_property

import numpy as np
from scipy import sparse

from whichmodel.core.arrays import Floats, Ints

# A dense product does so many multiplications in the time that a sparse one does one.
_DENSE_SPEED = 60
_MOST_PAIRS = 30_000_000


def summed(values: Floats, index: Ints, count: int) -> Floats:
    """Sums along the last axis, by `index`.

    >>> summed(np.array([[1.0, 2, 4]]), np.array([1, 0, 1]), 3)
    array([[2., 5., 0.]])
    """
    sets = int(np.prod(values.shape[:-1]))
    cells = index if sets == 1 else (index + count * np.arange(sets)[:, None]).ravel()
    return np.bincount(cells, values.ravel(), sets * count).astype(float).reshape(*values.shape[:-1], count)


class Pattern:
    """The entries of a matrix of `count` groups × `width` columns that can be other than zero.

    The `links` come first, numbered group × width + column. Then each group has the last `full` columns.
    Values are fits × entries.
    """

    def __init__(self, count: int, width: int, links: Ints, full: int) -> None:
        self.count, self.width, self.links, self.full = count, width, links, full
        self.group = np.append(links // max(width, 1), np.repeat(np.arange(count), full))
        self.column = np.append(links % max(width, 1), np.tile(np.arange(width - full, width), count))
        pairs = float((np.bincount(self.group) ** 2).sum())
        self.is_sparse = pairs < min(count * width**2 / _DENSE_SPEED, _MOST_PAIRS)
        self.work = pairs if self.is_sparse else count * width**2 / _DENSE_SPEED

    def __len__(self) -> int:
        return len(self.group)

    @property
    def size(self) -> tuple[int, int]:
        """Its numbers of groups and of entries."""
        return self.count, len(self)

    def places(self, groups: Ints, columns: Ints) -> Ints:
        """The entries of these cells."""
        among_full = columns - (self.width - self.full)
        links = np.searchsorted(self.links, groups * self.width + columns)
        return np.where(among_full < 0, links, len(self.links) + groups * self.full + among_full)

    def by_group(self, values: Floats) -> Floats:
        return summed(values, self.group, self.count)

    def subtract_products(self, matrices: Floats, values: Floats, weights: Floats) -> None:
        """From each matrix, take every group's row times itself, times that group's weight."""
        if not self.is_sparse:
            rows = self._dense(values * np.sqrt(weights)[:, self.group])
            matrices -= rows.mT @ rows
            return
        for matrix, own, weight in zip(matrices, values, weights, strict=True):
            matrix -= ((own * weight[self.group]) @ self._paired(own)).reshape(matrix.shape)

    def times(self, values: Floats, matrices: Floats) -> Floats:
        """The entries of the product with each symmetric matrix."""
        if not self.is_sparse:
            return (self._dense(values) @ matrices)[:, self.group, self.column]
        return np.array(
            [self._paired(own) @ each.ravel() for own, each in zip(values, matrices, strict=True)]
        )

    def rows(self, values: Floats, groups: Ints) -> Floats:
        """Fits × these distinct groups × columns."""
        place = np.full(self.count, -1)
        place[groups] = np.arange(len(groups))
        own = np.flatnonzero(place[self.group] >= 0)
        rows = np.zeros((len(values), len(groups), self.width))
        rows[:, place[self.group[own]], self.column[own]] = values[:, own]
        return rows

    def _dense(self, values: Floats) -> Floats:
        if len(self.links):
            return self.rows(values, np.arange(self.count))
        return values.reshape(len(values), self.count, self.width)

    def _paired(self, values: Floats) -> sparse.csr_array:
        """Entries × pairs of columns: beside each entry, the values of all those in its group."""
        partners, cells, ends = self._pairs
        return sparse.csr_array((values.take(partners), cells, ends), (len(self), self.width**2))

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Ints]:
        members = sparse.csr_array((np.ones(len(self), bool), (self.group, np.arange(len(self)))))
        beside = members[self.group]
        cells = np.repeat(self.column * self.width, np.diff(beside.indptr)) + self.column[beside.indices]
        return beside.indices.astype(np.intp), cells.astype(np.int32), beside.indptr.astype(np.int32)
