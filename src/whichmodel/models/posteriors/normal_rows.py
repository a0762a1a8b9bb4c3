"""Rows whose linear predictors are normal, as they are under a Laplace approximation."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.core.predictive import Predictive
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.links.crossed import Crossed
from whichmodel.models.observations import Observations
from whichmodel.numerics.blocks import in_blocks
from whichmodel.numerics.cubature import normal_rule
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.row_matrices import cholesky, product, solve_lower, transposed

# Three nodes are right to 1e-6 under the first variance of a log score. Past the second no nodes reach.
_SLIGHT, _FAR = 0.02, 2.0
_SMALL_MOVE = 0.3
_EDGE = 2.0  # In sds.


class Integrals(NamedTuple):
    """Each row's log score, and the variance of its log-likelihood.

    `risk` is about how far off the score may be: that variance, times how far the row would move its
    own linear predictors, over which the posterior is taken to stay normal.
    """

    score: Floats
    variance: Floats
    risk: Floats


@dataclass(frozen=True, eq=False)
class NormalRows(Predictive):
    """`centre` is predictors × rows, and `root` holds a root of each row's covariance."""

    observations: Observations
    centre: Floats
    root: Floats

    def take(self, rows: Rows) -> Self:
        return type(self)(self.observations.take(rows), self.centre[:, rows], self.root[..., rows])

    def nodes(self, count: int) -> tuple[Floats, Floats]:
        """Predictors × nodes × rows, and the log weight of each node."""
        z, log_weights = normal_rule(count, self.root.shape[1])
        return self.centre[:, None] + z @ self.root, log_weights

    def cdf(self, values: Floats) -> Floats:
        predictors, log_weights = self.nodes({1: 15, 2: 5}.get(self.root.shape[1], 3))
        return np.exp(log_weights[:, 0]) @ self.observations.cdf(values, *predictors)

    def chances(self) -> Floats:
        predictors, log_weights = self.nodes(3)
        return (np.exp(log_weights[:, 0]) @ self.observations.chances(*predictors)).T

    def log_density(self) -> Floats:
        return self.integrals().score

    def integrals(self) -> Integrals:
        with np.errstate(all="ignore"):
            score, variance = self._by_nodes(3)
            move = np.zeros(len(score))
            if len(uneven := np.flatnonzero(~(variance < _SLIGHT))):
                some = self.take(uneven)
                score[uneven], variance[uneven] = some._by_nodes(7 if self.root.shape[1] < 3 else 5)
                move[uneven] = np.sqrt(variance[uneven] * some._looseness())
            if len(far := np.flatnonzero((variance > _FAR) & (move < _SMALL_MOVE))):
                score[far] = self.take(far)._to_second_order()
            risk, link = np.nan_to_num(variance * move, nan=np.inf), self.observations.family.link
            if isinstance(link, Crossed):  # Past the edge the likelihood is flat, and so looks harmless.
                risk[link.reaches_edge(self.centre[0], _EDGE * np.linalg.norm(self.root[0], axis=0))] = np.inf
            return Integrals(score, variance, risk)

    def times(
        self, slope: Floats, curvature: dict[tuple[int, int], Floats], power: int
    ) -> tuple[Self, Floats]:
        """Times a power of a quadratic likelihood, and the log of what that adds to its central value.

        Both are NaN where no distribution is left.
        """
        bend = np.empty((len(self.root), *self.centre.shape))
        for (i, j), by_row in curvature.items():
            bend[i, j] = bend[j, i] = power * by_row
        scale = cholesky(
            np.eye(self.root.shape[1])[..., None] + product(transposed(self.root), product(bend, self.root))
        )
        root = transposed(solve_lower(scale, transposed(self.root)))
        pull = power * np.einsum("ikr,ir->kr", root, slope)
        gain = (pull**2).sum(0) / 2 - np.log(np.einsum("iir->ir", scale)).sum(0)
        return type(self)(self.observations, self.centre + np.einsum("ikr,kr->ir", root, pull), root), gain

    def _by_nodes(self, count: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            some = self.take(rows)
            predictors, log_weights = some.nodes(count)
            scores, weights = some.observations.scored.log_likelihood(*predictors), np.exp(log_weights[:, 0])
            return np.array([log_sum(log_weights + scores), weights @ (scores - weights @ scores) ** 2])

        return np.hstack(
            in_blocks(of_block, (len(self.observations), len(normal_rule(count, self.root.shape[1])[0])))
        )

    def _to_second_order(self) -> Floats:
        scored = self.observations.scored
        gain = self.times(np.array(scored.gradient(*self.centre)), scored.curvature(*self.centre), 1)[1]
        return scored.log_likelihood(*self.centre) + gain

    def _looseness(self) -> Floats:
        """The variance of all the linear predictors, each on the scale over which the likelihood bends."""
        if (
            isinstance(self.observations.family, ClassFamily) and len(self.root) > 2
        ):  # A row feels only a few.
            pull = np.array(self.observations.gradient(*self.centre))
            return 2 * (np.einsum("ikr,ir->kr", self.root, pull) ** 2).sum(0) / (pull**2).sum(0)
        variances = (self.root**2).sum(1)
        variances[0] *= self.observations.bending(*self.centre)
        return variances.sum(0)
