"""A fitted shrunk model as plain data, and what it predicts for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.predictive import Predictive
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.blocks import Block, GroupEffects
from whichmodel.models.shrunk.regression import BlockValues, Shrunk
from whichmodel.models.shrunk.rows import ClassRows, ShrunkRows, floor_of, is_on_log_scale, reach_of
from whichmodel.numerics.ridge import RidgePosterior


@dataclass(frozen=True, eq=False)
class ShrunkEquation:
    """The effects on a row stay within their `reach`, and no response is under the `floor`."""

    response: ResponseForm
    blocks: Sequence[Block]
    absorbed: GroupEffects | None
    variances: Floats
    level: float
    ridge: RidgePosterior
    extras: Floats
    reach: Floats
    floor: float

    @classmethod
    def of(cls, fit: Shrunk) -> "ShrunkEquation":
        response, ridge, ends = (
            ResponseForm.of(fit.observations),
            fit.ridge.posterior(),
            (reach_of(fit), floor_of(fit)),
        )
        return cls(response, fit.blocks, fit.absorbed, fit.variances, fit.level, ridge, fit.extras, *ends)

    def predict(self, rows: BlockValues, observations: Observations) -> ShrunkRows:
        matrix, values = rows.matrix(self.blocks), rows.values
        codes, (unknown, doubt) = (
            values.codes(self.absorbed.group if self.absorbed else None),
            np.zeros((2, values.rows)),
        )
        for block, own in zip([*self.blocks, self.absorbed], self.variances, strict=True):
            if block:
                unknown, doubt = unknown + own * block.unknown(values), doubt + own * block.doubt(values)
        centre = values.offset + self.level + self.ridge.mean(matrix, codes).clip(*self.reach)
        loadings, within = self.ridge.uncertainty(matrix, codes)
        variance = np.vecdot(loadings, loadings) + within + doubt
        if is_on_log_scale(observations):  # Draws could not find the mean of a wider one.
            loadings /= np.sqrt(np.maximum(variance, 1))[:, None]
            variance = np.minimum(variance, 1)
        return ShrunkRows(observations, self.extras, self.floor, centre, variance, unknown, loadings, codes)


@dataclass(frozen=True, eq=False)
class MemberEquation:
    """Its `parts` are one equation, or one for each class that has no order."""

    response: ResponseForm
    parts: Sequence[ShrunkEquation]

    def predict(self, rows: BlockValues, observations: Observations) -> Predictive:
        if observations.family.locations == 1:
            return self.parts[0].predict(rows, observations)
        return ClassRows(
            observations, [part.predict(rows, part.response.blank(len(observations))) for part in self.parts]
        )
