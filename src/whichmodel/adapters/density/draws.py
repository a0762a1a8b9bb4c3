"""Draws with their model, which can be moved and simulated from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np

from whichmodel.adapters.density.base import Density
from whichmodel.adapters.density.effects import Effects
from whichmodel.adapters.density.influence import likely_data
from whichmodel.adapters.density.new_groups import NewGroupDraws
from whichmodel.adapters.fit import StoredDraws, Variables
from whichmodel.adapters.selection import Selection
from whichmodel.adapters.stored import Observed, Replicates, Stored
from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Joint, Trace
from whichmodel.core.wording import listed
from whichmodel.numerics.balance import is_balanced

_CHECKED_DRAWS = 50


def computed(density: Density, name: str) -> LogLikelihood:
    density.require_own_draws()
    return density.at_draws(name, lambda points: density.log_likelihood(points, name, slice(None)))


def replicates(density: Density, name: str) -> Replicates:
    """Only the draws that are asked for are simulated. They are kept, since the rows may come in blocks."""

    @lru_cache(maxsize=1)
    def simulated(draws: bytes) -> LogLikelihood:
        return density.at_draws(name, density.simulator(name), np.frombuffer(draws, np.intp))

    return lambda draws, rows: simulated(np.asarray(draws, np.intp).tobytes()).take(rows)


class DensityDraws(StoredDraws):
    """`rounded` ones are scored by the probability of y ± ½."""

    def __init__(self, stored: Stored, var: Variables, rounded: bool) -> None:
        super().__init__(stored, var)
        self.rounded = rounded

    @cached_property
    def selection(self) -> Selection:
        density = self.stored.density
        if not self.var and (names := likely_data(density)):
            term, observed = density.extra_term, next(iter(density.rows))
            raise InputError(
                f"Its {term} {listed(names)} looks like part of the likelihood, which would go unscored. "
                "Write those rows as observed, with a censored distribution if they are censored. If it is a "
                f'prior, say so with wm.Posterior(..., var="{observed}").'
            )
        return super().selection

    def log_likelihood(self) -> LogLikelihood:
        return replace(super().log_likelihood(), scored=self._masses.block if self.rounded else None)

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        drawn = super().replicate(draws, rows, rng)
        return np.round(drawn) if self.rounded else drawn

    def trace(self) -> Trace:
        return replace(super().trace(), of_posterior=self._are_of_posterior)

    def joint(self) -> Joint:
        density, scored = self.density, self._by_row(self._log_mass) if self.rounded else None
        return Joint(
            density.points,
            density.chains,
            density.log_density,
            self._by_row(density.log_likelihood),
            density.cost,
            scored,
            self._without,
            density.repair_budget,
        )

    def for_new_groups(self, groups: Ints) -> NewGroupDraws | None:
        with suppress(Undefined):
            density = self.density
            return (
                None
                if self.rounded
                else NewGroupDraws.of(density, Effects(density, self._scored_as, groups), groups)
            )
        return None

    @cached_property
    def density(self) -> Density:
        """The model's, once it is known to be that of the draws, and they can be moved."""
        density: Density = self.stored.density
        if density.discrete:
            raise Undefined(
                f"Its draws cannot be moved, since {listed(density.discrete)} is discrete.", "no_evidence"
            )
        if not np.isfinite(density.points).all():
            raise Undefined("Some draws lie on the very edge of their range.", "no_evidence")
        density.require_own_draws()
        for name, observed in self.stored.variables.items():
            if name not in density.rows or not _agrees(density, name, observed):
                raise Undefined(f"The stored log-likelihood of {name} is not the model's own.", "no_evidence")
        return density

    @cached_property
    def _are_of_posterior(self) -> bool:
        """NUTS is judged by its own diagnostics. Other draws may be a variational fit's, or anyone's."""
        if "diverging" in self.stored.groups.get("sample_stats", ()):
            return True
        with suppress(InputError):
            return is_balanced(self.density.points, self.density.log_density, self.density.chains)
        return True

    @cached_property
    def _scored_as(self) -> dict[str, Ints]:
        chosen, start, rows = self.selection, 0, {}
        for name, observed in chosen.variables.items():
            rows[name] = start + np.arange(len(observed.target))
            start += 0 if chosen.summed else len(observed.target)
        return rows

    def _without(self, points: Floats, rows: Ints) -> Floats:
        kept = np.ones(self.density.layout.width, bool)
        for name, own in self._scored_as.items():
            kept[self.density.layout.rows[name]] = ~np.isin(own, rows)

        def total(terms: Floats) -> Floats:
            terms[:, ~kept] = 0
            return terms.sum(1)

        return self.density.terms(points, total)

    @cached_property
    def _masses(self) -> LogLikelihood:
        density, chosen = self.density, self.selection
        sources = {
            n: density.at_draws(n, partial(self._log_mass, name=n, rows=slice(None)))
            for n in chosen.variables
        }
        return chosen.source(sources)

    @cached_property
    def _mass_functions(self) -> dict[str, Callable[[Floats], Floats]]:
        return {n: self.density.mass_between(n, *one.edges()) for n, one in self.selection.variables.items()}

    def _log_mass(self, points: Floats, name: str, rows: Ints | slice) -> Floats:
        """Where it underflows, the density is as good."""
        if np.isfinite(mass := self._mass_functions[name](points)[:, rows]).all():
            return mass
        return np.where(np.isfinite(mass), mass, self.density.log_likelihood(points, name, rows))

    def _by_row(self, function: Callable[[Floats, str, Ints], Floats]) -> Callable[[Floats, Ints], Floats]:
        return lambda points, rows: self.selection.merged(partial(function, points), rows)


def _agrees(density: Density, name: str, observed: Observed) -> bool:
    source, rows = observed.log_likelihood(), np.unique(np.linspace(0, density.rows[name] - 1, 8).astype(int))
    if (source.draws, source.rows) != (len(density.points), density.rows[name]):
        return False
    own = density.log_likelihood(density.points[:_CHECKED_DRAWS], name, rows)
    return np.allclose(source.take(rows)[:_CHECKED_DRAWS], own, 1e-3, 1e-3)
