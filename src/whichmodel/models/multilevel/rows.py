"""Rows of a multilevel model, and what a fit to them costs."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Conditional, Extras, Given
from whichmodel.models.multilevel.layered_rows import LayeredRows
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.columns import Columns
from whichmodel.numerics.mixed.roots import Roots
from whichmodel.numerics.quadrature import log_sum

Marginals = WideRows | LayeredRows


def marginals(
    observations: Observations, layers: Layers, mean: Floats, variance: Floats, extras: list[Floats]
) -> Marginals:
    if layers.several:
        return LayeredRows.of(observations, layers, mean, variance, extras)
    return WideRows(observations, mean, variance, extras)


def trained(fit: Conditional) -> Marginals:
    """A fit's own rows."""
    own = marginals(fit.observations, fit.given.layers, fit.mean, fit.variance, fit.given.extras)
    return replace(own, sites=fit.sites) if isinstance(own, WideRows) else own


def rescoring_gain(rows: Marginals, log_weights: Floats) -> Floats:
    """What scoring a row by a probability adds to its log density, in a mixture of fits."""
    with np.errstate(all="ignore"):
        scored, fitted = (
            replace(rows, observations=rows.observations.scored).log_densities(),
            rows.log_densities(),
        )
        return log_sum(log_weights + scored) - log_sum(log_weights + fitted)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to learn from, or to predict. The `columns` and the `offset` are of their `layers`."""

    columns: Columns
    observations: Observations
    offset: Floats
    extras: Extras
    layers: Layers
    _marginals: dict[Conditional, Marginals] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.observations)

    def take(self, rows: Ints) -> "Rows":
        own = self.layers.of_rows(rows)
        columns = Columns(self.columns.structure, self.columns.positions[own], self.columns.dense[own])
        return Rows(
            columns, self.observations.take(rows), self.offset[own], self.extras.take(rows), self.layers
        )

    def followed_by(self, more: "Rows", table: Observations) -> "Rows":
        """`table` has all the rows."""
        positions = np.append(self.columns.positions, more.columns.positions)
        columns = Columns(
            self.columns.structure, positions, np.vstack([self.columns.dense, more.columns.dense])
        )
        observations, offset = table.take(self.layers.rows_of(positions)), np.append(self.offset, more.offset)
        return Rows(columns, observations, offset, self.extras.followed_by(more.extras), self.layers)

    def given(self, roots: Roots, coordinates: Floats) -> Given:
        return Given(roots, coordinates, self.extras, self.offset, self.layers)

    def under(self, fit: Conditional) -> Marginals:
        """Each row's linear predictors under each of its fits."""
        if fit not in self._marginals:
            mean, variance = self.offset + self.columns.at(fit.coefficients), fit.variances_of(self.columns)
            extras = self.extras.at(fit.given.coordinates)
            self._marginals[fit] = marginals(self.observations, self.layers, mean, variance, extras)
        return self._marginals[fit]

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
        exact = self.observations.gaussian and not self.layers.several
        return solving if exact else 3 * (solving + 200 * len(columns))
