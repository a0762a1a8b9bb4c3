"""A built-in model with group terms or smooths, on its rows."""

from contextlib import suppress
from functools import partial

import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.facets import Candidate
from whichmodel.core.target import Target
from whichmodel.formulas.formula import Formula
from whichmodel.models.facets.evidence import RegressionEvidence
from whichmodel.models.fit import RegressionFit
from whichmodel.models.multilevel import components
from whichmodel.models.multilevel.effort import MODE_ALONE
from whichmodel.models.multilevel.evidence import NodeIntegral
from whichmodel.models.multilevel.facets import (
    MultilevelDraws,
    MultilevelGroups,
    MultilevelLikelihood,
    MultilevelRefits,
)
from whichmodel.models.multilevel.findings import of_groups
from whichmodel.models.multilevel.identification import require_identified
from whichmodel.models.multilevel.layout import Layout
from whichmodel.models.multilevel.new_rows import MultilevelNewRows
from whichmodel.models.multilevel.prior_density import prior_density
from whichmodel.models.multilevel.state import MultilevelState
from whichmodel.models.state import State


class MultilevelFit(RegressionFit):
    """Beside a plain fit's methods it has `variances`, `icc`, `r2`, `group_effects` and `smooths`.

    Each gives a table of posterior estimates, with `low` and `high` at the ends of a central interval.
    """

    def __init__(
        self,
        candidate: Candidate,
        formula: Formula,
        table: pd.DataFrame,
        target: Target,
        state: State,
        layout: Layout,
    ) -> None:
        super().__init__(candidate, formula, table, target, state)
        self.multilevel = own = MultilevelState(state, layout)
        self.maximum_likelihood = MultilevelLikelihood(own)
        self.refits = MultilevelRefits(own)
        self.draws = MultilevelDraws(own)
        self.evidence = RegressionEvidence(state, partial(NodeIntegral, own.model))
        self.new_rows = MultilevelNewRows(own, formula, table)
        self.groups = MultilevelGroups(own) if layout.terms else None
        self.has_smooths = bool(layout.curves)

    def variances(self, level: float = 0.95) -> pd.DataFrame:
        """Each sd and correlation, and the family's own parameters: medians, and the `maximum_likelihood`."""
        return components.variances(self.multilevel, level)

    def icc(self, level: float = 0.95) -> pd.DataFrame:
        """Each factor's share of the variance that the fixed terms leave, on the scale of the link."""
        return components.icc(self.multilevel, level)

    def r2(self, level: float = 0.95) -> pd.DataFrame:
        """The share of the variance explained by the fixed terms (marginal), and with the groups too."""
        return components.r2(self.multilevel, level)

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """How far each `group` of each `factor` departs from the fixed terms, in each `effect`."""
        return components.group_effects(self.multilevel, level)

    def smooths(self, level: float = 0.95) -> pd.DataFrame:
        """Each smooth along `x`, centred and on the `scale` of its link, with its degrees of freedom `df`."""
        return components.smooths(self.multilevel, level, str(self.target.response))

    def hurry(self) -> None:
        self.multilevel.model.effort = MODE_ALONE

    def examine(self) -> None:
        with suppress(Undefined):
            self.maximum_likelihood.size()
            self.maximum_likelihood.maximum()
        super().examine()

    def prior_density(self, parameter: str, values: Floats) -> Floats:
        return prior_density(self.multilevel, parameter, values)

    def _on(self, target: Target, state: State) -> RegressionFit:
        layout = Layout(state.training, self.multilevel.layout.groups)
        kind = partial(MultilevelFit, layout=layout) if layout.terms or layout.curves else RegressionFit
        return kind(self.candidate, self.formula, self.table, target, state)


def checked_fit(
    candidate: Candidate, formula: Formula, table: pd.DataFrame, target: Target, state: State, layout: Layout
) -> MultilevelFit:
    if state.nuts:
        raise InputError(
            "Group terms and smooths are integrated by quadrature, with no sampler. Leave nuts out."
        )
    require_identified(layout, state.regression)
    state.findings.extend(of_groups(layout, state.training.all_rows.observations))
    return MultilevelFit(candidate, formula, table, target, state, layout)
