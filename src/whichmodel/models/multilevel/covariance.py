"""The covariance of one block of effects, as a function of unbounded parameters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.distributions import Beta, Distribution
from whichmodel.numerics.least_squares import invert_triangle, triangle


@dataclass(frozen=True, eq=False)
class Covariance:
    """Its parameters are the entries of its lower triangular root, so that a variance can reach 0."""

    width: int
    correlated: bool

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The rows and columns below the diagonal that have a parameter."""
        return np.tril_indices(self.width if self.correlated else 0, -1)

    @property
    def size(self) -> int:
        return self.width + len(self.pairs[0])

    def root(self, points: Floats) -> Floats:
        root, diagonal = np.zeros((len(points), self.width, self.width)), np.arange(self.width)
        root[:, diagonal, diagonal] = points[:, : self.width]
        root[:, self.pairs[0], self.pairs[1]] = points[:, self.width :]
        return root

    def point(self, root: Floats) -> Floats:
        """The parameters of the same covariance as any root's."""
        lower = triangle(root.T).T
        return np.append(lower.diagonal(), lower[self.pairs])

    def log_prior(self, points: Floats) -> Floats:
        return np.zeros(len(points))

    def widened(self, factor: float) -> "Covariance":
        return self


@dataclass(frozen=True, eq=False)
class CovarianceWithPrior(Covariance):
    """Log sds, and then the partial correlations of Lewandowski, Kurowicka and Joe (2009) on Fisher's scale.

    They are of the effects that the upper triangular `basis` turns into the block's. `log_sds` are priors.
    """

    log_sds: tuple[Distribution, ...]
    basis: Floats
    lkj: float = 1.0

    def root(self, points: Floats) -> Floats:
        sds = np.exp(points[:, : self.width])
        if self.size == self.width:
            return self.basis * sds[:, None]
        partial = super().root(np.hstack([np.ones_like(sds), np.tanh(points[:, self.width :])]))
        unexplained = np.cumprod(1 - partial[..., :-1] ** 2, axis=2)
        partial[..., 1:] *= np.sqrt(unexplained)
        return self.basis @ (sds[..., None] * partial)

    def point(self, root: Floats) -> Floats:
        lower = triangle((invert_triangle(self.basis) @ root).T).T
        remaining = np.sqrt(np.cumsum(lower[:, ::-1] ** 2, axis=1)[:, ::-1])
        return np.append(np.log(remaining[:, 0]), np.arctanh(lower[self.pairs] / remaining[self.pairs]))

    def log_prior(self, points: Floats) -> Floats:
        shapes = self.lkj + (self.width - 2 - self.pairs[1]) / 2
        of_sds = (prior.log_density(at) for prior, at in zip(self.log_sds, points.T, strict=False))
        of_pairs = (
            Beta(shape, shape).log_density(2 * at) + np.log(2)
            for shape, at in zip(shapes, points.T[self.width :], strict=True)
        )
        return sum([*of_sds, *of_pairs], np.zeros(len(points)))

    def widened(self, factor: float) -> "CovarianceWithPrior":
        return replace(self, log_sds=tuple(prior.widened(factor) for prior in self.log_sds))


def one_sd(log_sd: Distribution) -> CovarianceWithPrior:
    return CovarianceWithPrior(1, False, (log_sd,), np.ones((1, 1)))
