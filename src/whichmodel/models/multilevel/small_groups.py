"""The innermost groups by quadrature, where sites stand poorly for their rows' likelihoods.

With every other coefficient at its mean, a row or a group is scored twice: exactly, and by the sites. The
difference is what the sites miss.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Conditional, Sites
from whichmodel.models.multilevel.group_integrals import GroupIntegrals, log_densities
from whichmodel.models.multilevel.layered_groups import LayeredGroups, cost_of_groups
from whichmodel.models.multilevel.members import Members
from whichmodel.models.multilevel.nodes import MOST_DIMENSIONS, bending, nodes_for
from whichmodel.models.multilevel.propagation import over_rows
from whichmodel.models.observations import Observations

_RISKY = 0.003
_PAIRS_AT_ONCE = 2**15


def risks(bend: Floats, sites: Sites, mean: Floats, variance: Floats, sign: int) -> Floats:
    """About how far off a score may be, when its row is put into (1) or taken out of (−1) a normal.

    It is the cubic term that the sites lack, over the distance that the row moves its linear predictor.
    """
    leverage = sites.weight * variance
    kept = np.maximum(1 + sign * leverage, 1e-12)
    pull = np.abs(sites.slope_at(mean)) / kept
    return np.sqrt(bend) * pull * variance * (pull**2 * variance / 6 + leverage / kept / 2)


def cost_of_a_pair(dimensions: int) -> float:
    """The likelihoods evaluated for each other row in a scored row's group."""
    return 2 * len(nodes_for(np.ones(1), dimensions)[0]) if dimensions <= MOST_DIMENSIONS else np.inf


def missed_by_sites(fit: Conditional) -> Floats:
    """What each fit's log evidence lacks."""
    if not can_be_integrated(fit):
        return np.zeros(len(fit.mean))
    with np.errstate(all="ignore"):
        rows = np.arange(len(fit.columns))
        groups = LayeredGroups(fit) if fit.given.layers.several else SmallGroups(fit, fit.observations, rows)
        return np.nan_to_num(groups.missed(), posinf=0, neginf=0)


def looseness_of_groups(fit: Conditional) -> float:
    """The mean over the rows, and 0 where quadrature has nothing to add."""
    if not can_be_integrated(fit):
        return 0.0
    location, *others = fit.given.layers.split(fit.variance)
    return float((location * bending(fit.observations, fit.given.extras) + sum(others)).mean())


def can_be_integrated(fit: Conditional) -> bool:
    if fit.given.layers.several:
        return cost_of_groups(fit) < np.inf
    return bool(fit.columns.terms) and not fit.observations.gaussian


@dataclass(eq=False)
class SmallGroups:
    """The fit's training rows are at these `positions` of the `observations`."""

    fit: Conditional
    observations: Observations
    positions: Ints

    @cached_property
    def trained(self) -> Members:
        return Members.of(self.fit, self.fit.columns, self.positions, self.fit.mean, self.fit.given.extras)

    def variances(self, rows: Members) -> Floats:
        """Fits × rows of the variance that their innermost group's effects give them."""
        return rows.variances(self._given_sites[1][..., rows.groups]).reshape(len(self.fit.mean), -1)

    def corrections(self, rows: Members, risk: Floats, left_out: bool, budget: float) -> Floats:
        """To each row's score. `left_out` rows are the training rows. `budget` counts likelihoods."""
        corrections, others = np.zeros(risk.size), self._sizes[rows.groups] - left_out
        risky = np.flatnonzero((risk.ravel() > _RISKY) & (others > 0))
        risky = risky[np.argsort(-risk.ravel()[risky] / others[risky], kind="stable")]
        pairs = others[risky].cumsum()
        risky = risky[: np.searchsorted(pairs, budget / cost_of_a_pair(len(rows.loadings)))]
        for some in np.split(risky, 1 + np.flatnonzero(np.diff(pairs[: len(risky)] // _PAIRS_AT_ONCE))):
            if len(some):
                corrections[some] = self._corrections(
                    rows.take(some), some if left_out else -np.ones_like(some)
                )
        return np.nan_to_num(corrections, posinf=0, neginf=0).reshape(risk.shape)

    def missed(self) -> Floats:
        fits, (effects, roots) = len(self.fit.mean), self._given_sites
        if len(effects) > MOST_DIMENSIONS:
            return np.zeros(fits)
        (log_masses,) = over_rows(self.fit, lambda rows: [rows.log_mass], self.variances(self.trained))
        penalties = (effects**2 / 2 - np.log(np.einsum("iis->is", roots))).sum(0)
        return (self._whole.log_values + penalties).reshape(fits, -1).sum(1) - log_masses.sum(1)

    def _corrections(self, rows: Members, skipped: Ints) -> Floats:
        sizes, each = self._sizes[rows.groups], np.arange(len(skipped))
        sets = np.repeat(each, sizes)
        within = np.arange(len(sets)) - (sizes.cumsum() - sizes)[sets]
        mates = self._by_group[(self._sizes.cumsum() - self._sizes)[rows.groups][sets] + within]
        sets, mates = (values[mates != skipped[sets]] for values in (sets, mates))
        without = self._integrals(others := self.trained.take(mates), sets, len(each))
        whole = self._integrals(others.followed_by(rows), np.append(sets, each), len(each))

        effects, roots = without.given(Sites(*(values[mates] for values in self._sites)))
        mean, variance = rows.base + (rows.loadings * effects).sum(0), rows.variances(roots)
        own = self.observations.take(rows.positions)
        (by_sites,) = log_densities(own, mean[None], variance[None], list(rows.extras))
        return whole.log_values - without.log_values - by_sites

    def _integrals(self, rows: Members, sets: Ints, count: int) -> GroupIntegrals:
        own = self.observations.take(rows.positions)
        return GroupIntegrals(own, list(rows.extras), rows.base, rows.loadings, sets, count)

    @cached_property
    def _whole(self) -> GroupIntegrals:
        return self._integrals(self.trained, self.trained.groups, len(self._sizes))

    @cached_property
    def _sites(self) -> Sites:
        return Sites(*(values.ravel() for values in self.fit.sites))

    @cached_property
    def _given_sites(self) -> tuple[Floats, Floats]:
        return self._whole.given(self._sites)

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(
            self.trained.groups, minlength=len(self.fit.mean) * self.fit.columns.terms[0].count
        )

    @cached_property
    def _by_group(self) -> Ints:
        return np.argsort(self.trained.groups, kind="stable")
