"""One family on some blocks. The variances are estimated from the rows, by MacKay's (1992) updates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Data, Predictor
from whichmodel.models.shrunk.blocks import Block, GroupEffects
from whichmodel.models.shrunk.inputs import Values
from whichmodel.numerics.newton import maximise
from whichmodel.numerics.ridge import Ridge, RidgeSums

# A block's variance is held to that of its kind, as if it had these many degrees of freedom more.
_POOLING = 3.0
_MOST_STEPS, _LONGEST_STEP = 30, 2.0
_STEPS_FOR_EXTRAS = 6  # One that still moves then is running off to a limit.
_SETTLED = 0.05  # A step's squared length, in sds, for each degree of freedom.
# As shares of the variance of a large effect.
_LEAST_VARIANCE, _MOST_VARIANCE, _OF_INTERCEPT = 1e-8, 30.0, 100.0
_LOGIT_VARIANCE = 3.0


@dataclass(frozen=True, eq=False)
class BlockValues:
    """Some rows, with each block's columns on them, which many fits share."""

    values: Values
    _matrices: dict[Block, Floats] = field(default_factory=dict)

    def of(self, block: Block) -> Floats:
        if block not in self._matrices:
            self._matrices[block] = block(self.values)
        return self._matrices[block]

    def matrix(self, blocks: Sequence[Block]) -> Floats:
        """After a column of ones."""
        return np.hstack([np.ones((self.values.rows, 1)), *map(self.of, blocks)])


