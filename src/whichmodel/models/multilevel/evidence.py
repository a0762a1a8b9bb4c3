"""The evidence of a multilevel model, from the nodes that integrate over its hyperparameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.sampling import Estimate
from whichmodel.models.multilevel.effort import THOROUGH, USUAL, Effort
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.multilevel.small_groups import missed_by_sites
from whichmodel.models.prior import Prior

_LARGEST_ERROR = 0.5


@dataclass(eq=False)
class NodeIntegral:
    """`prior` is that of the fixed coefficients and the extras."""

    model: Multilevel
    prior: Prior

    @cached_property
    def estimate(self) -> Estimate:
        mode, (value, error) = self._own.posterior.mode, _integrated(self._own, THOROUGH)
        tilted = (mode.point - mode.marginal.origin) @ mode.marginal.tilt  # The value has this part already.
        return Estimate(
            value + float(missed_by_sites(mode.fit)[0] - tilted), error, "quadrature", error < _LARGEST_ERROR
        )

    def by_width(self, widths: Sequence[float]) -> list[float]:
        """Differences on one rule, in which most of its error cancels."""
        base = self.estimate.value - _integrated(self._own, USUAL)[0]
        found = (_integrated(self.model.with_prior(self.prior, width, self._own), USUAL) for width in widths)
        return [base + value if error < _LARGEST_ERROR else np.nan for value, error in found]

    @cached_property
    def _own(self) -> Multilevel:
        return self.model.with_prior(self.prior)


def _integrated(model: Multilevel, effort: Effort) -> tuple[float, float]:
    """The error is what random nodes would have, and these have less."""
    nodes = model.posterior.nodes(effort)
    return nodes.log_evidence, float(
        np.linalg.norm(np.exp(nodes.log_weights) - np.exp(nodes.rule.log_weights))
    )
