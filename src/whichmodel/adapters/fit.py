"""An imported posterior as a fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from whichmodel.adapters.selection import Selection, select
from whichmodel.adapters.stored import LOG_DENSITY, Stored
from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit, MarginalLikelihood, PosteriorDraws
from whichmodel.core.findings import jacobian_finding
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Estimate, Trace
from whichmodel.core.target import Target
from whichmodel.core.wording import listed
from whichmodel.numerics.convergence import traced_totals

Variables = str | Sequence[str] | None
# The families that advice can start from, by what other libraries call them.
_FAMILIES = {"Normal": "normal", "Poisson": "poisson"}


class StoredDraws(PosteriorDraws):
    """The variable is chosen on first use, since evidence and point nulls need no choice."""

    def __init__(self, stored: Stored, var: Variables) -> None:
        self.stored, self.var = stored, var
        if var:
            select(stored.variables, var)  # A wrong name is refused at once.

    @cached_property
    def selection(self) -> Selection:
        return select(self.stored.variables, self.var)

    def log_likelihood(self) -> LogLikelihood:
        chosen = self.selection
        return chosen.source({name: one.log_likelihood() for name, one in chosen.variables.items()})

    def trace(self) -> Trace:
        return self._trace

    @cached_property
    def _trace(self) -> Trace:
        """Only some parameters may be stored, but a chain far from the others shows in how well it fits."""
        stored = self.stored
        given = stored.trace() if stored.chained and stored.trace else Trace({}, stored.library)
        if not stored.chained or stored.model is not None or LOG_DENSITY in given.parameters:
            return given
        with suppress(Undefined):
            parameters = given.parameters | traced_totals(
                [one.log_likelihood() for one in stored.variables.values()]
            )
            if len({draws.shape for draws in parameters.values()}) == 1:
                return replace(given, parameters=parameters)
        return given

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        chosen = self.selection
        sources = {name: one.replicates for name, one in chosen.variables.items() if one.replicates}
        if len(sources) < len(chosen.variables) or (chosen.summed and len(sources) > 1):
            return super().replicate(draws, rows, rng)
        return chosen.merged(lambda name, some: sources[name](draws, some), rows)


class StoredEvidence(MarginalLikelihood):
    """The sampler's own estimate."""

    def __init__(self, draws: StoredDraws) -> None:
        self._draws = draws

    def log_evidence(self) -> Estimate:
        self.require_all_variables()
        assert self._draws.stored.evidence is not None
        return self._draws.stored.evidence

    def require_all_variables(self) -> None:
        draws = self._draws
        if draws.var and (others := draws.stored.variables.keys() - draws.selection.variables.keys()):
            response = draws.selection.target.response
            raise Undefined(
                f"Its evidence covers {listed(sorted(others))} too, not {response} alone.",
                "no_evidence",
            )


class PosteriorFit(Fit):
    draws: StoredDraws

    def __init__(self, stored: Stored, var: Variables) -> None:
        self.stored, self.kind, self.draws = stored, stored.library, StoredDraws(stored, var)
        self.evidence = None if stored.evidence is None else StoredEvidence(self.draws)
        if stored.jacobian:
            response = next(one.target.response for one in stored.variables.values() if one.transform)
            self.findings = [jacobian_finding(stored.jacobian, response)]
        if len(kinds := {one.distribution for one in stored.variables.values()}) == 1 and not stored.jacobian:
            self.like_family = _FAMILIES.get(kinds.pop(), "")

    def __repr__(self) -> str:
        return f"<{self.kind} posterior of {listed(self.stored.variables)}>"

    @cached_property
    def target(self) -> Target:  # type: ignore[override]
        return self.draws.selection.target
