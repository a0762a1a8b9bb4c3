"""A posterior with its model, as a fit."""

from dataclasses import replace

from whichmodel.adapters.density.draws import DensityDraws
from whichmodel.adapters.density.evidence import DensityEvidence
from whichmodel.adapters.fit import PosteriorFit, Variables
from whichmodel.adapters.stored import Stored
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed


class DensityFit(PosteriorFit):
    draws: DensityDraws

    def __init__(self, stored: Stored, var: Variables, rounded: bool = False) -> None:
        super().__init__(stored, var)
        self.draws = DensityDraws(stored, var, rounded)
        self.evidence = DensityEvidence(self.draws)
        if rounded:
            self.target = replace(self.target, discrete=True)
        if extras := stored.density.extras:
            message = (
                f"Its {stored.density.extra_term} {listed(extras)} is taken for a prior, so is not scored."
            )
            self.findings = [*self.findings, Finding("extra_term", message)]

    def rounded(self) -> "DensityFit | None":
        if self.target.censoring is not None:  # A censored row has a probability already.
            return None
        return type(self)(self.stored, self.draws.var, rounded=True)
