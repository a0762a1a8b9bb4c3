"""Which groups meet which other columns, and the products that eliminating those groups takes."""

from functools import cached_property
from math import prod

import numpy as np

from whichmodel.core.arrays import Floats, Ints

# A dense product does so many multiplications in the time that a sparse one does one.
_DENSE_SPEED = 15
_WORTH_LOADING = 2e6  # Under this much work, Numba takes longer to load than it saves.


def summed(values: Floats, index: Ints, count: int) -> Floats:
    """Sums along the last axis, by `index`.

    >>> summed(np.array([[1.0, 2, 4]]), np.array([1, 0, 1]), 3)
    array([[2., 5., 0.]])
    """
    sets = prod(values.shape[:-1])
    cells = index if sets == 1 else (index + count * np.arange(sets)[:, None]).ravel()
    return (
        np.bincount(cells, values.ravel(), sets * count)
        .astype(float, copy=False)
        .reshape(*values.shape[:-1], count)
    )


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
        dense = count * width**2 / _DENSE_SPEED
        self.is_sparse = dense > max(pairs, _WORTH_LOADING)
        self.work = pairs if self.is_sparse else dense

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
        from whichmodel.numerics.kernels.sparse_products import subtract_cross_products

        order, ends, columns = self._by_groups
        for matrix, own, weight in zip(matrices, values, weights, strict=True):
            subtract_cross_products(matrix, ends, columns, own[order], np.ascontiguousarray(weight))

    def times(self, values: Floats, matrices: Floats) -> Floats:
        """The entries of the product with each symmetric matrix."""
        if not self.is_sparse:
            return (self._dense(values) @ matrices)[:, self.group, self.column]
        from whichmodel.numerics.kernels.sparse_products import times_symmetric

        (order, ends, columns), products = self._by_groups, np.empty_like(values)
        for product, own, matrix in zip(products, values, matrices, strict=True):
            product[order] = times_symmetric(np.ascontiguousarray(matrix), ends, columns, own[order])
        return products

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

    @cached_property
    def _by_groups(self) -> tuple[Ints, Ints, Ints]:
        """The entries in order of their groups, where each group's stop, and their columns."""
        order = np.argsort(self.group, kind="stable")
        return order, np.append(0, np.bincount(self.group, minlength=self.count).cumsum()), self.column[order]
