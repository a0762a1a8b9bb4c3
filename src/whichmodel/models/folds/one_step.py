"""A fold of a long table, by one Newton step from the fit to all its rows.

The gradient and curvature there are the whole table's less those of the rows left out, so the training rows
are never read. The error is the square of the step. A fold whose step is not tiny is refitted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.models.density import LONG_TABLE
from whichmodel.models.posteriors.general import RISKY, GeneralPosterior
from whichmodel.models.posteriors.laplace import LaplaceApproximation
from whichmodel.models.predictor import Data
from whichmodel.models.regression import Regression
from whichmodel.models.training import Training
from whichmodel.numerics.newton import Expansion, Peaks

# The most that a step may move a left-out row's linear predictors, and the most curvature that may go.
_LONGEST_STEP, _LARGEST_SHARE = 0.1, 0.7
# The fold's total errs by at most the rows' typical move, times the squared length of the step in sds. Up to
# ten times this, the rows' errors may cancel, which those left out can show.
_LARGEST_ERROR = 0.03


@dataclass(frozen=True, eq=False)
class _LeftOut:
    """Some `rows` of the `whole`, and their log-likelihood around a `point`."""

    whole: Data
    rows: Data
    point: Floats
    expansion: Expansion

    def error_at(self, point: Floats) -> float:
        """That of a step to here: thrice the training rows' cubic term, as these rows sample it."""
        move, known = point - self.point, self.expansion
        quadratic = known.value[0] + move @ (known.gradient[0] - known.curvature[0] @ move / 2)
        return float(
            3 * abs(self.rows.log_likelihood(point).sum() - quadratic) * len(self.whole) / len(self.rows)
        )

    def is_near(self, data: Data, peak: Peaks) -> bool:
        """Whether it will do for this peak too, as it does for the posterior's beside the likelihood's."""
        return data is self.whole and (move := peak.points[0] - self.point) @ peak.curvatures[0] @ move < 0.1


@dataclass(eq=False)
class OneStepFold(Predictive):
    whole: Regression
    split: Split
    refitted: Predictive
    _lost: _LeftOut | None = None

    @staticmethod
    def suits(training: Training) -> bool:
        return training.count >= LONG_TABLE and not training.gaussian

    def mean(self) -> Floats:
        if (found := self._at_centre) is None:
            return self.refitted.mean()
        return found[0].observations.mean(*found[0].at(found[1]))

    def chances(self) -> Floats:
        if (found := self._at_centre) is None:
            return self.refitted.chances()
        return found[0].observations.chances(*found[0].at(found[1])).T

    @cached_property
    def _at_centre(self) -> tuple[Data, Floats, Floats] | None:
        whole = self.whole
        if whole.goes_by_posterior:
            general = isinstance(whole.posterior, GeneralPosterior) and whole.posterior
            return self._step(general.coordinates.data, general.peak) if general else None
        if whole.estimates.obstacle or not whole.estimates.peak:
            return None
        return self._step(whole.likelihood.rows.data, whole.estimates.peak)

    def log_density(self) -> Floats:
        posterior = self.whole.posterior
        if isinstance(posterior, GeneralPosterior) and (
            found := self._step(posterior.coordinates.data, posterior.peak)
        ):
            test, point, spread = found
            scores, _, risk = (
                LaplaceApproximation(point, spread, posterior.laplace.shift).rows(test).integrals()
            )
            if risk.max() < RISKY:
                return scores
        return self.refitted.log_density()

    def crps(self) -> Floats:
        return self.refitted.crps()

    def _step(self, data: Data, peak: Peaks) -> tuple[Data, Floats, Floats] | None:
        """The test rows, and the fold's peak and spread."""
        (start,), (whole_spread,) = peak.points, peak.spreads
        if self._lost is None or not self._lost.is_near(data, peak):
            gone = data.take(self.split.left_out)
            self._lost = _LeftOut(data, gone, start, gone.expansion(peak.points))
        gone, lost = self._lost.rows, self._lost.expansion
        if not (peak.converged[0] and lost.finite[0]):
            return None
        shares, axes = np.linalg.eigh(whole_spread.T @ lost.curvature[0] @ whole_spread)
        if shares.max(initial=0) > _LARGEST_SHARE:
            return None
        spread = whole_spread @ axes / np.sqrt(1 - shares)
        in_sds = spread.T @ (lost.gradient[0] - lost.curvature[0] @ (start - self._lost.point))
        point = start - spread @ in_sds
        before = gone.at(start)
        moves = [np.abs(new - old) for new, old in zip(gone.at(point), before, strict=True)]
        moves[0] *= np.sqrt(gone.observations.bending(*before))
        error = max(move.mean() for move in moves) * (in_sds @ in_sds)
        if error > 10 * _LARGEST_ERROR or max(move.max() for move in moves) > _LONGEST_STEP:
            return None
        if error > _LARGEST_ERROR and not self._lost.error_at(point) < _LARGEST_ERROR:
            return None
        return (gone if self.split.unused is None else data.take(self.split.test)), point, spread
