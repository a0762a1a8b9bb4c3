"""Mend what importance sampling could not: move the draws to the posterior without the rows."""

from collections.abc import Callable
from functools import cached_property
from math import hypot

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import PosteriorDraws
from whichmodel.core.sampling import Joint
from whichmodel.numerics.reweighting import log_evidence_ratio

# The budget for one model: this many ratios of evidences, or fewer where draws × rows × ratios would pass
# the second figure. A few are always tried.
MOST_RATIOS = 200
_MOST_TERMS = 2e9
_FEWEST_RATIOS = 5
# Subtracting a log-likelihood this large leaves only rounding errors of the rest.
_SWAMPING = 1e13


class Mender:
    """p(row | the rest) is the evidence of the rest with the row, over the evidence of the rest alone."""

    def __init__(self, joint: Joint) -> None:
        self._joint = joint
        self.error = 0.0  # The Monte Carlo error of all the scores given so far, together.
        affordable = _MOST_TERMS // (joint.cost * len(joint.draws))
        self.budget = int(np.clip(affordable, _FEWEST_RATIOS, MOST_RATIOS))

    @cached_property
    def _at_draws(self) -> Floats:
        return self._joint.log_density(self._joint.draws)

    def scores(self, left_out: Ints) -> Floats:
        """Each row's log score given the rows not left out. NaN if that fails, or the budget is spent."""
        joint, score = self._joint, self._joint.scored or self._joint.log_likelihood
        simple = len(left_out) == 1 and joint.scored is None
        cost = 1 if simple else 1 + len(left_out)
        if cost > self.budget:
            return np.full(len(left_out), np.nan)
        self.budget -= cost

        rest = self._log_ratio(left_out, lambda points: np.zeros(len(points)))
        if simple or np.isnan(rest):
            return np.full(len(left_out), -rest)

        def with_row(row: Ints) -> float:
            return self._log_ratio(left_out, lambda points: score(points, row)[:, 0])

        return np.array([with_row(row) for row in left_out[:, None]]) - rest

    def _log_ratio(self, left_out: Ints, factor: Callable[[Floats], Floats]) -> float:
        """The evidence without these rows, times a factor, over the whole evidence."""
        joint, largest = self._joint, 0.0

        def other(points: Floats) -> Floats:
            nonlocal largest
            if joint.without is not None:
                return joint.without(points, left_out) + factor(points)
            rows = joint.log_likelihood(points, left_out).sum(1)
            largest = np.fmax.reduce(np.abs(rows), initial=largest)
            return joint.log_density(points) - rows + factor(points)

        with np.errstate(invalid="ignore"):
            at_draws = (
                self._at_draws - joint.log_likelihood(joint.draws, left_out).sum(1) + factor(joint.draws)
            )
            ratio = log_evidence_ratio(
                joint.draws, self._at_draws, other, chains=joint.chains, other_at_draws=at_draws
            )
        if not (ratio.reliable and largest < _SWAMPING):
            return np.nan
        self.error = hypot(self.error, ratio.se)
        return ratio.value


def mender_for(draws: PosteriorDraws) -> Mender | None:
    try:
        return Mender(draws.joint())
    except Undefined:
        return None
