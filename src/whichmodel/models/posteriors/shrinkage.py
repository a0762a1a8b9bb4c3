"""Normal errors with Laplace or Student-t priors, which are normal given one variance per coefficient.

A Gibbs sampler draws those variances (Park and Casella 2008). Sigma moves, and rows are scored, with the
coefficients integrated out. That keeps both sound with more predictors than rows, where sigma may near zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.folds import Split
from whichmodel.core.progress import track
from whichmodel.models.distributions import LocationScale
from whichmodel.models.posteriors.base import CHAINS, Inference, Sample
from whichmodel.models.posteriors.gaussian import GaussianPosterior
from whichmodel.models.posteriors.spectrum import Spectrum
from whichmodel.models.predictor import Data
from whichmodel.models.training import Training
from whichmodel.numerics.psis import k_threshold, pareto_k
from whichmodel.numerics.quadrature import log_sum

_FOLD_DRAWS = 400
_MOST_REFITS = 50
_LEAVE_OUT_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class _State:
    """One row for each chain."""

    u: Floats
    log_sigma: Floats


class ShrinkagePosterior(Inference):
    leave_out_method = "recomputed with the coefficients integrated out"
    _short_run: Floats | None = None

    @cached_property
    def _normal_prior(self) -> GaussianPosterior:
        return GaussianPosterior(self.training, self.prior)

    @property
    def _spectrum(self) -> Spectrum:
        return self._normal_prior.spectrum

    def sample(self, draws: int, rng: np.random.Generator) -> Sample:
        thin = 1 if self._spectrum.residual_df > 5 else 3  # With few rows to spare, sigma wanders far.
        sample = self._run(draws, rng, warm_up=150, thin=thin)
        return sample if sample.has_mixed() else self._run(draws, rng, warm_up=500, thin=4 * thin)

    def centre(self, rng: np.random.Generator) -> Floats:
        return self.coordinates.parameters(self._few_points(rng).mean(0))

    def _few_points(self, rng: np.random.Generator) -> Floats:
        if self._short_run is None:
            self._short_run = self._run(_FOLD_DRAWS, rng, warm_up=50, thin=1).points
        return self._short_run

    def _run(self, draws: int, rng: np.random.Generator, warm_up: int, thin: int) -> Sample:
        size = len(self._spectrum.scales)
        state = _State(rng.standard_normal((CHAINS, size)), self._normal_prior.draw_log_sigma(CHAINS, rng))
        kept = np.empty((CHAINS, draws // CHAINS, size + 1))
        for sweep in track(range(-warm_up, thin * kept.shape[1]), "sweep"):
            state = self._sweep(state, rng)
            if sweep >= 0:
                kept[:, sweep // thin, :-1], kept[:, sweep // thin, -1] = state.u, state.log_sigma
        kept[..., :-1] = (kept[..., :-1] * self._spectrum.scales) @ self.coordinates.whiten.T
        return Sample(kept.reshape(-1, size + 1), "Gibbs")

    def _draw_variances(self, u: Floats, rng: np.random.Generator) -> Floats:
        variances = np.empty_like(u)
        for part, where in self.prior.parts:
            assert isinstance(part, LocationScale)
            variances[:, where] = part.draw_variance(u[:, where], rng)
        return variances

    def _covariance(self, variances: Floats) -> Floats:
        """Of `signal / singular_values` before noise."""
        return (self._spectrum.axes.T * variances[..., None, :]) @ self._spectrum.axes

    def _noise(self, log_sigma: Floats) -> Floats:
        return np.exp(2 * log_sigma)[..., None, None] * np.diag(self._spectrum.singular_values**-2.0)

    def _log_prior(self, log_sigma: Floats) -> Floats:
        low, high = self.prior.ranges[0]
        inside = np.clip(log_sigma, low, high)
        return np.where(inside == log_sigma, self.prior.extras[0].log_density(inside), -np.inf)

    def _log_collapsed(self, covariance: Floats, log_sigma: Floats) -> Floats:
        """log p(y, log sigma | variances). A border lets one Cholesky give the quadratic form too."""
        spectrum, size = self._spectrum, covariance.shape[-1]
        bordered = np.full((*log_sigma.shape, size + 1, size + 1), 1e300)
        bordered[..., :-1, :-1] = covariance + self._noise(log_sigma)
        bordered[..., -1, :-1] = spectrum.signal / spectrum.singular_values
        lower = np.linalg.cholesky(bordered)
        squares = (lower[..., -1, :-1] ** 2).sum(-1) + spectrum.rss * np.exp(-2 * log_sigma)
        log_size = (
            np.log(np.einsum("...ii->...i", lower)[..., :-1]).sum(-1) + spectrum.residual_df * log_sigma
        )
        return self._log_prior(log_sigma) - log_size - squares / 2

    def _sweep(self, state: _State, rng: np.random.Generator) -> _State:
        spectrum, count, log_sigma = self._spectrum, self.training.count, state.log_sigma
        variances = self._draw_variances(state.u, rng)
        covariance = self._covariance(variances)

        # Steps of every size cross both a narrow peak and the long plain that leads to sigma = 0.
        step = np.exp(rng.uniform(-np.log(count) / 2, np.log(20), CHAINS)) * rng.standard_normal(CHAINS)
        here, there = self._log_collapsed(covariance, np.array([log_sigma, log_sigma + step]))
        log_sigma = log_sigma + step * (there - here > -rng.exponential(size=CHAINS))

        # The coefficients, by correcting a draw from their prior (Bhattacharya et al. 2016).
        u = np.sqrt(variances) * rng.standard_normal(variances.shape)
        noise = np.exp(log_sigma)[:, None] * rng.standard_normal((CHAINS, len(spectrum.singular_values)))
        miss = (spectrum.signal - noise) / spectrum.singular_values - u @ spectrum.axes
        solved = np.linalg.solve(covariance + self._noise(log_sigma), miss[..., None])[..., 0]
        u += variances * (solved @ spectrum.axes.T)

        # Sigma given the coefficients: exact for a log-uniform prior, and corrected for any other.
        rss = spectrum.rss + ((spectrum.signal - spectrum.singular_values * (u @ spectrum.axes)) ** 2).sum(1)
        proposed = np.log(rss / rng.chisquare(count, CHAINS)) / 2
        here, there = self._log_prior(np.array([log_sigma, proposed]))
        return _State(u, np.where(there - here > -rng.exponential(size=CHAINS), proposed, log_sigma))

    def _conditions(self, points: Floats, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        """Draws of the variances, each with its log sigma."""
        u = np.linalg.solve(self.coordinates.whiten, points[:, :-1].T).T / self._spectrum.scales
        return zip(self._draw_variances(u, rng), points[:, -1], strict=True)

    def log_predictive(self, data: Data, rng: np.random.Generator) -> Floats:
        return reduce(np.logaddexp, self._scores_by_draw(data, rng)) - np.log(_FOLD_DRAWS)

    def _scores_by_draw(self, data: Data, rng: np.random.Generator) -> Iterator[Floats]:
        spectrum = self._spectrum
        rows, base = data.location.matrix @ spectrum.basis, spectrum.base(data)
        for variances, log_sigma in self._conditions(self._few_points(rng), rng):
            shared = (rows * variances) @ spectrum.axes
            weights = shared @ np.linalg.inv(self._covariance(variances) + self._noise(log_sigma))
            spread = np.maximum(rows**2 @ variances - (weights * shared).sum(1), 0) + np.exp(2 * log_sigma)
            mean = base + weights @ (spectrum.signal / spectrum.singular_values)
            yield data.observations.scored.log_likelihood(mean, np.log(spread) / 2)

    def leave_out(self, rows: Ints, sample: Sample, rng: np.random.Generator) -> Floats:
        scores = self._reweighted(self.training.data.take(rows), sample, rng)
        pending = np.flatnonzero(np.isnan(scores))[:_MOST_REFITS]
        for index in track(pending, "refit"):
            rest = Training(self.training.all_rows, Split(rows[[index]], self.training.count))
            refit, row = ShrinkagePosterior(rest, self.prior), self.training.data.take(rows[[index]])
            by_draw = np.concatenate(list(refit._scores_by_draw(row, rng)))
            if pareto_k(by_draw) <= k_threshold(_FOLD_DRAWS):  # Else a few draws carry the whole average.
                scores[index] = log_sum(by_draw) - np.log(_FOLD_DRAWS)
        return scores

    def _reweighted(self, data: Data, sample: Sample, rng: np.random.Generator) -> Floats:
        spectrum, observations, found = self._spectrum, data.observations, self._spectrum.projection(data)
        along = found.along / spectrum.singular_values
        points = sample.points[:: max(len(sample.points) // _LEAVE_OUT_DRAWS, 1)]
        ratios, scores = np.empty((2, len(points), len(data)))
        for draw, (variances, log_sigma) in enumerate(self._conditions(points, rng)):
            weights = along @ np.linalg.inv(self._covariance(variances) + self._noise(log_sigma))
            precision = (weights * along).sum(1) + found.unlevered * np.exp(-2 * log_sigma)
            miss = (
                weights @ (spectrum.signal / spectrum.singular_values)
                + found.residual * np.exp(-2 * log_sigma)
            ) / precision
            predictive = observations.linearised() - miss, -np.log(precision) / 2
            ratios[draw] = -observations.log_likelihood(*predictive)
            scores[draw] = observations.scored.log_likelihood(*predictive)
        sound = [pareto_k(column) <= k_threshold(len(points)) for column in ratios.T]
        return np.where(sound, log_sum(ratios + scores) - log_sum(ratios), np.nan)
