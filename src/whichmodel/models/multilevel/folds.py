"""A split's test rows, from the model fitted afresh to its training rows.

A group with no training row keeps its prior, so its effects come from their population.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.predictive import Predictive
from whichmodel.models.multilevel.conditional import Sites
from whichmodel.models.multilevel.effort import FOLD, NEW_GROUPS, Effort
from whichmodel.models.multilevel.group_integrals import log_densities, rounding_gain
from whichmodel.models.multilevel.mending import Mender
from whichmodel.models.multilevel.posterior import Posterior
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.multilevel.rows import Rows
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.numerics.crps import crps_of_rows, sample_size
from whichmodel.numerics.mixed.columns import Columns

# With fewer groups to learn their sd from, its uncertainty widens a new group's prediction noticeably.
_FEW_GROUPS = 30


@dataclass(eq=False)
class MultilevelFold(Predictive):
    model: Multilevel
    rng: Callable[[], np.random.Generator]

    def mean(self) -> Floats:
        """At the centre: under a log link, the mean over an uncertain sd may be infinite."""
        fit, test = self.model.posterior.nodes(self._effort).centre.fit, self.model.test_rows
        return WideRows(test.observations, *test.given(fit), fit.given.extras).mean()[0]

    def log_density(self) -> Floats:
        posterior, test = self.model.posterior, self.model.test_rows
        nodes, observations = posterior.nodes(self._effort), test.observations
        log_weights, extras = nodes.log_weights[:, None], nodes.at.fit.given.extras
        with np.errstate(all="ignore"):
            fitted = log_densities(observations, *test.given(nodes.at.fit), extras)
            scores = Mender(posterior, self._effort, self.model.table, test, self._with).mend(fitted).scores
        if observations.rescored:
            own = nodes.for_rounding
            scores += rounding_gain(observations, log_weights, *test.given(own), own.given.extras)
        return scores

    def crps(self) -> Floats:
        nodes, observations = self.model.posterior.nodes(self._effort), self.model.test_rows.observations
        (mean, variance), rng = self.model.test_rows.given(nodes.at.fit), self.rng()
        own = rng.choice(len(mean), sample_size(len(self.model.table)), p=np.exp(nodes.log_weights))
        extras = [extra[own] for extra in nodes.at.fit.given.extras]

        def simulate(rows: slice) -> Floats:
            eta = rng.normal(mean[:, rows][own], np.sqrt(variance[:, rows])[own])
            return observations.take(rows).simulate(rng, eta, *extras)

        return crps_of_rows(simulate, observations.values)

    @cached_property
    def _effort(self) -> Effort:
        for trained, tested in zip(
            self.model.rows.columns.terms, self.model.test_rows.columns.terms, strict=True
        ):
            known = np.bincount(trained.codes, minlength=trained.count) > 0
            if known.sum() < _FEW_GROUPS and not known[tested.codes].all():
                return NEW_GROUPS
        return FOLD

    def _with(self, row: int) -> Posterior:
        posterior, trained, new = (
            self.model.posterior,
            self.model.rows,
            self.model.test_rows.take(np.array([row])),
        )
        positions = np.append(trained.columns.positions, new.columns.positions)
        columns = Columns(
            trained.columns.structure, positions, np.vstack([trained.columns.dense, new.columns.dense])
        )
        rows = Rows(columns, self.model.table.take(positions), np.append(trained.offset, new.offset))
        fit = posterior.mode.fit
        sites = Sites(
            *map(np.hstack, zip(fit.sites, Sites.first(new.observations, fit.given.extras), strict=True))
        )
        return posterior.like(rows, posterior.hyperparameters, sites)
