"""The innermost groups by quadrature, where several linear predictors have effects.

As in `small_groups.py`, every other coefficient stays at its mean, and what Laplace's method misses is the
exact value less its own. One grid serves a whole group, with a row or without it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Sites
from whichmodel.models.multilevel.group_integrals import given_sites
from whichmodel.models.multilevel.layered_rows import LayeredRows
from whichmodel.models.multilevel.members import Members
from whichmodel.models.multilevel.rows import Rows
from whichmodel.models.observations import Observations
from whichmodel.numerics.blocks import map_blocks
from whichmodel.numerics.mixed.pattern import summed
from whichmodel.numerics.quadrature import log_sum

# By the number of effects in a group: the nodes on each side of the mode, and their spacing there in sds.
_GRIDS = {1: (9, 0.35), 2: (6, 0.5), 3: (4, 0.65)}
_CELLS = 2**17
_MOST_CELLS = 3e8  # Past this, the groups are left to Laplace's method.
_LOWEST = -1e6
_MOST_ADDED = 1.0


@cache
def _grid(dimensions: int) -> tuple[Floats, Floats]:
    """Close near the mode, and far enough out for a group that has lost a row. With log volumes."""
    count, spacing = _GRIDS[dimensions]
    nodes = np.array(list(product(np.sinh(spacing * np.arange(-count, count + 1)), repeat=dimensions)))
    return nodes, np.log(spacing * np.hypot(nodes, 1) / np.sqrt(2 * np.pi)).sum(1)


def cost_of_groups(fit: Conditional) -> float:
    """The cells that one fit takes. It is infinite where quadrature cannot be done."""
    structure = fit.columns.structure
    effects = sum(t.width for t in structure.terms[: structure.nested] if t.count == structure.terms[0].count)
    cells = len(_grid(effects)[0]) * len(fit.columns) if effects in _GRIDS else np.inf
    return cells if cells < _MOST_CELLS else np.inf


@dataclass(eq=False)
class LayeredGroups:
    fit: Conditional

    def missed(self) -> Floats:
        """What each fit's log evidence lacks."""
        fit = self.fit
        at_mode = fit.observations.log_likelihood(*fit.given.predictors(fit.mean)).sum(1)
        penalties = (self._given_sites[0] ** 2).sum(0).reshape(len(at_mode), -1).sum(1) / 2
        return log_sum(self._heights).sum(1) - at_mode + penalties

    def corrections(self, new: Rows | None, by_node: Floats) -> tuple[Floats, Floats]:
        """To the scores of new or left-out rows at each node, and the risk left in the other coefficients."""
        fit, layers = self.fit, self.fit.given.layers
        if new:
            mean, variance = new.offset + new.columns.at(fit.coefficients), fit.variances_of(new.columns)
            observations, extras = new.observations, new.extras.at(fit.given.coordinates)
            members = Members.of(fit, new.columns, new.columns.positions, mean, [])
        else:
            mean, variance, observations, extras = fit.mean, fit.variance, fit.observations, fit.given.extras
            members = self._trained
        own = members.variances(self._given_sites[1][..., members.groups]).reshape(mean.shape)
        by_groups, by_rest = (
            LayeredRows.of(observations, layers, mean, each, extras)
            for each in (own, np.maximum(variance - own, 0))
        )
        groups, sign = members.groups[:: layers.count].reshape(len(mean), -1), 1 if new else -1
        heights = self._heights.reshape(len(self._heights), -1)

        def changed(nodes: slice) -> Floats:
            return log_sum(
                heights[nodes][:, groups] + sign * self._by_row(members, observations, extras, nodes)
            )

        exact = sign * (log_sum(np.array(self._over_nodes(changed))) - log_sum(heights)[groups])
        if new:  # A row much sharper than its group falls between the nodes, and is near normal anyway.
            found = np.where(by_groups.is_sharp(), 0, exact - by_groups.log_densities())
            return np.nan_to_num(found, posinf=0, neginf=0), by_rest.risks()
        # Taking a row out of a normal can leave it nearly flat. So that may only nudge the exact score.
        whole = LayeredRows.of(observations, layers, mean, variance, extras).left_out().log_densities()
        of_rest = np.nan_to_num(whole - by_groups.left_out().log_densities()).clip(
            -_MOST_ADDED, _MOST_ADDED / 2
        )
        of_nodes = np.nan_to_num(by_node - whole).clip(-2 * _MOST_ADDED, 2 * _MOST_ADDED)
        return exact + of_rest + of_nodes - by_node, by_rest.left_out().risks()

    @cached_property
    def _heights(self) -> Floats:
        """Nodes × fits × groups of each node's share of the group's likelihood, over the size of its root."""
        fit, (_, log_volumes) = self.fit, _grid(len(self._trained.loadings))
        term = fit.columns.terms[0]

        def of_nodes(nodes: slice) -> Floats:
            by_row = self._by_row(self._trained, fit.observations, fit.given.extras, nodes)
            totals = summed(by_row, term.codes[:: fit.given.layers.count], term.count)
            return (
                totals
                - (self._effects(nodes) ** 2).sum(1).reshape(totals.shape) / 2
                + log_volumes[nodes, None, None]
            )

        return np.concatenate(self._over_nodes(of_nodes))

    def _over_nodes(self, work: Callable[[slice], Floats]) -> list[Floats]:
        count = len(_grid(len(self._trained.loadings))[0])
        return map_blocks(work, count, max(_CELLS // self.fit.mean.size, 1), most_threads=1)

    def _by_row(
        self, rows: Members, observations: Observations, extras: list[Floats], nodes: slice
    ) -> Floats:
        """Nodes × fits × rows of the log-likelihood."""
        eta = rows.base + np.einsum("nir,ir->nr", self._effects(nodes)[..., rows.groups], rows.loadings)
        predictors = self.fit.given.layers.predictors(eta.reshape(len(eta), len(self.fit.mean), -1), extras)
        return np.fmax(observations.log_likelihood(*predictors), _LOWEST)

    def _effects(self, nodes: slice) -> Floats:
        centre, root = self._given_sites
        return centre + np.einsum("ijs,nj->nis", root, _grid(len(centre))[0][nodes])

    @cached_property
    def _trained(self) -> Members:
        return Members.of(self.fit, self.fit.columns, self.fit.columns.positions, self.fit.mean, [])

    @cached_property
    def _given_sites(self) -> tuple[Floats, Floats]:
        rows, count = self._trained, len(self.fit.mean) * self.fit.columns.terms[0].count
        sites = Sites(*(values.ravel() for values in self.fit.sites))
        return given_sites(sites, rows.base, rows.loadings, rows.groups, count)
