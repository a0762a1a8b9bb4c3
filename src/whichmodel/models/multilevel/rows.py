"""Rows of a multilevel model, and what a fit to them costs."""

from dataclasses import dataclass, field
from functools import cached_property

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Conditional, is_exact
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.columns import Columns


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to learn from, or to predict."""

    columns: Columns
    observations: Observations
    offset: Floats
    _given: dict[Conditional, tuple[Floats, Floats]] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Rows":
        columns = Columns(self.columns.structure, self.columns.positions[rows], self.columns.dense[rows])
        return Rows(columns, self.observations.take(rows), self.offset[rows])

    def given(self, fit: Conditional) -> tuple[Floats, Floats]:
        """Fits × rows of the linear predictor's mean and variance."""
        if fit not in self._given:
            self._given[fit] = self.offset + self.columns.at(fit.coefficients), fit.variances_of(self.columns)
        return self._given[fit]

    @cached_property
    def work(self) -> float:
        """Of one conditional fit, in about nanoseconds. It depends on sizes alone, so results repeat."""
        columns, effects = self.columns, sum(term.width for term in self.columns.terms)
        dense = columns.dense.shape[1]
        each_row = 20 + 3 * effects * (effects + dense) + dense**2 / 10
        groups = sum(
            stage.width * (3 * stage.pattern.work + 30 * len(stage.pattern)) for stage in columns.stages
        )
        solving = 1e4 + len(columns) * each_row + groups + columns.width**3 / 40 + 10 * columns.width**2
        return solving if is_exact(self.observations) else 3 * (solving + 200 * len(columns))
