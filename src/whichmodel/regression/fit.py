"""A built-in model on its rows, with every capability that a criterion can ask for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Estimate, Joint, Maximum, Trace
from whichmodel.core.folds import Split
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.prediction import predict
from whichmodel.core.target import Target
from whichmodel.core.wording import listed
from whichmodel.formulas.formula import Formula
from whichmodel.numerics.rounding import without_rounding_noise
from whichmodel.regression import describe
from whichmodel.regression.maximum import estimate
from whichmodel.regression.new_rows import new_data
from whichmodel.regression.outcome import Outcome
from whichmodel.regression.point_null import log_density_ratio, prior_density
from whichmodel.regression.posteriors import fastest_posterior
from whichmodel.regression.posteriors.base import CHAINS, Posterior, Sample
from whichmodel.regression.posteriors.nuts import sample_nuts
from whichmodel.regression.prior import Stated, build_prior
from whichmodel.regression.rank import rank_findings
from whichmodel.regression.training import Data, Training
from whichmodel.tables.read import as_table

if TYPE_CHECKING:
    import xarray as xr

_MOST_CELLS = 2e8  # Draws × parameters: 1.6 GB.


@dataclass(eq=False, repr=False)
class RegressionFit:
    """`summary`, `predict` and `to_datatree` are for users. The rest is for criteria: see `core.fits`."""

    formula: Formula
    training: Training
    stated: Stated
    target: Target
    findings: list[Finding]
    _: KW_ONLY
    table: pd.DataFrame
    nuts: bool
    draws: int
    seed: int

    def __post_init__(self) -> None:
        self._note(*rank_findings(self.training, self.stated))
        if self.draws * len(self.training.columns) > _MOST_CELLS:
            raise InputError(
                f"{self.draws:,} draws of so many coefficients will not fit in memory. Ask for fewer."
            )

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's mean, sd and HDI in the formula's units, with R-hat and ESS where sampled."""
        return describe.summary(self.trace(), level)

    def predict(self, data: Any, level: float = 0.95) -> pd.DataFrame:
        """For new rows: the `mean` with its interval, and a new response's `median`, `low` and `high`."""
        return predict([(self, 1.0)], as_table(data), level, self.seed)

    def to_datatree(self) -> "xr.DataTree":
        """The posterior, log-likelihood, predictive draws and response, for ArviZ."""
        return describe.datatree(self.trace(), self.target, self.log_likelihood(), self, self._rng("tree"))

    def __repr__(self) -> str:
        heading = f"{self.formula.text}: {self.kind}, {len(self.target):,} rows, {self._sample.sampler} draws"
        return f"{heading}\n{self.summary().to_string(float_format='{:.4g}'.format)}"

    @property
    def kind(self) -> str:
        return self.training.family.name

    @property
    def n_params(self) -> int:
        return len(self.training.estimable[0]) + len(self.training.family.extras)

    @property
    def jacobian(self) -> float:
        log_slope = self.training.data.outcome.log_slope
        return 0.0 if log_slope is None else float(log_slope.sum())

    def maximum(self) -> Maximum:
        found, data = estimate(self.training), self.training.data
        if found.obstacle:
            raise Undefined(found.obstacle[1], found.obstacle[0])
        predictor, fitted = found.predictor(data), None
        try:
            fitted = data.outcome.mean(*predictor)
        except Undefined as reason:
            self._note(Finding(reason.code, str(reason)))
        log_lik = float(data.outcome.log_score(*predictor).sum())
        return Maximum(log_lik, fitted, data.outcome.residuals(*predictor))

    def held_out_means(self, splits: Sequence[Split]) -> Iterator[Floats]:
        if (predictors := self.training.held_out_least_squares(splits)) is not None:
            yield from (self.training.data.outcome.mean(*predictor) for predictor in predictors)
            return
        for training, test in self.training.folds(splits):
            if len(training.columns) > training.count and self.stated.coefficients:
                message = (
                    "A fold has fewer rows than columns, so squared error comes from the posterior mean."
                )
                self._note(Finding("posterior_mean", message))
                posterior = self._posterior_on(training)
                points = posterior.central_points(self._rng("folds"))
                yield test.outcome.mean(*posterior.density.predictor(points, test)).mean(0)
            else:
                yield test.outcome.mean(*estimate(training).predictor(test))

    def held_out_log_densities(self, splits: Sequence[Split]) -> Iterator[Floats]:
        if unseen := dict.fromkeys(level for split in splits for level in self.training.design.unseen(split)):
            message = (
                f"Where a fold's training rows lack a level, it gets the average level: {listed(unseen)}."
            )
            self._note(Finding("unseen_level", message))
        rng = self._rng("folds")
        for training, test in self.training.folds(splits):
            yield self._posterior_on(training).log_predictive(test, rng)

    def coefficients(self, splits: Sequence[Split]) -> Iterator[dict[str, float]]:
        names, kept = ["intercept", *self.training.design.names], self.training.estimable[0]
        for training, _ in self.training.folds(splits):
            found = estimate(training)
            # Without one of the levels, the coefficients of the others may mean something else.
            same = np.array_equal(training.estimable[0], kept)
            sound = same and (found.obstacle is None or found.obstacle[0] == "perfect_fit")
            yield {names[column]: found.coefficients[column] if sound else np.nan for column in kept}

    def log_likelihood(self) -> LogLikelihood:
        sample, data = self._sample, self.training.data

        def scored(rows: slice) -> Floats:
            some = data.take(rows)
            return some.outcome.log_score(*self._predictor(slice(None), some))

        return LogLikelihood(
            lambda rows: self._log_likelihood(sample.points, rows),
            len(sample.points),
            len(data),
            CHAINS,
            sample.efficiency,
            scored if data.outcome.rounded else None,
        )

    @property
    def leave_out_method(self) -> str:
        return self._posterior.leave_out_method

    def leave_out(self, rows: Ints) -> Floats:
        return self._posterior.leave_out(rows, self._sample, self._rng("leave out"))

    def joint(self) -> Joint:
        density, data = self._posterior.density, self.training.data

        def scored(points: Floats, rows: Ints) -> Floats:
            some = data.take(rows)
            return some.outcome.log_score(*density.predictor(points, some))

        def widened(width: float) -> Callable[[Floats], Floats]:
            def log_density(points: Floats) -> Floats:
                known = points is self._sample.points
                return density.log_prior(points, width) + (
                    self._totals if known else density.log_likelihood(points)
                )

            return log_density

        return Joint(
            self._sample.points,
            CHAINS,
            widened(1.0),
            self._log_likelihood,
            len(data),
            widened,
            scored if data.outcome.rounded else None,
            lambda points, rows: density.log_prior(points) + density.log_likelihood(points, rows),
        )

    def log_evidence(self, width: float = 1.0) -> Estimate | None:
        if self.training.data.outcome.rounded:
            return None
        exact = fastest_posterior(self.training, self._posterior.prior.widened(width)).log_evidence()
        return None if exact is None else Estimate(exact, 0.0, "exact")

    def log_density_ratio(self, parameter: str, value: float) -> Estimate:
        return log_density_ratio(self._posterior, self.joint, parameter, value)

    def trace(self) -> Trace:
        sample, density, design = self._sample, self._posterior.density, self.training.design
        names, coefficients = ["intercept", *design.names], density.coefficients(sample.points)
        values = {names[c]: coefficients[:, c] for c in np.flatnonzero(density.basis.any(axis=1))}
        if list(values) == ["intercept"] and self.kind in ("bernoulli", "binomial") and design.offset is None:
            values["probability"] = expit(values["intercept"])
        for extra, logs in zip(self.training.family.extras, sample.points.T[density.size :], strict=True):
            if extra in values:  # A column of the same name.
                values[f"`{extra}`"] = values.pop(extra)
            values[extra] = np.exp(logs)
        by_chain = {name: draws.reshape(CHAINS, -1) for name, draws in values.items()}
        return Trace(by_chain, sample.sampler, sample.independent, sample.diverging)

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        data = self.training.data.take(rows)
        drawn = replace(data.outcome, rounded=False).simulate(rng, *self._predictor(draws, data))
        return np.round(without_rounding_noise(drawn, 1.0)) if data.outcome.rounded else drawn

    def log_likelihood_at(self, draws: Ints, rows: Ints) -> Floats:
        return self._log_likelihood(self._sample.points[draws], rows)

    def prior_density(self, parameter: str, values: Floats) -> Floats:
        return prior_density(self._posterior, parameter, values)

    def predictive(self, table: pd.DataFrame, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        data = new_data(self.formula, self.training, table)
        predictor = self._predictor(np.arange(count) * len(self._sample.points) // count, data)
        try:
            means = data.outcome.mean(*predictor)
        except Undefined:
            means = np.full_like(predictor[0], np.nan)
        return means, data.outcome.simulate(rng, *predictor)

    def at_posterior_mean(self, table: pd.DataFrame) -> tuple[Outcome, Floats, list[Floats]]:
        """One fixed model to simulate from: the outcome and eta of the table's rows, and the extras."""
        data, centre = new_data(self.formula, self.training, table), self._sample.points.mean(0)
        eta, *extras = self._posterior.density.predictor(centre[None], data)
        return data.outcome, eta[0], [extra[0] for extra in extras]

    def rounded(self) -> "RegressionFit":
        outcome = replace(self.training.data.outcome, rounded=True)
        training = Training.on_all_rows(self.training.design, outcome)
        return replace(self, training=training, target=replace(self.target, discrete=True))

    @cached_property
    def _posterior(self) -> Posterior:
        return self._posterior_on(self.training)

    @cached_property
    def _sample(self) -> Sample:
        draws, rng = self.draws // CHAINS * CHAINS, self._rng("posterior")
        return (
            sample_nuts(self._posterior.density, draws, rng)
            if self.nuts
            else self._posterior.sample(draws, rng)
        )

    @cached_property
    def _totals(self) -> Floats:
        """Each draw's log-likelihood, which every reweighting starts from."""
        return self._posterior.density.log_likelihood(self._sample.points)

    def _posterior_on(self, training: Training) -> Posterior:
        return fastest_posterior(training, build_prior(training, self.stated))

    def _predictor(self, draws: Rows, data: Data) -> tuple[Floats, ...]:
        return self._posterior.density.predictor(self._sample.points[draws], data)

    def _log_likelihood(self, points: Floats, rows: Rows) -> Floats:
        data = self.training.data.take(rows)
        return data.outcome.log_density(*self._posterior.density.predictor(points, data))

    def _rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that no result depends on what was computed before it."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def _note(self, *findings: Finding) -> None:
        self.findings += [finding for finding in findings if finding not in self.findings]
