"""The normal posterior of standardised coefficients, for several fits at once.

Its precision is the identity plus weighted cross products. Nested effects are eliminated one at a time, in
all groups at once. Undoing that gives just the covariances that rows touch (Takahashi et al. 1973).
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from whichmodel.core.arrays import Floats, Ints
from whichmodel.numerics.blocks import blas_threads, usable_cores
from whichmodel.numerics.mixed.columns import Blocks, Columns
from whichmodel.numerics.mixed.pattern import summed
from whichmodel.numerics.mixed.roots import Roots

_WIDE = 400  # From this many columns, LAPACK gains by threads.

# Draws × groups of standard normals, given a term, one of its effects, and the groups.
Noise = Callable[[int, int, Ints], Floats]


@dataclass(frozen=True, eq=False)
class _Pivot:
    """One effect given all that is eliminated after it: its precision, and minus its slopes on those."""

    precision: Floats
    on_nested: Floats
    on_rest: Floats


class Factorisation:
    """It overwrites the `products`. A fit whose precision is not positive has NaN throughout."""

    def __init__(self, columns: Columns, products: Blocks, roots: Roots) -> None:
        self.roots, self._structure, self._stages = roots, columns.structure, columns.stages
        self._pivots: list[list[_Pivot]] = []
        precision = roots.around_rest(self._eliminate(products), transposed=True)
        diagonal = np.arange(columns.width)
        precision[:, diagonal, diagonal] += 1
        with _threads_for(columns.width):
            self._upper = [_cholesky(matrix) for matrix in precision]
        self.log_determinant = 2 * np.log([upper.diagonal() for upper in self._upper]).sum(1) + sum(
            np.log(pivot.precision).sum(1) for pivots in self._pivots for pivot in pivots
        )

    def _eliminate(self, products: Blocks) -> Floats:
        """What is left of the rest's cross products."""
        root = self.roots.of_nested.mT
        nested, between, rest = _on_both_sides(root, products.nested), root @ products.between, products.rest
        for stage in self._stages:
            pattern, own = stage.pattern, np.arange(stage.width)
            nested[:, own, own] += 1
            self._pivots.append([])
            for _ in own:
                precision = nested[:, 0, 0]
                on_nested = nested[:, 0, 1:] / precision[:, None]
                on_rest = between[:, 0] / precision[:, pattern.group]
                pattern.subtract_products(rest, on_rest, precision)
                nested = nested[:, 1:, 1:] - nested[:, 1:, :1] * on_nested[:, None]
                between = between[:, 1:] - on_nested[..., pattern.group] * between[:, :1]
                self._pivots[-1].append(_Pivot(precision, on_nested, on_rest))
            if stage.parents is not None and stage.parent_entries is not None:
                outer = self._stages[len(self._pivots)].pattern
                nested = summed(nested, stage.parents, outer.count)
                between = summed(between, stage.parent_entries, len(outer))
        return rest

    def solve(self, gathered: Floats) -> Floats:
        """The standardised coefficients whose precision times them is the root's transpose times these."""
        structure, stages, fits = self._structure, self._stages, len(gathered)
        right = self.roots.times(gathered, transposed=True)
        rest, reduced = gathered[:, structure.rest].copy(), list[Floats]()
        passed_on = np.zeros((fits, self.roots.of_nested.shape[1], stages[0].pattern.count if stages else 0))
        for index, (stage, pivots) in enumerate(zip(stages, self._pivots, strict=True)):
            pattern = stage.pattern
            passed_on[:, : stage.width] += right[:, structure.spans[index]].reshape(fits, stage.width, -1)
            for pivot in pivots:
                own = passed_on[:, 0]
                passed_on = passed_on[:, 1:] - pivot.on_nested * own[:, None]
                rest -= summed(pivot.on_rest * own[:, pattern.group], pattern.column, pattern.width)
                reduced.append(own / pivot.precision)
            if stage.parents is not None:
                passed_on = summed(passed_on, stage.parents, stages[index + 1].pattern.count)

        solved = np.empty_like(right)
        rest = self.roots.times(rest, structure.nested, transposed=True)
        solved[:, structure.rest] = np.matmul(self._rest_covariance, rest[..., None])[..., 0]
        rest, later = self.roots.times(solved[:, structure.rest], structure.nested), passed_on
        for index, stage in reversed(list(enumerate(stages))):
            later = later if stage.parents is None else later[..., stage.parents]
            for pivot in reversed(self._pivots[index]):
                own = reduced.pop() - (pivot.on_nested * later).sum(1)
                own -= stage.pattern.by_group(pivot.on_rest * rest[:, stage.pattern.column])
                later = np.concatenate([own[:, None], later], axis=1)
            solved[:, structure.spans[index]] = later[:, : stage.width].reshape(fits, -1)
        return solved

    @cached_property
    def _rest_covariance(self) -> Floats:
        covariance = np.empty((len(self._upper), *self._upper[0].shape))
        with _threads_for(covariance.shape[1]):
            for own, upper in zip(covariance, self._upper, strict=True) if covariance.size else ():
                half = lapack.dpotri(upper)[0]
                np.add(half, half.T, out=own)
        diagonal = np.arange(covariance.shape[1])
        covariance[:, diagonal, diagonal] /= 2
        return covariance

    @cached_property
    def _covariances(self) -> tuple[Blocks, list[Floats]]:
        """What rows touch, with standardised nested effects, and each nested term's own."""
        rest, fits, of_terms = self.roots.around_rest(self._rest_covariance), len(self._upper), list[Floats]()
        groups, entries = self._stages[-1].pattern.size if self._stages else (0, 0)
        nested, between = np.empty((fits, 0, 0, groups)), np.empty((fits, 0, entries))
        for stage, pivots in zip(self._stages[::-1], self._pivots[::-1], strict=True):
            pattern = stage.pattern
            if stage.parents is not None:
                nested, between = nested[..., stage.parents], between[..., stage.parent_entries]
            for pivot in reversed(pivots):
                on_nested, on_rest = pivot.on_nested, pivot.on_rest
                with_rest = -pattern.times(on_rest, rest) - (on_nested[..., pattern.group] * between).sum(1)
                with_later = -pattern.by_group(on_rest[:, None] * between) - (
                    on_nested[:, None] * nested
                ).sum(2)
                explained = (on_nested * with_later).sum(1) + pattern.by_group(on_rest * with_rest)
                nested = _bordered(1 / pivot.precision - explained, with_later, nested)
                between = np.concatenate([with_rest[:, None], between], axis=1)
            of_terms.insert(0, nested[:, : stage.width, : stage.width])
        return Blocks(nested, between, rest), of_terms

    def covariance(self) -> Blocks:
        """Of the coefficients themselves."""
        (nested, between, rest), root = self._covariances[0], self.roots.of_nested
        return Blocks(_on_both_sides(root, nested), root @ between, rest)

    def term_covariance(self, index: int) -> Floats:
        """Fits × effects × effects × groups, of one term's standardised effects."""
        structure = self._structure
        if index < structure.nested:
            return self._covariances[1][index]
        span = structure.spans[index]
        own = (
            np.arange(span.start, span.stop).reshape(structure.terms[index].width, -1) - structure.rest.start
        )
        return self._rest_covariance[:, own[:, None], own]

    def dense_covariance(self) -> Floats:
        """Of the standardised dense coefficients."""
        crossed = self._structure.crossed_width
        return self._rest_covariance[:, crossed:, crossed:]

    def rest_deviations(self, fits: Ints, noise: Floats) -> Floats:
        """Draws × columns of the rest, less their means, each draw from the fit that `fits` names."""
        found = np.empty_like(noise)
        for fit in np.unique(fits) if noise.size else ():
            standard = lapack.dtrtrs(self._upper[fit], noise[fits == fit].T)[0]
            found[fits == fit] = (
                self.roots.take(np.array([fit])).times(standard[None], self._structure.nested)[0].T
            )
        return found

    def nested_deviations(self, index: int, groups: Ints, fits: Ints, rest: Floats, noise: Noise) -> Floats:
        """Draws × effects × distinct `groups` of a term and all outside it, standardised, given `rest`."""
        stage, later = self._stages[index], np.empty((len(fits), 0, len(groups)))
        if stage.parents is not None:
            parents, places = np.unique(stage.parents[groups], return_inverse=True)
            later = self.nested_deviations(index + 1, parents, fits, rest, noise)[..., places]
        used, own_fit = np.unique(fits, return_inverse=True)
        for effect, pivot in reversed(list(enumerate(self._pivots[index]))):
            own = noise(index, effect, groups) / np.sqrt(pivot.precision[:, groups])[fits]
            own -= (pivot.on_nested[..., groups][fits] * later).sum(1)
            for place, slopes in enumerate(stage.pattern.rows(pivot.on_rest[used], groups)):
                own[own_fit == place] -= rest[own_fit == place] @ slopes.T
            later = np.concatenate([own[:, None], later], axis=1)
        return later


def _on_both_sides(root: Floats, nested: Floats) -> Floats:
    fits, depth, _, groups = nested.shape
    return root[:, None] @ (root @ nested.reshape(fits, depth, depth * groups)).reshape(nested.shape)


def _bordered(corner: Floats, edge: Floats, matrices: Floats) -> Floats:
    top = np.concatenate([corner[:, None], edge], axis=1)
    return np.concatenate([top[:, None], np.concatenate([edge[:, :, None], matrices], axis=2)], axis=1)


def _threads_for(width: int) -> AbstractContextManager[object]:
    return blas_threads(usable_cores()) if width >= _WIDE else nullcontext()


def _cholesky(matrix: Floats) -> Floats:
    if not matrix.size:
        return matrix
    upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    return np.full_like(upper, np.nan) if failed else upper
