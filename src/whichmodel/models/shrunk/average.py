"""The weighted average of shrunk models, with which a search from the response alone predicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from whichmodel.core.arrays import Floats
from whichmodel.core.facets import Fit, NewRows
from whichmodel.core.predictive import Mixture
from whichmodel.core.target import Target
from whichmodel.formulas.formula import Formula
from whichmodel.models.facets.new_rows import unseen_rows
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.inputs import Inputs, Values
from whichmodel.models.shrunk.members import HeldOutScores, Member
from whichmodel.numerics.stacking import stack

_LEAST_WEIGHT = 0.005


def weights_of(scores: Sequence[HeldOutScores]) -> Floats:
    """Half by stacking, for the whole distribution, and half shared among those with nearly the least error.

    Stacking alone bets on the family that fits best, whose mean need not be the best. The power on the error
    grows as the root of the rows, as the precision of a ratio of two errors does.
    """
    log_densities, errors = (np.array(each) for each in zip(*scores, strict=True))
    with np.errstate(all="ignore"):
        losses = np.log(errors.mean(1) + 1e-300) / 2
    if not np.isfinite(losses).any():
        losses = -log_densities.mean(1)
    nearness = softmax(-np.sqrt(errors.shape[1]) * np.nan_to_num(losses, nan=1e100, posinf=1e100))
    weights = (stack(log_densities.T) + nearness) / 2
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Average(NewRows):
    """`members` and `weights` are by the same names. `formula` has the response, and any offset."""

    inputs: Inputs
    members: Mapping[str, Member]
    weights: Mapping[str, float]
    formula: Formula

    def __post_init__(self) -> None:
        classes = [member.observations.classes for member in self.members.values()]
        object.__setattr__(self, "classes", classes[0] if all(classes) else None)

    def predict(self, table: pd.DataFrame) -> Mixture:
        unseen = {m.family: unseen_rows(m.observations, self.formula, table) for m in self.members.values()}
        return self._mixture(self.inputs.read(table), unseen)

    def held_out(self, table: pd.DataFrame, observed: Mapping[str, Observations]) -> Mixture:
        """Rows whose response is known. It is `observed` under each member's family."""
        return self._mixture(self.inputs.read(table, any_level=True), observed)

    def _mixture(self, values: Values, observations: Mapping[str, Observations]) -> Mixture:
        parts = [member.predict(values, observations[member.family]) for member in self.members.values()]
        return Mixture(parts, [self.weights[name] for name in self.members])


class AverageFit(Fit):
    """It predicts, and has no parameters of its own to report."""

    kind = "average"

    def __init__(self, average: Average, target: Target) -> None:
        self.new_rows, self.target = average, target
