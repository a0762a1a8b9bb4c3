"""The evidence of a built-in model, and the Bayes factor of a point null."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot

import numpy as np

from whichmodel.core.errors import InputError
from whichmodel.core.facets import MarginalLikelihood
from whichmodel.core.sampling import Estimate
from whichmodel.core.wording import suggestion
from whichmodel.models.distributions import Normal
from whichmodel.models.evidence.g_prior import cauchy_part, evidence_prior
from whichmodel.models.evidence.integral import Integral
from whichmodel.models.prior import Prior
from whichmodel.models.state import State
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training


@dataclass(eq=False)
class RegressionEvidence(MarginalLikelihood):
    state: State

    def log_evidence(self) -> Estimate:
        return self._integral.estimate

    def by_width(self, widths: Sequence[float]) -> list[float]:
        return self._integral.by_width(widths)

    @property
    def default_prior(self) -> str:
        return "Zellner–Siow" if cauchy_part(self._integral.prior) else ""

    def point_null(self, parameter: str, value: float) -> Estimate:
        """The null is the same model with that coefficient known, so this is a ratio of two evidences."""
        stated, (column, value) = self.state.stated, locate(self.state.training, parameter, value)
        if not self._integral.prior.basis[column].any():
            raise InputError(
                "That column is redundant, so it has no coefficient to test. Remove it from the formula."
            )
        prior = self._prior(replace(stated, coefficients={**stated.coefficients, column: Normal(value, 1)}))
        null = Integral(
            self.state, prior.held_at_centre(int(np.abs(prior.basis[:column]).any(1).sum()))
        ).estimate
        whole = self.log_evidence()
        method = whole.method if null.method == "exact" else null.method
        return Estimate(
            null.value - whole.value, hypot(null.se, whole.se), method, null.reliable and whole.reliable
        )

    @cached_property
    def _integral(self) -> Integral:
        return Integral(self.state, self._prior(self.state.stated))

    def _prior(self, stated: Stated) -> Prior:
        return evidence_prior(self.state.regression, stated, self.state.rng("centre"))


def locate(training: Training, parameter: str, value: float) -> tuple[int, float]:
    """The number of a coefficient, and the value on its scale."""
    design, link = training.design, training.family.link
    if parameter == "probability" and not design.names and link.domain == "probability":
        if not 0 < value < 1:
            raise InputError(f"A probability to test must lie between 0 and 1, not {value}.")
        return 0, float(link.forward(np.array(value)))
    if parameter == "intercept" and design.intercept:
        return 0, value
    columns = design.columns_of(parameter)
    if len(columns) > 1:
        raise InputError(
            f"{parameter} has {len(columns)} coefficients. Name one, such as {design.names[columns[0]]!r}, "
            "or compare the models with and without it under goal='identify'."
        )
    if not columns:
        hint = suggestion(parameter, ["intercept", *design.names])
        raise InputError(f"The model has no coefficient {parameter!r}. {hint}")
    return columns[0] + 1, value
