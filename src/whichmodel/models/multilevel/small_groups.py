"""Mend the score of a row that moves its own group's effects far, where sites no longer stand for the others.

With every other coefficient at its mean, the row is scored twice given the rest of its innermost group: by
quadrature over that group's effects, and by the sites. The difference is what the sites miss.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Conditional, Sites
from whichmodel.models.multilevel.group_integrals import GroupIntegrals, log_densities
from whichmodel.models.multilevel.nodes import MOST_DIMENSIONS, bending, nodes_for
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.columns import Columns

_RISKY = 0.01
_PAIRS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Members:
    """Rows, by their `positions` in the table, as functions of their innermost group's standardised effects."""

    positions: Ints
    groups: Ints
    base: Floats
    loadings: Floats

    @classmethod
    def of(cls, fit: Conditional, columns: Columns, mean: Floats) -> "Members":
        structure, first = columns.structure, columns.terms[0]
        own = [index for index in range(structure.nested) if columns.terms[index].count == first.count]
        loadings = np.vstack([(columns.terms[i].loadings @ fit.given.roots.terms[i][0]).T for i in own])
        effects = [
            fit.effects[0, structure.spans[i]].reshape(-1, first.count)[:, columns.terms[i].codes]
            for i in own
        ]
        return cls(columns.positions, first.codes, mean - (loadings * np.vstack(effects)).sum(0), loadings)

    def take(self, rows: Ints) -> "Members":
        return Members(self.positions[rows], self.groups[rows], self.base[rows], self.loadings[:, rows])


def risks(fit: Conditional, sites: Sites, mean: Floats, variance: Floats, sign: int) -> Floats:
    """About how far off a score may be, when its row is put in (1) or taken out (−1) of a normal with this variance.

    It is the cubic term that the sites lack, over the distance that the row moves its linear predictor.
    """
    leverage = sites.weight * variance
    kept = np.maximum(1 + sign * leverage, 1e-12)
    pull, bend = np.abs(sites.slope_at(mean)) / kept, bending(fit.observations, fit.given.extras)
    return (np.sqrt(bend) * pull * variance * (pull**2 * variance / 6 + leverage / kept / 2))[0]


@dataclass(eq=False)
class SmallGroups:
    """`fit` is at one point, and `observations` are those of the whole table."""

    fit: Conditional
    observations: Observations

    @cached_property
    def trained(self) -> Members:
        return Members.of(self.fit, self.fit.columns, self.fit.mean[0])

    def variances(self, rows: Members) -> Floats:
        """That which their innermost group's effects give each of these rows."""
        return (np.einsum("ir,ijr->jr", rows.loadings, self._roots[..., rows.groups]) ** 2).sum(0)

    def corrections(self, rows: Members, risk: Floats, left_out: bool, budget: float) -> Floats:
        """To each row's score. `left_out` rows are the training rows. `budget` is in likelihoods evaluated."""
        corrections, others = np.zeros(len(risk)), self._sizes[rows.groups] - left_out
        if len(rows.loadings) > MOST_DIMENSIONS:
            return corrections
        risky = np.flatnonzero((risk > _RISKY) & (others > 0))
        risky = risky[np.argsort(-risk[risky] / others[risky], kind="stable")]
        pairs = others[risky].cumsum()
        risky = risky[
            : np.searchsorted(pairs, budget / (2 * len(nodes_for(np.ones(1), len(rows.loadings))[0])))
        ]
        for some in np.split(risky, 1 + np.flatnonzero(np.diff(pairs[: len(risky)] // _PAIRS_AT_ONCE))):
            if len(some):
                corrections[some] = self._corrections(
                    rows.take(some), some if left_out else -np.ones_like(some)
                )
        return np.nan_to_num(corrections, posinf=0, neginf=0)

    def evidence_correction(self, by_sites: Floats) -> float:
        """`by_sites` is each row's log mean likelihood over its site, with only its group's effects uncertain."""
        trained, effects = self.trained, self._whole.given(self._sites)[0]
        if len(trained.loadings) > MOST_DIMENSIONS:
            return 0.0
        log_size = np.log(np.einsum("iis->is", self._roots)).sum()
        return float(self._whole.log_values.sum() - by_sites.sum() + (effects**2).sum() / 2 - log_size)

    def _corrections(self, rows: Members, skipped: Ints) -> Floats:
        sizes, each = self._sizes[rows.groups], np.arange(len(skipped))
        sets = np.repeat(each, sizes)
        within = np.arange(len(sets)) - (sizes.cumsum() - sizes)[sets]
        mates = self._by_group[(self._sizes.cumsum() - self._sizes)[rows.groups][sets] + within]
        sets, mates = (values[mates != skipped[sets]] for values in (sets, mates))
        others = self.trained.take(mates)
        both = Members(
            *(
                np.concatenate(pair, -1)
                for pair in zip(vars(others).values(), vars(rows).values(), strict=True)
            )
        )
        without, whole = (
            self._integrals(others, sets, len(each)),
            self._integrals(both, np.append(sets, each), len(each)),
        )

        effects, roots = without.given(Sites(*(values[mates] for values in self._sites)))
        mean = rows.base + (rows.loadings * effects).sum(0)
        variance = (np.einsum("ir,ijr->jr", rows.loadings, roots) ** 2).sum(0)
        own = self.observations.take(rows.positions)
        return (
            whole.log_values
            - without.log_values
            - log_densities(own, mean[None], variance[None], self.fit.given.extras)[0]
        )

    def _integrals(self, rows: Members, sets: Ints, count: int) -> GroupIntegrals:
        extras = [extra[0] for extra in self.fit.given.extras]
        return GroupIntegrals(
            self.observations.take(rows.positions), extras, rows.base, rows.loadings, sets, count
        )

    @cached_property
    def _whole(self) -> GroupIntegrals:
        return self._integrals(self.trained, self.trained.groups, len(self._sizes))

    @cached_property
    def _sites(self) -> Sites:
        return Sites(*(values[0] for values in self.fit.sites))

    @cached_property
    def _roots(self) -> Floats:
        return self._whole.given(self._sites)[1]

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.trained.groups, minlength=self.fit.columns.terms[0].count)

    @cached_property
    def _by_group(self) -> Ints:
        return np.argsort(self.trained.groups, kind="stable")