class Shrunk:
    """The intercepts of the factor with most groups are `absorbed`: they need no columns.

    `variances` are of the other `blocks`, and then of those. A fit `like` it lends its start.
    """

    def __init__(
        self,
        observations: Observations,
        training: BlockValues,
        blocks: Sequence[Block],
        like: "Shrunk | None" = None,
    ) -> None:
        self.observations, self.training = observations, training
        groups = [block for block in blocks if isinstance(block, GroupEffects) and block.slope is None]
        self.absorbed = max(groups, key=lambda block: block.count, default=None)
        self.blocks = [block for block in blocks if block is not self.absorbed]
        widths = [training.of(block).shape[1] for block in self.blocks]
        self._block_of = np.repeat(np.arange(len(widths)), widths)
        self._kinds = pd.factorize(np.array([*(block.kind for block in self.blocks), ""]))[0]
        self.codes, self._unit = (
            training.values.codes(self.absorbed.group if self.absorbed else None),
            _large_variance(observations),
        )
        self.level = observations.centre(training.values.offset)
        self.offset = training.values.offset + self.level
        self._start(like)
        with np.errstate(all="ignore"):
            self._fit(self.matrix)

    @property
    def matrix(self) -> Floats:
        return self.training.matrix(self.blocks)

    @property
    def slopes(self) -> Floats:
        """Of each row's log-likelihood along its linear predictor: its residual, times its weight."""
        return self.pulls - self.weights * (self.eta - self.offset)

    def effect(self, block: Block) -> Floats:
        """Its part of each training row's linear predictor."""
        return (
            self.training.of(block) @ self.ridge.coefficients[1:][self._block_of == self.blocks.index(block)]
        )

    def gain_of(self, block: Block) -> float:
        """In log evidence, with the other variances and the rows' weights as they are."""
        variances = self.variances.copy()
        variances[-1 if block is self.absorbed else self.blocks.index(block)] = _LEAST_VARIANCE * self._unit
        return (
            self.ridge.log_evidence - self._ridge(self._sums, self.matrix, self.pulls, variances).log_evidence
        )

    def without(self, rows: Ints, matrix: Floats) -> Ridge:
        """With the variances and the other rows' weights as they are."""
        weights, pulls = self.weights.copy(), self.pulls.copy()
        weights[rows] = pulls[rows] = 0
        return self._ridge(RidgeSums.of(matrix, weights, self.codes), matrix, pulls, self.variances)

    def _start(self, like: "Shrunk | None") -> None:
        self.variances = 0.1 * self._unit / np.bincount(self._kinds)[self._kinds]
        self.eta: Floats = self.offset if like is None else like.eta
        family, y = self.observations.family, self.observations.modelled
        with np.errstate(all="ignore"):
            guesses = family.start(y, family.link.natural(self.eta))
            extras = [
                extra.link.forward(np.array(g)) for extra, g in zip(family.extras, guesses, strict=True)
            ]
        self.extras = np.clip(np.array(extras, float), *self._ranges())
        if like is not None:
            known = dict(zip([*like.blocks, like.absorbed], like.variances, strict=True))
            own = zip([*self.blocks, self.absorbed], self.variances, strict=True)
            self.variances = np.array([known.get(block, first) for block, first in own])

    def _fit(self, matrix: Floats) -> None:
        gaussian = self.observations.gaussian
        unweighted = RidgeSums.of(matrix, np.ones(len(matrix)), self.codes) if gaussian else None
        moved = np.inf
        for step in range(_MOST_STEPS):
            self.weights, slopes = self._weights_and_slopes()
            self.pulls = self.weights * (self.eta - self.offset) + slopes
            self._sums = (
                unweighted.times(self.weights[0])
                if unweighted
                else RidgeSums.of(matrix, self.weights, self.codes)
            )
            self.ridge = self._ridge(self._sums, matrix, self.pulls, self.variances)
            move = self.offset + self.ridge.mean(matrix, self.codes) - self.eta
            self.size = float(self.ridge.learned.sum()) + self.ridge.learned_by_groups
            length = float(self.weights @ move**2) / self.size
            if not length < (np.inf if step < _MOST_STEPS - 1 else 1):
                raise np.linalg.LinAlgError("The fit did not settle.")
            if step == _MOST_STEPS - 1 or max(length, moved) < _SETTLED:
                self.eta = self.eta + move
                return
            longest = np.inf if gaussian else _LONGEST_STEP * max(np.sqrt(self._unit), not self._has_units)
            self.eta = self.eta + move * min(1, longest / np.abs(move).max())
            before, self.extras = self.extras, self._likeliest_extras()
            moved = np.abs(self.extras - before).max(initial=0) if step < _STEPS_FOR_EXTRAS else 0.0
            self.variances = self._updated_variances()

    @property
    def _has_units(self) -> bool:
        return self.observations.family.link.has_units

    def _ridge(self, sums: RidgeSums, matrix: Floats, pulls: Floats, variances: Floats) -> Ridge:
        of_columns = np.append(_OF_INTERCEPT * self._unit, variances[self._block_of])
        return Ridge(sums, of_columns, variances[-1], matrix, self.codes, pulls)

    def _weights_and_slopes(self) -> tuple[Floats, Floats]:
        """Where the curvature can be negative, it is held nearer to its mean."""
        observations, at = self.observations, (self.eta, *self.extras[:, None])
        family = observations.family
        share = 1e-3 if family.one_peak and family.name == family.distribution else 0.5
        weights = np.maximum(observations.location_curvature(*at), share * observations.information(*at))
        weights = np.broadcast_to(weights, len(self.eta))
        return np.maximum(weights, 1e-9 * weights.mean()), observations.gradient(*at)[0]

    def _updated_variances(self) -> Floats:
        ridge, count = self.ridge, len(self.blocks)
        squares = np.append(
            np.bincount(self._block_of, ridge.coefficients[1:] ** 2, count), ridge.effects @ ridge.effects
        )
        freedom = np.append(np.bincount(self._block_of, ridge.learned[1:], count), ridge.learned_by_groups)
        pooled = np.bincount(self._kinds, squares) / np.maximum(np.bincount(self._kinds, freedom), 1e-9)
        variances = (squares + _POOLING * pooled[self._kinds]) / (freedom + _POOLING)
        variances[-1] *= self.absorbed is not None
        most = np.inf if self.observations.gaussian else _MOST_VARIANCE * self._unit
        return variances.clip(_LEAST_VARIANCE * self._unit, most)

    def _likeliest_extras(self) -> Floats:
        """They allow for how much of the noise the coefficients have fitted."""
        observations, rows, (low, high) = self.observations, len(self.eta), self._ranges()
        if observations.gaussian:
            squares = ((observations.linearised() - self.eta) ** 2).sum()
            return np.clip(np.log([squares / max(rows - self.size, 1)]) / 2, low, high)
        if not len(self.extras):
            return self.extras
        sd, constants = (
            np.sqrt(self.size / self.weights.sum()),
            [Predictor.intercept_only(2 * rows)] * len(low),
        )
        twice = Predictor(np.empty((2 * rows, 0)), np.append(self.eta - sd, self.eta + sd))
        data = Data((twice, *constants), observations.take(np.tile(np.arange(rows), 2)))
        return maximise(
            lambda points, _: data.expansion(points),
            self.extras[None],
            np.maximum(low, self.extras - _LONGEST_STEP),
            np.minimum(high, self.extras + _LONGEST_STEP),
            np.full(len(low), 0.2),
        ).points[0]

    def _ranges(self) -> Floats:
        """The ends of each extra, on its link's scale."""
        family, y = self.observations.family, self.observations.modelled
        spread = (self.observations.linearised() if family.name == family.distribution else y).std()
        ends = [
            extra.link.forward(
                spread * np.sqrt([_LEAST_VARIANCE, 1 / _LEAST_VARIANCE])
                if extra.spread
                else np.array(family.range_of(extra, y))
            )
            for extra in family.extras
        ]
        return np.reshape(ends, (-1, 2)).T


def _large_variance(observations: Observations) -> float:
    """Of an effect on the linear predictor."""
    family = observations.family
    if family.link.domain == "probability" and family.discrete:
        return _LOGIT_VARIANCE
    return float(observations.linearised().var()) or 1.0
