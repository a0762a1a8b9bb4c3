"""Mend what importance sampling could not: move the draws to the posterior without the rows."""

from collections.abc import Callable
from functools import cached_property, partial
from math import hypot

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import PosteriorDraws
from whichmodel.core.sampling import Joint
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.reweighting import MOST_EVALUATIONS, Reweighted, reweighted

# The budget for one model: this many ratios of evidences, or fewer where draws × rows × ratios would pass
# the second figure. A few are always tried.
MOST_RATIOS = 200
_MOST_TERMS = 2e9
_FEWEST_RATIOS = 5
_FEWEST_EVALUATIONS = 2000  # That a ratio takes.
_FEWEST_DRAWS, _FEWEST_EFFECTIVE = 100, 50
# Subtracting a log-likelihood this large leaves only rounding errors of the rest.
_SWAMPING = 1e13


class Mender:
    """p(row | the rest) is the evidence of the rest with the row, over the evidence of the rest alone."""

    def __init__(self, joint: Joint) -> None:
        self._joint = joint
        self.error = 0.0  # The Monte Carlo error of all the scores given so far, together.
        affordable = _MOST_TERMS // (joint.cost * len(joint.draws))
        self._ratios = int(np.clip(affordable, _FEWEST_RATIOS, MOST_RATIOS))
        self._evaluations = joint.most_evaluations

    def could_mend(self, count: int) -> bool:
        """If not all, the score stays unreliable, and the wait would be for nothing."""
        return count * _FEWEST_EVALUATIONS <= self._evaluations

    @cached_property
    def _at_draws(self) -> Floats:
        return self._joint.log_density(self._joint.draws)

    def scores(self, left_out: Ints, at_draws: Floats) -> Floats:
        """Each row's log score given the rows not left out. NaN if that fails, or the budget is spent.

        `at_draws` is the log-likelihood of these rows together.
        """
        joint, score = self._joint, self._joint.scored or self._joint.log_likelihood
        if (rest := self._without(left_out, at_draws, lambda points: np.zeros(len(points)))) is None:
            return np.full(len(left_out), np.nan)
        if len(left_out) == 1 and joint.scored is None:
            return np.array([-rest.ratio.value])

        # The draws without the rows score most of them. Rows far from those need draws moved towards one.
        scores, effective = self._averaged(rest, left_out, None)
        while len(far := np.flatnonzero(effective < _FEWEST_EFFECTIVE)):
            far = far[np.argsort(effective[far])]
            near = self._without(left_out, at_draws, partial(_one_row, score, left_out[far[:1]]))
            if near is None:
                return np.full(len(left_out), np.nan)
            scores[far], effective[far] = self._averaged(near, left_out[far], 0)
            effective[far[0]] = np.inf
        return scores - rest.ratio.value

    def _averaged(self, sample: Reweighted, rows: Ints, favoured: int | None) -> tuple[Floats, Floats]:
        """The log evidence of the rest with each row, and the draws that it is worth.

        The sample is of the rest, or of the rest with the row at the position `favoured`.
        """
        kept = np.isfinite(sample.log_weights)
        self._evaluations -= kept.sum()
        weights = sample.log_weights[kept, None] - log_sum(sample.log_weights[kept])
        scores = (self._joint.scored or self._joint.log_likelihood)(sample.points[kept], rows)
        terms = weights + (scores if favoured is None else scores - scores[:, [favoured]])
        effective = np.exp(2 * log_sum(terms) - log_sum(2 * terms))
        return log_sum(terms) + sample.ratio.value, np.nan_to_num(effective)

    def _without(
        self, left_out: Ints, at_draws: Floats, factor: Callable[[Floats], Floats]
    ) -> Reweighted | None:
        """The posterior without these rows, times a factor."""
        joint, largest = self._joint, 0.0
        if self._ratios < 1 or self._evaluations <= 0:
            return None
        self._ratios -= 1
        most = int(min(MOST_EVALUATIONS, self._evaluations + len(joint.draws)))

        def other(points: Floats) -> Floats:
            nonlocal largest
            self._evaluations -= len(points)
            if joint.without is not None:
                return joint.without(points, left_out) + factor(points)
            rows = joint.log_likelihood(points, left_out).sum(1)
            largest = np.fmax.reduce(np.abs(rows), initial=largest)
            return joint.log_density(points) - rows + factor(points)

        with np.errstate(invalid="ignore"):
            changed = self._at_draws - at_draws + factor(joint.draws)
            found = reweighted(
                joint.draws,
                self._at_draws,
                other,
                chains=joint.chains,
                other_at_draws=changed,
                max_evaluations=most,
            )
        if not (found.ratio.reliable and largest < _SWAMPING):
            return None
        self.error = hypot(self.error, found.ratio.se)
        return found


def _one_row(score: Callable[[Floats, Ints], Floats], row: Ints, points: Floats) -> Floats:
    return score(points, row)[:, 0]


def mender_for(draws: PosteriorDraws) -> Mender | None:
    try:
        joint = draws.joint()
    except Undefined:
        return None
    return Mender(joint) if len(joint.draws) >= _FEWEST_DRAWS else None
