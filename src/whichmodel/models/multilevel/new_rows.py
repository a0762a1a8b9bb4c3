"""Predictions for new rows: of a known group by its own effects, and of a new one by their population."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.models.facets.new_rows import RegressionNewRows
from whichmodel.models.multilevel.draws import Draws
from whichmodel.models.multilevel.state import MultilevelState
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.structure import Grouped

# Under a log link, the far tail of a poorly known sd would make a new group's mean infinite.
_WIDEST_SHARE = 0.975


class MultilevelNewRows(RegressionNewRows):
    def __init__(self, state: MultilevelState, formula: Formula) -> None:
        super().__init__(state.plain, formula)
        self._own = state

    def predict(self, table: pd.DataFrame) -> "GroupedRows":
        layout, data, terms = self._own.layout, self.read(table), []
        bends = np.hstack([np.empty((len(table), 0)), *layout.design.bends(table)])
        for term in layout.terms:
            matrix, codes = term.design.apply(table)
            terms.append(Grouped(codes, term.design.count, matrix @ term.unscaling))
        return GroupedRows(self._own.draws, data.observations, terms, *self._own.model.dense(data, bends))

    def simulate(self, table: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """Every group gets new effects, at the posterior median of their covariance's parameters."""
        rows, draws = self.predict(table), self._own.draws
        point, hyperparameters = np.median(draws.points, axis=0), self._own.model.hyperparameters
        eta = rows.offset + rows.dense @ draws.dense.mean(0)
        for root, term in zip(hyperparameters.block_roots(point[None]), rows.terms, strict=False):
            effects = rng.standard_normal((term.codes.max() + 1, term.width)) @ root[0].T
            eta += (effects[term.codes] * term.loadings).sum(1)
        return rows.observations.simulate(rng, eta, *point[hyperparameters.first_extra :, None])


@dataclass(frozen=True, eq=False)
class GroupedRows(Predictive):
    source: Draws
    observations: Observations
    terms: list[Grouped]
    dense: Floats
    offset: Floats

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The mean for a new group is that over all groups."""
        source, which = self.source, np.arange(count) * len(self.source.points) // count
        eta, extras = (
            source.of_known_groups(which, self.terms, self.dense, self.offset),
            list(source.extras[which].T[..., None]),
        )
        variance = np.zeros((1, 1))
        for root, term in zip(source.roots, self.terms, strict=False):
            if (new := term.codes >= term.count).any():
                sizes = (root**2).sum((1, 2))
                held = (
                    root[which]
                    * np.sqrt(np.minimum(np.quantile(sizes, _WIDEST_SHARE) / sizes[which], 1))[:, None, None]
                )
                variance = variance + ((held.mT @ term.loadings.T) ** 2).sum(1) * new
        try:
            means = WideRows(self.observations, eta, variance, extras).mean()
        except Undefined:
            means = np.full_like(eta, np.nan)
        return means, self.observations.simulate(
            rng, eta + source.of_new_groups(which, self.terms, rng), *extras
        )
