"""Draws of coefficients, and the moments that they give each row's linear predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichmodel.core.arrays import Bools, Floats, Ints, Rows
from whichmodel.models.predictor import Predictor
from whichmodel.numerics.blocks import in_blocks

_WIDEST_CUBE = 48  # With more coefficients, cubing each row's draws is cheaper than their third moments.


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """Those of one term, on the family's `predictors`, which `mixing` makes from independent copies of them.

    `roots` are draws × effects × effects, of a new group's covariance. A known group's draws are its `means`,
    which are predictors × effects × groups, plus its `deviations`, which have the draws as a last axis.
    """

    predictors: Sequence[int]
    mixing: Floats
    roots: Floats
    means: Floats
    deviations: NDArray[np.float32]

    @property
    def count(self) -> int:
        return self.means.shape[2]

    @cached_property
    def sizes(self) -> Floats:
        """Each draw's typical sd, in units that treat all the effects alike."""
        variances = (self.roots**2).sum(2)
        return np.sqrt((variances / np.maximum(variances.mean(0), 1e-300)).mean(1))


@dataclass(frozen=True, eq=False)
class GroupRows:
    """A term on new rows. `matrix` is rows × effects, and `codes` past the count are new groups."""

    effects: GroupEffects
    matrix: Floats
    codes: Ints

    def take(self, rows: Rows) -> "GroupRows":
        return GroupRows(self.effects, self.matrix[rows], self.codes[rows])

    @cached_property
    def is_new(self) -> Bools:
        return self.codes >= self.effects.count

    @property
    def known(self) -> tuple[Floats, Ints]:
        """The matrix and the codes, where a new group loads on nothing."""
        return self.matrix * ~self.is_new[:, None], np.where(self.is_new, 0, self.codes)

    def variances(self, roots: Floats) -> Floats:
        """Roots × rows, from a new group."""
        return ((roots.mT @ self.matrix.T) ** 2).sum(1) * self.is_new


class _Leftover(NamedTuple):
    """The part of one effect that the fixed coefficients do not explain: groups × draws, on some rows."""

    deviations: NDArray[np.float32]
    codes: Ints
    loadings: Floats


@dataclass(eq=False)
class Coefficients:
    """The `draws` of each predictor, as their means plus a root times orthonormal axes over the draws."""

    draws: Sequence[Floats]
    symmetric: bool
    _effects: dict[GroupEffects, tuple[Floats, NDArray[np.float32]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.draws[0])

    def moments(
        self, predictors: Sequence[Predictor], groups: Sequence[GroupRows]
    ) -> tuple[Floats, Floats, Floats]:
        """Predictors × rows of the means, their covariances, and the first one's loadings on the axes."""
        count, rows = len(predictors), len(predictors[0].matrix)
        centre, covariance = np.empty((count, rows)), np.empty((count, count, rows))
        loadings, leftovers = list[Floats](), [list[_Leftover]() for _ in predictors]
        for index, (own, draws, root) in enumerate(zip(predictors, self.draws, self._roots, strict=True)):
            centre[index] = own.at(draws.mean(0))
            loadings.append(root.T if own.constant else own.matrix @ root.T)
        for term in (term for term in groups if not term.is_new.all()):
            (matrix, codes), (on_axes, leftover) = term.known, self._split(term.effects)
            for (at, index), effect in product(enumerate(term.effects.predictors), range(matrix.shape[1])):
                centre[index] += matrix[:, effect] * term.effects.means[at, effect, codes]
                loadings[index] = loadings[index] + matrix[:, [effect]] * on_axes[at, effect, codes]
                leftovers[index].append(_Leftover(leftover[at, effect], codes, matrix[:, effect]))
        for i, j in combinations_with_replacement(range(count), 2):
            of_effects = sum(_covariance(*pair) for pair in product(leftovers[i], leftovers[j]))
            covariance[i, j] = covariance[j, i] = np.vecdot(loadings[i], loadings[j]) + of_effects
        return centre, covariance, loadings[0]

    def third_moments(self, loadings: Floats) -> Floats:
        """Of the first predictor, which loads on the first axes alone."""
        width = min(self.draws[0].shape[1], len(self))
        loadings, axes = loadings[:, :width], self._axes[:, :width]

        def from_cube(rows: slice) -> Floats:
            partly = (loadings[rows] @ self._cube).reshape(-1, width, width)
            return np.einsum("rab,ra,rb->r", partly, loadings[rows], loadings[rows], optimize=True)

        def from_draws(rows: slice) -> Floats:
            return np.vecdot(drawn := loadings[rows] @ axes.T, drawn * drawn) / len(self)

        work = from_cube if width <= _WIDEST_CUBE else from_draws
        return np.concatenate([np.empty(0), *in_blocks(work, (len(loadings), 128))])

    @cached_property
    def _factorised(self) -> tuple[Floats, Floats]:
        axes, root = np.linalg.qr(np.hstack([each - each.mean(0) for each in self.draws]))
        return axes * np.sqrt(len(self)), root / np.sqrt(len(self))

    @property
    def _axes(self) -> Floats:
        return self._factorised[0]

    @cached_property
    def _roots(self) -> list[Floats]:
        ends = np.cumsum([each.shape[1] for each in self.draws])
        return np.split(self._factorised[1], ends[:-1], axis=1)

    @cached_property
    def _cube(self) -> Floats:
        axes = self._axes[:, : self.draws[0].shape[1]]
        return axes.T @ (axes[:, :, None] * axes[:, None]).reshape(len(axes), -1) / len(axes)

    def _split(self, effects: GroupEffects) -> tuple[Floats, NDArray[np.float32]]:
        if effects not in self._effects:
            on_axes = effects.deviations @ self._axes / len(self)
            self._effects[effects] = on_axes, (effects.deviations - on_axes @ self._axes.T).astype(np.float32)
        return self._effects[effects]


def _covariance(first: _Leftover, second: _Leftover) -> Floats:
    """Each pair of groups that occurs is worked out once."""
    count, draws = second.deviations.shape
    pairs, places = np.unique(first.codes * count + second.codes, return_inverse=True)

    def of_block(some: slice) -> Floats:
        return np.vecdot(first.deviations[pairs[some] // count], second.deviations[pairs[some] % count])

    products = np.concatenate(in_blocks(of_block, (len(pairs), 16)))
    return products[places] / draws * first.loadings * second.loadings
