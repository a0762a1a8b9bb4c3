"""The evidence of a built-in model, and the Bayes factor of a point null."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot
from typing import Protocol

import numpy as np

from whichmodel.core.errors import InputError
from whichmodel.core.facets import MarginalLikelihood
from whichmodel.core.sampling import Estimate
from whichmodel.core.wording import suggestion
from whichmodel.models.distributions import Normal
from whichmodel.models.evidence.g_prior import cauchy_part, evidence_prior
from whichmodel.models.prior import Prior, build_prior
from whichmodel.models.regression import Regression
from whichmodel.models.state import State
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training


class _Integral(Protocol):
    prior: Prior

    @property
    def estimate(self) -> Estimate: ...

    def by_width(self, widths: Sequence[float]) -> list[float]: ...


@dataclass(eq=False)
class RegressionEvidence(MarginalLikelihood):
    """`integral` is that of the model under any prior of its coefficients and extras."""

    state: State
    integral: Callable[[Prior], _Integral]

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
        known = replace(stated, coefficients={**stated.coefficients, column: Normal(value, 1)})
        null_model = _Null(self.state.training, known, column)
        null = self.integral(null_model.held(self._prior(null_model))).estimate
        whole = self.log_evidence()
        method = whole.method if null.method == "exact" else null.method
        return Estimate(
            null.value - whole.value, hypot(null.se, whole.se), method, null.reliable and whole.reliable
        )

    @cached_property
    def _integral(self) -> _Integral:
        return self.integral(self._prior(self.state.regression))

    def _prior(self, regression: Regression) -> Prior:
        return evidence_prior(regression, self.state.rng("centre"))


class _Null(Regression):
    """The coefficient of one column stays at the centre of its stated prior."""

    def __init__(self, training: Training, stated: Stated, column: int) -> None:
        super().__init__(training, stated)
        self._column = column
        self.prior = self.held(build_prior(training, stated))

    def held(self, prior: Prior) -> Prior:
        return prior.held_at_centre(int(np.abs(prior.basis[: self._column]).any(1).sum()))


def locate(training: Training, parameter: str, value: float) -> tuple[int, float]:
    """The number of a coefficient, and the value on its scale."""
    design, link, family = training.design, training.family.link, training.family
    if family.locations > 1:
        raise InputError(
            "A categorical model has a coefficient for each class. "
            "Compare the models with and without the term under goal='identify'."
        )
    if parameter == "probability" and not (design.names or family.extras) and link.domain == "probability":
        if not 0 < value < 1:
            raise InputError(f"A probability to test must lie between 0 and 1, not {value}.")
        return 0, float(link.forward(np.array(value)))
    if parameter == "intercept" and design.intercept and family.distribution != "ordinal":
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
