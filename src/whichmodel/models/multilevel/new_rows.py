"""Predictions for new rows: of a known group by its own effects, and of a new one by their population."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.formulas.formula import Formula
from whichmodel.models.facets.new_rows import DrawnRows, RegressionNewRows
from whichmodel.models.multilevel.conditional import Extras
from whichmodel.models.multilevel.draws import Draws
from whichmodel.models.multilevel.hyperparameters import for_each_location
from whichmodel.models.multilevel.rows import Marginals, marginals
from whichmodel.models.multilevel.state import MultilevelState
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.structure import Grouped

# Under a log link, the far tail of a poorly known sd would make a new group's mean infinite.
_WIDEST_SHARE = 0.975
_DRAWS_OF_CHANCES, _BATCHES = 1000, 20


class MultilevelNewRows(RegressionNewRows):
    def __init__(self, state: MultilevelState, formula: Formula) -> None:
        super().__init__(state.plain, formula)
        self._own = state

    def predict(self, table: pd.DataFrame) -> "GroupedRows":
        layout, data, model = self._own.layout, self.read(table), self._own.model
        terms = [term.of_rows(*term.design.apply(table)) for term in layout.terms]
        dense, offset = model.dense(
            data, layout.bends_of((design.bends(table) for design in layout.designs), len(table))
        )
        return GroupedRows(self._own.draws, data.observations, terms, dense, offset, model.extras_of(data))

    def simulate(self, table: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """Every group gets new effects, at the posterior median of their covariance's parameters."""
        rows, draws = self.predict(table), self._own.draws
        point, hyperparameters = np.median(draws.points, axis=0)[None], self._own.model.hyperparameters
        eta = rows.offset + rows.dense @ draws.dense.mean(0)
        for root, term in zip(hyperparameters.roots(point).terms, rows.terms, strict=True):
            effects = rng.standard_normal((term.codes.max() + 1, term.width)) @ root[0].T
            eta += (effects[term.codes] * term.loadings).sum(1)
        extras = [each[0] for each in rows.extras.at(point[:, hyperparameters.first_extra :])]
        return rows.observations.simulate(rng, *self._own.layout.layers.predictors(eta, extras))


@dataclass(eq=False)
class GroupedRows(DrawnRows):
    source: Draws
    observations: Observations
    terms: list[Grouped]
    dense: Floats
    offset: Floats
    extras: Extras

    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        return self._with_new_groups(which := self._spaced(count), self._known(which), rng)

    def chances(self) -> Floats:
        batches = np.split(self._spaced(_DRAWS_OF_CHANCES), _BATCHES)
        return np.mean(
            [self._over_new_groups(some, self._known(some)).chances().mean(0) for some in batches], axis=0
        )

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The mean for a new group is that over all groups."""
        eta = self._known(which := self._spaced(count))
        try:
            means = self._over_new_groups(which, eta).mean()
        except Undefined:
            means = np.full((count, len(self.observations)), np.nan)
        return self._where_possible(means, self._with_new_groups(which, eta, rng), rng)

    def _spaced(self, count: int) -> Ints:
        return np.arange(count) * len(self.source.points) // count

    def _known(self, which: Ints) -> Floats:
        return self.source.of_known_groups(which, self.terms, self.dense, self.offset)

    def _with_new_groups(self, which: Ints, eta: Floats, rng: np.random.Generator) -> list[Floats]:
        source = self.source
        eta = eta + source.of_new_groups(which, self.terms, rng)
        return source.model.layout.layers.predictors(eta, self.extras.at(source.extras[which]))

    def _over_new_groups(self, which: Ints, eta: Floats) -> Marginals:
        source, variance = self.source, np.zeros((1, 1))
        for root, term in zip(source.roots, self.terms, strict=False):
            if (new := term.codes >= term.count).any():
                sizes = (root**2).sum((1, 2))
                shrinkage = np.sqrt(np.minimum(np.quantile(sizes, _WIDEST_SHARE) / sizes[which], 1))
                held = for_each_location(root[which] * shrinkage[:, None, None], term)
                variance = variance + ((held.mT @ term.loadings.T) ** 2).sum(1) * new
        extras = self.extras.at(source.extras[which])
        return marginals(self.observations, source.model.layout.layers, eta, variance, extras)
