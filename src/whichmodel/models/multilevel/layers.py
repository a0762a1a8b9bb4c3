"""Several linear predictors with effects, in algebra that knows only one for each row.

A row is entered once for each such predictor, and once for the sum of each pair. Weights on those layers
make up any matrix of curvatures, and their variances give any covariance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.models.families.base import Curvatures


@dataclass(frozen=True)
class Layers:
    """`latent` numbers the predictors with effects. The first so many are `locations`, of size `unit`.

    Arrays of layers have each row's side by side, along the last axis.
    """

    latent: tuple[int, ...] = (0,)
    locations: int = 1
    unit: float = 1.0

    @property
    def several(self) -> bool:
        return len(self.latent) > 1

    @property
    def count(self) -> int:
        return len(self.latent) + len(self._pairs)

    @cached_property
    def directions(self) -> Floats:
        """Layers × latent predictors."""
        scaled = np.diag(1 / self._scales)
        return np.vstack([np.eye(len(scaled)), *(scaled[i] + scaled[j] for i, j in self._pairs)])

    def of_rows(self, rows: Rows) -> Rows:
        """The positions of some rows' layers."""
        if not self.several:
            return rows
        if isinstance(rows, slice):
            return slice(*(end and end * self.count for end in (rows.start, rows.stop)))
        return (rows[:, None] * self.count + np.arange(self.count)).ravel()

    def rows_of(self, layers: Ints) -> Ints:
        return layers[:: self.count] // self.count

    def columns(self, matrix: Floats, mixing: Floats) -> Floats:
        """Of copies of a matrix, where `mixing` is how much of each copy each latent predictor gets."""
        if not self.several:
            return matrix
        return np.einsum("rc,lk->rlkc", matrix, self.directions @ mixing).reshape(
            len(matrix) * self.count, -1
        )

    def mixing(self, predictor: int) -> Floats:
        """Effects on several locations are as if each class had its own, so that no class is special."""
        if predictor:
            return np.eye(len(self.latent))[:, [self.latent.index(predictor)]]
        among = np.linalg.cholesky((np.eye(self.locations) + 1) / 2)
        return np.pad(among, [(0, len(self.latent) - self.locations), (0, 0)])

    def split(self, layers: Floats) -> list[Floats]:
        """The values of each latent predictor."""
        return (
            [layers[..., place :: self.count] for place in range(len(self.latent))]
            if self.several
            else [layers]
        )

    def joined(self, values: Sequence[Floats]) -> Floats:
        """The first layers have these values, and the rest 0."""
        if not self.several:
            return values[0]
        layers = np.zeros((*np.broadcast_shapes(*(each.shape for each in values)), self.count))
        for place, each in enumerate(values):
            layers[..., place] = each
        return layers.reshape(*layers.shape[:-2], -1)

    def predictors(self, layers: Floats, extras: Sequence[Floats]) -> list[Floats]:
        """All that the family takes. An extra's effects add to its fixed part."""
        own = self.split(layers)
        found = [*own[: self.locations], *extras]
        for predictor, effects in zip(self.latent[self.locations :], own[self.locations :], strict=True):
            found[predictor] = found[predictor] + effects
        return found

    def weights(self, curvatures: Curvatures, concave: bool = False) -> Floats:
        """A `concave` row loses any direction in which it curves upwards."""
        matrix = [[curvatures[min(i, j), max(i, j)] for j in self.latent] for i in self.latent]
        scaled = np.moveaxis(np.array(matrix), (0, 1), (-2, -1)) * self._scales * self._scales[:, None]
        if concave:
            values, vectors = np.linalg.eigh(np.nan_to_num(scaled))
            scaled = vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT
        own = (2 * np.einsum("...ii->...i", scaled) - scaled.sum(-1)) / self._scales**2
        return self.joined([*np.moveaxis(own, -1, 0), *(scaled[..., i, j] for i, j in self._pairs)])

    def covariances(self, variances: Floats) -> Floats:
        """Latent predictors × the same × the rows."""
        scales, by_layer = (
            self._scales,
            np.moveaxis(variances.reshape(*variances.shape[:-1], -1, self.count), -1, 0),
        )
        found = np.empty((len(scales), len(scales), *by_layer.shape[1:]))
        for place in range(len(scales)):
            found[place, place] = by_layer[place]
        for of_sum, (i, j) in zip(by_layer[len(scales) :], self._pairs, strict=True):
            apart = by_layer[i] / scales[i] ** 2 + by_layer[j] / scales[j] ** 2
            found[i, j] = found[j, i] = (of_sum - apart) * scales[i] * scales[j] / 2
        return found

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.latent)), 2))

    @cached_property
    def _scales(self) -> Floats:
        return np.where(np.arange(len(self.latent)) < self.locations, self.unit, 1.0)
