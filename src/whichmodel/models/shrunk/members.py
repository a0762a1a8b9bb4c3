"""A shrunk model of any response, and how well it predicts the rows that it leaves out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.families import FAMILIES
from whichmodel.models.multilevel.conditional import Sites
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.blocks import Block
from whichmodel.models.shrunk.equation import MemberEquation, ShrunkEquation
from whichmodel.models.shrunk.regression import BlockValues, Shrunk
from whichmodel.models.shrunk.rows import ClassRows, ShrunkRows, floor_of, reach_of


class HeldOutScores(NamedTuple):
    """By row. The `errors` are squared, and NaN where the response has no mean."""

    log_densities: Floats
    errors: Floats


def scores_of(rows: Predictive, observed: Floats) -> HeldOutScores:
    with np.errstate(all="ignore"):
        try:
            errors = (rows.mean() - observed) ** 2
        except Undefined:
            errors = np.full(len(observed), np.nan)
        return HeldOutScores(np.nan_to_num(rows.log_density(), nan=-np.inf, neginf=-np.inf), errors)


def _left_out(fit: Shrunk, splits: Sequence[Split] | None) -> ShrunkRows:
    """The test rows of the splits, or with none each row given the others. The variances are not refitted."""
    matrix, codes, rows = fit.matrix, fit.codes, _tested(splits)
    if splits is None:
        sites = Sites(fit.weights, fit.pulls, fit.offset)
        cavity = WideRows(fit.observations, fit.eta, fit.ridge.variance(matrix, codes), [], sites).left_out()
        effects, variance = cavity.centre - fit.offset, cavity.variance
    else:
        ridges = {split: fit.without(split.left_out, matrix) for split in splits}
        effects = np.concatenate([own.mean(matrix[s.test], codes[s.test]) for s, own in ridges.items()])
        variance = np.concatenate([own.variance(matrix[s.test], codes[s.test]) for s, own in ridges.items()])
    centre = fit.offset[rows] + effects.clip(*reach_of(fit))
    return ShrunkRows(
        fit.observations.take(rows), fit.extras, floor_of(fit), centre, variance, np.zeros(len(centre))
    )


def _tested(splits: Sequence[Split] | None) -> Ints | slice:
    return slice(None) if splits is None else np.concatenate([split.test for split in splits])


class Member:
    """A shrunk model of any response. Its `parts` are one fit, or one for each class that has no order."""

    def __init__(
        self,
        observations: Observations,
        training: BlockValues,
        blocks: Sequence[Block],
        like: "Member | None" = None,
    ) -> None:
        self.observations, self.blocks = observations, blocks
        targets = [observations]
        if self._by_class:
            events = (observations.modelled == k for k in range(observations.family.locations + 1))
            targets = [Observations(FAMILIES["bernoulli"], y := event * 1.0, y) for event in events]
        starts = like.parts if like else [None] * len(targets)
        self.parts: list[Shrunk] = [
            Shrunk(each, training, blocks, start) for each, start in zip(targets, starts, strict=True)
        ]

    @property
    def _by_class(self) -> bool:
        return self.observations.family.locations > 1

    @property
    def family(self) -> str:
        return self.observations.family.name

    def held_out(self, splits: Sequence[Split] | None = None) -> HeldOutScores:
        observed = self.observations.take(_tested(splits))
        return scores_of(
            self._joined(observed, [_left_out(fit, splits) for fit in self.parts]), observed.values
        )

    def equation(self) -> MemberEquation:
        return MemberEquation(
            ResponseForm.of(self.observations), [ShrunkEquation.of(fit) for fit in self.parts]
        )

    def _joined(self, observations: Observations, parts: Sequence[ShrunkRows]) -> Predictive:
        return ClassRows(observations, parts) if self._by_class else parts[0]
