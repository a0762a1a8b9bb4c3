"""Any family and prior. Rows are scored around the mode, then by a refit each, and failing that by draws."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import LooScores
from whichmodel.models.density import Coordinates, Density, Term
from whichmodel.models.posteriors.base import Inference, Sample
from whichmodel.models.posteriors.diagnosis import Diagnosis
from whichmodel.models.posteriors.direct import LONE_LEVERAGE, BuiltInLoo, waic_penalty
from whichmodel.models.posteriors.laplace import LaplaceApproximation
from whichmodel.models.posteriors.normal_rows import NormalRows
from whichmodel.models.posteriors.row_refits import Change, log_evidence_ratios
from whichmodel.models.posteriors.sampling import by_proposals, require_spread, sample_from
from whichmodel.models.predictor import Data
from whichmodel.models.prior import Prior
from whichmodel.models.pseudo_rows import with_pseudo_rows
from whichmodel.numerics.blocks import in_blocks, map_blocks
from whichmodel.numerics.quadrature import log_sum

# A row is refitted if its risk is over the first, and over the second whatever that costs.
RISKY, _GRAVE = 0.004, 0.3
_REFIT_BUDGET = 1e9  # Rows × parameters², over the refits of one fit.
_NUDGE = 0.25
_FOLD_DRAWS, _FEWEST_EFFECTIVE = 2000, 100


class GeneralPosterior(Inference):
    """The search for the mode begins at the best of the `starts`."""

    def __init__(self, coordinates: Coordinates, prior: Prior, starts: Floats) -> None:
        super().__init__(coordinates.training, prior)
        self.coordinates, self.density = coordinates, Density(coordinates, prior, Term(coordinates.data))
        if not self.training.family.link.has_units and len(prior.default):
            self.density, self.peak = with_pseudo_rows(self.density, starts)
        else:
            self.peak = self.density.smoothed().peak(starts)
        self.mode, self.diagnosis = self.peak.points[0], Diagnosis(self.density, self.peak)
        self.has_peak = bool(self.peak.converged[0]) and not self.density.has_collapsed(self.mode)

    @property
    def laplace(self) -> LaplaceApproximation:
        return self.diagnosis.laplace

    def sample(self, draws: int, rng: np.random.Generator) -> Sample:
        return sample_from(self.density, self.peak, draws, rng)

    def centre(self, rng: np.random.Generator) -> Floats:
        return self.coordinates.parameters(self.mode)

    def direct_loo(self, seed: int) -> "CavityLoo | None":
        require_spread(self.density, self.peak)
        sound = self.has_peak and self.diagnosis.refits_hold and self.diagnosis.is_near_normal
        return CavityLoo(self, seed) if sound else None

    def log_predictive(self, data: Data, rng: np.random.Generator) -> Floats:
        data, scores = self.coordinates.of(data), np.full(len(data), np.nan)
        if self.has_peak:
            scores, _, risk = self.laplace.rows(data).integrals()
            risky = self.worth_refitting(risk, RISKY)
            in_doubt = len(risky) and not self.diagnosis.refits_hold
            if self.training.family.one_peak or not in_doubt:  # Else a refit may find another peak.
                scores[risky] = self.log_evidence_ratios(data, risky, Change(added=1))[0]
            if (in_doubt and not (self.hurried and self.training.family.one_peak)) or np.isnan(scores).any():
                scores = self._by_draws(data, scores, rng)
        if np.isnan(scores).any():
            raise Undefined(
                "In some fold the posterior has no clear peak, so there is no elpd_cv.", "no_peak"
            )
        return scores

    def worth_refitting(self, risk: Floats, least: float) -> Ints:
        risky = np.flatnonzero(risk > least)
        affordable = int(_REFIT_BUDGET / self.training.count / (len(self.mode) + 10) ** 2)
        worst_first = risky[np.argsort(-risk[risky], kind="stable")]
        return worst_first[: max(affordable, np.count_nonzero(risk > _GRAVE))]

    def log_evidence_ratios(self, data: Data, rows: Ints, *changes: Change) -> Floats:
        return log_evidence_ratios(self.density.smoothed(), self.peak, data, rows, *changes)

    def _by_draws(self, data: Data, approximate: Floats, rng: np.random.Generator) -> Floats:
        """A row that lies beyond the reach of the draws keeps its approximate score."""
        if (sample := by_proposals(self.density, self.peak, _FOLD_DRAWS, rng, strict=False)) is None:
            self.unconfirmed = True
            return approximate

        def of_block(rows: slice) -> Floats:
            scores = data.take(rows).scored.log_likelihood(sample.points)
            total = log_sum(scores)
            reached = 2 * total - log_sum(2 * scores) > np.log(_FEWEST_EFFECTIVE)
            return np.where(reached, total - np.log(len(scores)), approximate[rows])

        return np.concatenate(map_blocks(of_block, len(data), 64))


class CavityLoo(BuiltInLoo):
    _posterior: GeneralPosterior

    def scores(self) -> LooScores | None:
        posterior, data = self._posterior, self._posterior.coordinates.data
        laplace = posterior.laplace

        def of_block(rows: slice) -> Floats:
            fitted = laplace.rows(some := data.take(rows))
            left_out, kept_in = laplace.cavities(some, fitted).integrals(), fitted.integrals()
            penalty = kept_in.variance
            if some.observations.rescored:
                predictors, log_weights = fitted.nodes(3)
                penalty = waic_penalty(some.observations, np.exp(log_weights[:, 0]), list(predictors))
            return np.array([left_out.score, left_out.risk, kept_in.score, penalty])

        elpd, risk, lppd, penalty = np.hstack(in_blocks(of_block, data.location.matrix.shape))
        rows = posterior.worth_refitting(risk, RISKY)
        elpd[rows] = -posterior.log_evidence_ratios(data, rows, Change(removed=1))[0]
        if data.observations.rescored:
            elpd[rows] += posterior.log_evidence_ratios(data, rows, Change(removed=1, added=1))[0]
        else:  # The variance is the second derivative of the log evidence by the row's weight.
            rows = posterior.worth_refitting(risk, 4 * RISKY)
            either_way = posterior.log_evidence_ratios(data, rows, Change(_NUDGE), Change(-_NUDGE))
            penalty[rows] = either_way.sum(0) / _NUDGE**2
        grave = risk > _GRAVE
        lppd[grave] = posterior.log_evidence_ratios(data, np.flatnonzero(grave), Change(added=1))[0]
        return None if np.isnan(elpd + lppd + penalty).any() else LooScores(elpd.copy(), lppd, penalty, grave)

    def predictive(self, rows: Ints) -> NormalRows:
        fitted, cavities = self._with_and_without(rows)
        lost = np.isnan(cavities.centre).any(0)
        mean = np.where(lost, fitted.centre, cavities.centre)
        return NormalRows(fitted.observations, mean, np.where(lost, fitted.root, cavities.root))

    def is_informed(self, rows: Ints) -> Bools:
        fitted, cavities = ((each.root[0] ** 2).sum(0) for each in self._with_and_without(rows))
        return fitted >= (1 - LONE_LEVERAGE) * cavities

    def _with_and_without(self, rows: Ints) -> tuple[NormalRows, NormalRows]:
        laplace, data = self._posterior.laplace, self._posterior.coordinates.data.take(rows)
        return (fitted := laplace.rows(data)), laplace.cavities(data, fitted)

    def parameters(self, count: int, rng: np.random.Generator) -> Floats:
        laplace = self._posterior.laplace
        noise = laplace.spread @ rng.standard_normal((len(laplace.mode), count))
        return self._posterior.coordinates.parameters(laplace.mean + noise.T)
