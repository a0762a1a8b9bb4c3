"""What a shrunk model predicts: for rows that it leaves out, and for new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.models.facets.new_rows import DrawnRows
from whichmodel.models.families import FAMILIES
from whichmodel.models.multilevel.conditional import Sites
from whichmodel.models.multilevel.group_integrals import with_noise
from whichmodel.models.multilevel.wide_rows import WideRows
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.blocks import Block
from whichmodel.models.shrunk.regression import BlockValues, Shrunk


class HeldOutScores(NamedTuple):
    """By row. The `errors` are squared, and NaN where the response has no mean."""

    log_densities: Floats
    errors: Floats


def scores_of(rows: Predictive, observed: Floats) -> HeldOutScores:
    with np.errstate(all="ignore"):
        try:
            errors = (rows.mean() - observed) ** 2
        except Undefined:
            errors = np.full(len(observed), np.nan)
        return HeldOutScores(np.nan_to_num(rows.log_density(), nan=-np.inf, neginf=-np.inf), errors)


@dataclass(eq=False)
class ShrunkRows(DrawnRows):
    """Rows whose linear predictor has this `centre` and `variance`, and `unknown` more from new groups.

    Draws need the `loadings` of `Ridge.uncertainty`, and the `codes` of the groups.
    """

    fit: Shrunk
    observations: Observations
    centre: Floats
    variance: Floats
    unknown: Floats
    loadings: Floats | None = None
    codes: Ints | None = None

    @cached_property
    def _extras(self) -> list[Floats]:
        return list(self.fit.extras[:, None, None])

    @cached_property
    def _floor(self) -> float:
        """A normal model of a response that was never negative predicts no negative one."""
        return 0.0 if self.fit.observations.values.min() >= 0 else -np.inf

    @cached_property
    def _shift(self) -> Floats:
        """On a log scale, doubt about a row would otherwise raise its mean, and without limit."""
        return -self.variance / 2 * _is_on_log_scale(self.observations)

    def _wide(self, centre: Floats, variance: Floats) -> WideRows:
        return WideRows(self.observations, np.atleast_2d(centre), variance[None], self._extras)

    def mean(self) -> Floats:
        if self.observations.censoring is not None:
            raise Undefined("A censored response has no squared error.")
        variance = self.unknown + self.variance * (not _is_on_log_scale(self.observations))
        return np.maximum(self._wide(self.centre, variance).mean()[0], self._floor)

    def log_density(self) -> Floats:
        observations, centre, variance = (
            self.observations,
            self.centre + self._shift,
            self.variance + self.unknown,
        )
        if observations.family.gaussian:
            return observations.scored.log_likelihood(centre[None], with_noise(variance, self._extras))[0]
        densities = self._wide(centre, variance).log_densities()[0]
        if not observations.rescored:
            return densities
        at = centre, *self.fit.extras[:, None]
        return np.minimum(
            densities + observations.scored.log_likelihood(*at) - observations.log_likelihood(*at), 0
        )

    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        extras = (np.broadcast_to(each, (count, 1)) for each in self._extras)
        return [self._with_new_groups(self._known(count, rng), rng), *extras]

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        eta = self._known(count, rng)
        try:
            means = self._wide(eta, self.unknown).mean()
        except Undefined:
            means = np.full_like(eta, np.nan)
        responses = self.observations.simulate(rng, self._with_new_groups(eta, rng), *self._extras)
        return np.maximum(means, self._floor), np.maximum(responses, self._floor)

    def _known(self, count: int, rng: np.random.Generator) -> Floats:
        assert self.loadings is not None
        assert self.codes is not None
        groups, own = np.unique(self.codes, return_inverse=True)
        within = np.sqrt(np.maximum(self.variance - (self.loadings**2).sum(1), 0))
        shared = rng.standard_normal((count, self.loadings.shape[1])) @ self.loadings.T
        return self.centre + self._shift + shared + within * rng.standard_normal((count, len(groups)))[:, own]

    def _with_new_groups(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(eta, np.sqrt(self.unknown)) if self.unknown.any() else eta


def _is_on_log_scale(observations: Observations) -> bool:
    family = observations.family
    return (
        family.link.domain == "positive"
        or family.distribution.endswith("lognormal")
        or bool(observations.transform)
    )


def _within_range(fit: Shrunk, effects: Floats) -> Floats:
    """On a log scale, effects that are each plausible can multiply to a mean far past any that was fitted."""
    fitted = fit.eta - fit.offset
    return effects.clip(fitted.min(), fitted.max()) if _is_on_log_scale(fit.observations) else effects


def _new_rows(fit: Shrunk, rows: BlockValues, observations: Observations) -> ShrunkRows:
    matrix, values = rows.matrix(fit.blocks), rows.values
    codes, (unknown, doubt) = fit.codes_of(values), np.zeros((2, values.rows))
    for block, own in zip([*fit.blocks, fit.absorbed], fit.variances, strict=True):
        if block:
            unknown, doubt = unknown + own * block.unknown(values), doubt + own * block.doubt(values)
    centre = values.offset + fit.level + _within_range(fit, fit.ridge.mean(matrix, codes))
    loadings, within = fit.ridge.uncertainty(matrix, codes)
    variance = (loadings**2).sum(1) + within + doubt
    if _is_on_log_scale(observations):  # Draws could not find the mean of a wider one.
        loadings, variance = loadings / np.sqrt(np.maximum(variance, 1))[:, None], np.minimum(variance, 1)
    return ShrunkRows(fit, observations, centre, variance, unknown, loadings, codes)


def _left_out(fit: Shrunk, splits: Sequence[Split] | None) -> ShrunkRows:
    """The test rows of the splits, or with none each row given the others. The variances are not refitted."""
    matrix, codes, rows = fit.matrix, fit.codes, _tested(splits)
    if splits is None:
        sites = Sites(fit.weights, fit.pulls, fit.offset)
        cavity = WideRows(fit.observations, fit.eta, fit.ridge.variance(matrix, codes), [], sites).left_out()
        effects, variance = cavity.centre - fit.offset, cavity.variance
    else:
        ridges = {split: fit.without(split.left_out, matrix) for split in splits}
        effects = np.concatenate([own.mean(matrix[s.test], codes[s.test]) for s, own in ridges.items()])
        variance = np.concatenate([own.variance(matrix[s.test], codes[s.test]) for s, own in ridges.items()])
    centre = fit.offset[rows] + _within_range(fit, effects)
    return ShrunkRows(fit, fit.observations.take(rows), centre, variance, np.zeros(len(centre)))


def _tested(splits: Sequence[Split] | None) -> Ints | slice:
    return slice(None) if splits is None else np.concatenate([split.test for split in splits])


@dataclass(eq=False)
class ClassRows(Predictive):
    """Each class's chance against the rest, scaled to sum to 1."""

    observations: Observations
    parts: Sequence[ShrunkRows]

    def chances(self) -> Floats:
        return softmax(np.log(np.column_stack([part.mean() for part in self.parts]) + 1e-300), axis=1)

    def log_density(self) -> Floats:
        return np.log(
            self.chances()[np.arange(len(self.observations)), self.observations.modelled.astype(int)]
        )

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        assert self.observations.classes is not None
        below = self.chances().cumsum(1)[:, :-1]
        drawn = self.observations.classes.values[(rng.random((count, len(below), 1)) > below).sum(2)]
        return np.full_like(drawn, np.nan), drawn


