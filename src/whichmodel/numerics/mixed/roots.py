"""Coefficients as a root of their prior covariance times standard normals, which allows a variance of 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.numerics.mixed.structure import Structure


@dataclass(frozen=True, eq=False)
class Roots:
    """For each fit: effects × effects for each of the `terms`, and the sd of each `dense` column."""

    structure: Structure
    terms: Sequence[Floats]
    dense: Floats

    def take(self, fits: Ints) -> "Roots":
        return Roots(self.structure, [root[fits] for root in self.terms], self.dense[fits])

    def times(self, standard: Floats, first: int = 0, transposed: bool = False) -> Floats:
        """Along the second axis, which runs from the `first` term's coefficients to the last dense one."""
        structure, found = self.structure, np.empty_like(standard, order="C")
        start = [*structure.spans, structure.dense][first].start
        for root, span in zip(self.terms[first:], structure.spans[first:], strict=True):
            own = slice(span.start - start, span.stop - start)
            by_effect = standard[:, own].reshape(*root.shape[:2], -1)
            product = (
                root * by_effect if root.shape[1] == 1 else (root.mT if transposed else root) @ by_effect
            )
            found[:, own] = product.reshape(found[:, own].shape)
        dense = slice(structure.dense.start - start, None)
        found[:, dense] = standard[:, dense] * self.dense.reshape(*self.dense.shape, *[1] * (found.ndim - 2))
        return found

    def around_rest(self, matrices: Floats, transposed: bool = False) -> Floats:
        """On both sides of symmetric matrices of the columns that are not nested."""
        nested = self.structure.nested
        if all(root.shape[1] == 1 for root in self.terms[nested:]):
            sds = self.times(np.ones(matrices.shape[:2]), nested)
            scaled = matrices * sds[:, None]
            scaled *= sds[..., None]
            return scaled
        return self.times(self.times(matrices, nested, transposed).mT, nested, transposed)

    @cached_property
    def of_nested(self) -> Floats:
        """One root for the effects of all the nested terms."""
        roots = self.terms[: self.structure.nested]
        depth = sum(root.shape[1] for root in roots)
        whole, start = np.zeros((len(self.dense), depth, depth)), 0
        for root in roots:
            own = slice(start, start := start + root.shape[1])
            whole[:, own, own] = root
        return whole
