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
from whichmodel.models.multilevel.group_integrals import log_densities
from whichmodel.models.multilevel.laplace import touching
from whichmodel.models.multilevel.mending import Scored, mend
from whichmodel.models.multilevel.posterior import FOLD, NEW_GROUPS, Effort, Posterior, Rows, Start
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.numerics.crps import crps_of_rows, sample_size
from whichmodel.numerics.mixed.columns import Columns
from whichmodel.numerics.quadrature import log_sum

# With fewer groups to learn their sd from, its uncertainty widens a new group's prediction noticeably.
_FEW_GROUPS = 30


@dataclass(eq=False)
class MultilevelFold(Predictive):
    model: Multilevel
    rng: Callable[[], np.random.Generator]

    def mean(self) -> Floats:
        """At the mode: under a log link, the mean over an uncertain sd may be infinite."""
        mean, variance = self._at_mode
        extras = [extra[0] for extra in self.model.posterior.mode.fit.given.extras]
        return WideRows(self.model.test_rows.observations, mean[0], variance[0], extras).mean()

    def log_density(self) -> Floats:
        posterior, test = self.model.posterior, self.model.test_rows
        nodes, observations = posterior.nodes(self._effort), test.observations
        log_weights, extras = nodes.log_weights[:, None], nodes.at.fit.given.extras
        with np.errstate(all="ignore"):
            by_node = log_densities(observations, *self._at_nodes, extras)
            scores, weights = log_sum(log_weights + by_node), np.exp(nodes.log_weights)
            sway = weights @ (by_node - weights @ by_node) ** 2
            sites = touching(observations, self._at_mode[0], posterior.mode.fit.given.extras)
            scored = Scored(test, scores, sway, *self._at_mode, sites, left_out=False)
            corrections = mend(posterior, self._effort, scored, self.model.table, self._with).corrections
            if observations.rounded:
                scores = log_sum(log_weights + log_densities(observations.scored, *self._at_nodes, extras))
        return scores + corrections

    def crps(self) -> Floats:
        nodes, observations = self.model.posterior.nodes(self._effort), self.model.test_rows.observations
        (mean, variance), rng = self._at_nodes, self.rng()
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

    @cached_property
    def _at_mode(self) -> tuple[Floats, Floats]:
        return self.model.test_rows.given(self.model.posterior.mode.fit)

    @cached_property
    def _at_nodes(self) -> tuple[Floats, Floats]:
        posterior = self.model.posterior
        at = posterior.nodes(self._effort).at
        return self._at_mode if at is posterior.mode else self.model.test_rows.given(at.fit)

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
        return Posterior(rows, posterior.hyperparameters, Start(posterior.mode.points, sites, posterior))