class Member:
    """A shrunk model of any response. Its `parts` are one fit, or one for each class that has no order."""

    def __init__(
        self,
        observations: Observations,
        training: BlockValues,
        blocks: Sequence[Block],
        like: "Member | None" = None,
    ) -> None:
        self.observations, self.blocks = observations, blocks
        targets = [observations]
        if self._by_class:
            events = (observations.modelled == k for k in range(observations.family.locations + 1))
            targets = [Observations(FAMILIES["bernoulli"], y := event * 1.0, y) for event in events]
        starts = like.parts if like else [None] * len(targets)
        self.parts: list[Shrunk] = [
            Shrunk(each, training, blocks, start) for each, start in zip(targets, starts, strict=True)
        ]

    @property
    def _by_class(self) -> bool:
        return self.observations.family.locations > 1

    @property
    def family(self) -> str:
        return self.observations.family.name

    def held_out(self, splits: Sequence[Split] | None = None) -> HeldOutScores:
        observed = self.observations.take(_tested(splits))
        return scores_of(
            self._joined(observed, [_left_out(fit, splits) for fit in self.parts]), observed.values
        )

    def predict(self, rows: BlockValues, observations: Observations) -> Predictive:
        if self._by_class:
            return ClassRows(observations, [_new_rows(fit, rows, fit.observations) for fit in self.parts])
        return _new_rows(self.parts[0], rows, observations)

    def _joined(self, observations: Observations, parts: Sequence[ShrunkRows]) -> Predictive:
        return ClassRows(observations, parts) if self._by_class else parts[0]
