"""A built-in model on its rows. It has every facet."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.facets import Candidate, Fit, PosteriorDraws
from whichmodel.core.findings import Finding
from whichmodel.core.intervals import intervals
from whichmodel.core.origin import Origin
from whichmodel.core.target import Target
from whichmodel.formulas.formula import Formula
from whichmodel.models import describe
from whichmodel.models.evidence.integral import Integral
from whichmodel.models.facets.draws import RegressionDraws
from whichmodel.models.facets.evidence import RegressionEvidence
from whichmodel.models.facets.likelihood import RegressionLikelihood
from whichmodel.models.facets.new_rows import RegressionNewRows
from whichmodel.models.facets.refits import RegressionRefits
from whichmodel.models.prior_density import prior_density
from whichmodel.models.state import State
from whichmodel.models.training import Training
from whichmodel.tables.read import as_table

if TYPE_CHECKING:
    import xarray as xr


class RegressionFit(Fit):
    """`summary`, `predict` and `to_datatree` are for users.

    `table` holds the columns that were read, and `origin` the rows that a lone fit was given.
    """

    findings: list[Finding]
    origin: Origin | None = None
    has_smooths = False
    maximum_likelihood: RegressionLikelihood
    draws: PosteriorDraws
    new_rows: RegressionNewRows

    def __init__(
        self, candidate: Candidate, formula: Formula, table: pd.DataFrame, target: Target, state: State
    ) -> None:
        self.formula, self.table, self.target, self.state = formula, table, target, state
        self.candidate = candidate
        self.training, self.family = state.training, state.training.family
        self.kind, self.findings = self.family.name, state.findings
        self.maximum_likelihood = RegressionLikelihood(state)
        self.refits = RegressionRefits(state)
        self.draws = RegressionDraws(state)
        self.evidence = RegressionEvidence(state, partial(Integral, state))
        self.new_rows = RegressionNewRows(state, formula)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, sd and HDI in the formula's units, with R-hat and ESS where sampled."""
        return describe.summary(self.draws.trace(), level)

    def predict(self, data: Any, level: float = 0.95) -> pd.DataFrame:
        """For new rows: the `mean` with its interval, and a new response's `median`, `low` and `high`."""
        return intervals({self.new_rows: 1.0}, as_table(data), level, self.state.seed)

    def to_datatree(self) -> "xr.DataTree":
        """The posterior, log-likelihood, predictive draws and response, for ArviZ."""
        return describe.datatree(self.draws, self.target, self.state.rng("tree"))

    def __repr__(self) -> str:
        sampler = self.draws.trace().sampler
        heading = f"{self.formula.text}: {self.kind}, {len(self.target):,} rows, {sampler} draws"
        return f"{heading}\n{self.summary().to_string(float_format='{:.4g}'.format)}"

    def prior_density(self, parameter: str, values: Floats) -> Floats:
        return prior_density(self.state, parameter, values)

    def rounded(self) -> "RegressionFit":
        rows = self.training.all_rows
        rows = replace(rows, observations=replace(rows.observations, rounded=True))
        state = replace(
            self.state, training=Training(rows, root=self.training.root), findings=[*self.findings]
        )
        return self._on(replace(self.target, discrete=True), state)

    def _on(self, target: Target, state: State) -> "RegressionFit":
        return RegressionFit(self.candidate, self.formula, self.table, target, state)

    def hurry(self) -> None:
        """Ask, before it is scored, for a LOO that need only be right to a few units."""

    def examine(self) -> None:
        """Add the findings that take a fit to find. In a comparison, scoring does that."""

    def release(self) -> None:
        self.state.release()
