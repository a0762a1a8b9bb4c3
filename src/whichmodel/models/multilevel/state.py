"""What the facets of one multilevel fit share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.models.multilevel import findings
from whichmodel.models.multilevel.draws import Draws
from whichmodel.models.multilevel.effort import THOROUGH
from whichmodel.models.multilevel.layout import Layout
from whichmodel.models.multilevel.loo import MultilevelLoo
from whichmodel.models.multilevel.maximum import MarginalMaximum
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.multilevel.restricted import Restricted
from whichmodel.models.state import State
from whichmodel.numerics.blocks import blas_threads
from whichmodel.numerics.mixed.pattern import summed


@dataclass(eq=False)
class MultilevelState:
    """`plain` is the state of the same model with no group terms or bends."""

    plain: State
    layout: Layout

    @cached_property
    def model(self) -> Multilevel:
        return Multilevel(self.layout, self.plain.regression)

    @cached_property
    def loo(self) -> MultilevelLoo:
        return MultilevelLoo(self.model, self.plain.seed, self.plain.note)

    @cached_property
    def draws(self) -> Draws:
        nodes = self.model.posterior.nodes(THOROUGH)
        return Draws.between_nodes(self.model, nodes, self.plain.draws, self.plain.rng("posterior"))

    @cached_property
    def bends_learned(self) -> Floats:
        """Each curve's degrees of freedom beyond its straight line."""
        curve_of = self.layout.curve_of
        if not len(curve_of):
            return np.zeros(0)
        found = summed(
            self.model.posterior.mode.fit.shares_learned[0, -len(curve_of) :],
            curve_of,
            len(self.layout.curves),
        )
        for finding in findings.of_curves(self.model, found):
            self.plain.note(finding)
        return found

    @property
    def maximum(self) -> MarginalMaximum:
        if isinstance(found := self._maximum, Undefined):
            raise Undefined(str(found), found.code)
        return found

    @cached_property
    def restricted(self) -> Restricted:
        """For a model with no stated prior."""
        with blas_threads(1):
            return Restricted(self.model, self.maximum)

    @cached_property
    def _maximum(self) -> MarginalMaximum | Undefined:
        try:
            found = maximum_of(model := self.model.under_default_priors())
        except Undefined as reason:
            return reason.with_traceback(None)
        for finding in findings.of_maximum(model, found):
            self.plain.note(finding)
        return found


def maximum_of(model: Multilevel) -> MarginalMaximum:
    if not (obstacle := findings.obstacle_before(model)):
        with blas_threads(1):
            found = MarginalMaximum(model)
        if not (obstacle := findings.obstacle_after(model, found)):
            return found
    raise Undefined(obstacle.message, obstacle.code)
