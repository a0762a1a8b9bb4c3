"""A posterior of the shared parameters alone, with each group's own effects integrated out."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse

from whichmodel.adapters.density.base import Density
from whichmodel.adapters.density.effects import Effects
from whichmodel.adapters.spill import scratch
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.facets import PosteriorDraws
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Joint
from whichmodel.numerics.importance import thinned
from whichmodel.numerics.own_effects import OwnEffects, evaluations_per_draw

_MOST_EFFECTS = 12  # In one group.
_LOST_MASS = 0.1  # The most by which the sampled points may miss a population's total of 1.
# Terms evaluated in all, and the least and the most draws that this may come to.
_BUDGET, _FEWEST_DRAWS, _MOST_DRAWS = 1.2e8, 400, 2000
_ONE_REPAIR = 20_000  # Evaluations.


class NewGroupDraws(PosteriorDraws):
    def __init__(self, density: Density, effects: Effects, groups: Ints) -> None:
        self._density, self._groups, self._sizes = density, groups, np.bincount(groups)
        self._to_priors, self._to_rows = (
            _summing(effects.prior_of, len(self._sizes)),
            _summing(effects.row_of, len(groups)),
        )
        rows = np.flatnonzero(effects.row_of >= 0)
        self._rows = slice(rows[0], rows[-1] + 1) if np.ptp(rows) + 1 == len(rows) == len(groups) else None
        self._other_terms = np.flatnonzero((effects.row_of < 0) & (effects.prior_of < 0))
        self._shared = np.setdiff1d(np.arange(density.points.shape[1]), effects.coordinates)
        self._effects = OwnEffects(self._evaluate, effects.coordinates, groups, density.points.std(0))

        self._for_groups, for_rows = evaluations_per_draw(effects.coordinates.shape[1])
        each = for_rows * (density.work + 10 * effects.coordinates.size)
        every = np.arange(len(density.points)).reshape(density.chains, -1)
        self._points = density.points[
            thinned(every, np.clip(_BUDGET / each, _FEWEST_DRAWS, _MOST_DRAWS)).ravel()
        ]
        self._together = np.empty((len(self._points), len(self._sizes)))
        self._alone = scratch((len(self._points), len(groups)))

    @classmethod
    def of(cls, density: Density, effects: Effects, groups: Ints) -> Self | None:
        """None where there are no such effects, or too many, or their integrals fail."""
        if not 0 < effects.coordinates.shape[1] <= _MOST_EFFECTS:
            return None
        draws = cls(density, effects, groups)
        return draws if draws._integrate() else None

    def log_likelihood(self) -> LogLikelihood:
        shares, groups = self._together / self._sizes, self._groups
        source = LogLikelihood(
            lambda rows: shares[:, groups[rows]], len(shares), len(groups), self._density.chains
        )
        return replace(source, r_eff=None, scored=lambda rows: self._alone[:, rows])

    def joint(self) -> Joint:
        density, nothing = self._density, np.empty(0, np.intp)

        def shares(shared: Floats, rows: Ints) -> Floats:
            return (self._effects.together(self._whole(shared)) / self._sizes)[:, self._groups[rows]]

        def alone(shared: Floats, rows: Ints) -> Floats:
            return np.vstack(
                [each.alone[:, rows] for each in self._effects.alone(self._whole(shared), density.seed)]
            )

        def without(shared: Floats, rows: Ints) -> Floats:
            kept, points = np.setdiff1d(self._groups, self._groups[rows]), self._whole(shared)
            others = density.terms(points, lambda terms: terms[:, self._other_terms].sum(1))
            return others + self._effects.together(points)[:, kept].sum(1)

        return Joint(
            self._points[:, self._shared],
            density.chains,
            lambda shared: without(shared, nothing),
            shares,
            density.cost,
            alone,
            without,
            max(density.repair_budget / self._for_groups, _ONE_REPAIR),
        )

    def _integrate(self) -> bool:
        mass = np.zeros(len(self._sizes))
        for found in self._effects.alone(self._points, self._density.seed):
            if not (np.isfinite(found.together).all() and np.isfinite(found.alone).all()):
                return False
            self._together[found.some], self._alone[found.some] = found.together, found.alone
            mass += found.mass.sum(0) / len(self._points)
        return bool(np.abs(mass - 1).max() < _LOST_MASS)

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        terms = self._density.terms(points)
        priors = terms[:, : self._to_priors.shape[0]] @ self._to_priors
        return priors, terms[:, self._rows] if self._rows else terms[
            :, : self._to_rows.shape[0]
        ] @ self._to_rows

    def _whole(self, shared: Floats) -> Floats:
        """With the effects at their means, where the search for each group's peak starts."""
        points = np.tile(self._points.mean(0), (len(shared), 1))
        points[:, self._shared] = shared
        return points


def _summing(into: Ints, count: int) -> sparse.csr_array:
    """It adds up the first terms, as far as the last that goes `into` any sum."""
    terms = np.flatnonzero(into >= 0)
    return sparse.csr_array((np.ones(len(terms)), (terms, into[terms])), (terms[-1] + 1, count))
