"""The posterior of the hyperparameters: its mode, and nodes that integrate over it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError
from whichmodel.models.multilevel.conditional import Conditional, Sites, is_exact
from whichmodel.models.multilevel.hyperparameters import Hyperparameters
from whichmodel.models.multilevel.propagation import condition
from whichmodel.models.multilevel.small_groups import looseness_of_groups, missed_by_sites
from whichmodel.models.observations import Observations
from whichmodel.numerics.cubature import PROBES, Profiles, Rule, rule_within
from whichmodel.numerics.mixed.columns import Columns
from whichmodel.numerics.newton import inverse_roots
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.quasi_newton import Limits, Summit, ascend

# Squared distances in sds: of the last step to the mode, and of propagation's there and at a node.
_AT_MODE, _SITES_AT_MODE, _SITES_AT_NODES = 0.01, 1e-3, 0.02
_LONGEST_STEP, _STEP = 1.5, 0.1
_LOOSE = 0.3  # Under this looseness, what the sites miss of the groups does not move the mode.
_BATCH_WORK = 3e8
# A fold may keep the whole table's profiles, if its nodes' weights are this even.
_EVEN_ENOUGH = 0.8


@dataclass(frozen=True)
class Effort:
    """The `work` to spend on nodes, the `most` of them, and the work past which the mode stands for all."""

    work: float
    most: int
    limit: float


FOLD, USUAL = Effort(5e6, 27, 3e7), Effort(3e7, 125, 4e8)
NEW_GROUPS, THOROUGH = Effort(1e7, 256, np.inf), Effort(3e8, 729, np.inf)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to learn from, or to predict."""

    columns: Columns
    observations: Observations
    offset: Floats
    _given: dict[Conditional, tuple[Floats, Floats]] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Rows":
        columns = Columns(self.columns.structure, self.columns.positions[rows], self.columns.dense[rows])
        return Rows(columns, self.observations.take(rows), self.offset[rows])

    def given(self, fit: Conditional) -> tuple[Floats, Floats]:
        """Fits × rows of the linear predictor's mean and variance."""
        if fit not in self._given:
            self._given[fit] = self.offset + self.columns.at(fit.coefficients), fit.variances_of(self.columns)
        return self._given[fit]

    @cached_property
    def work(self) -> float:
        """Of one conditional fit, in about nanoseconds. It depends on sizes alone, so results repeat."""
        columns, effects = self.columns, sum(term.width for term in self.columns.terms)
        dense = columns.dense.shape[1]
        each_row = 20 + 3 * effects * (effects + dense) + dense**2 / 10
        groups = sum(
            stage.width * (5 * stage.pattern.work + 30 * len(stage.pattern)) for stage in columns.stages
        )
        solving = 1e4 + len(columns) * each_row + groups + columns.width**3 / 40 + 10 * columns.width**2
        return solving if is_exact(self.observations) else 3 * (solving + 200 * len(columns))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Some points, with the coefficients given each. `tilt` is the slope of what the sites miss there."""

    hyperparameters: Hyperparameters
    points: Floats
    fit: Conditional
    tilt: Floats

    @cached_property
    def values(self) -> Floats:
        values = self.fit.log_evidence + self.hyperparameters.log_prior(self.points) + self.points @ self.tilt
        return np.where(np.isfinite(values), values, -np.inf)

    @cached_property
    def gradients(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.hyperparameters.gradient(self.points, self.fit.slopes()) + self.tilt

    @property
    def point(self) -> Floats:
        return self.points[0]

    @property
    def value(self) -> float:
        return float(self.values[0])

    @property
    def gradient(self) -> Floats:
        return self.gradients[0]


@dataclass(frozen=True, eq=False)
class Nodes:
    """`log_ratios` are of the posterior to the `profiles`, up to the evidence."""

    rule: Rule
    profiles: Profiles
    at: Evaluation
    log_ratios: Floats

    @cached_property
    def log_evidence(self) -> float:
        return float(log_sum(self.rule.log_weights + self.log_ratios))

    @property
    def log_weights(self) -> Floats:
        return self.rule.log_weights + self.log_ratios - self.log_evidence

    @property
    def evenness(self) -> float:
        """The share of the nodes that they are worth, where 1 means that the profiles are the posterior."""
        return float(np.exp(-log_sum(2 * self.log_weights - self.rule.log_weights)))


@dataclass(frozen=True, eq=False)
class Start:
    """The search begins at the best of the `points`. The rest is known where a like posterior is at hand."""

    points: Floats
    sites: Sites | None = None
    like: "Posterior | None" = None


class Posterior:
    def __init__(self, rows: Rows, hyperparameters: Hyperparameters, start: Start) -> None:
        self.rows, self.hyperparameters, self._start = rows, hyperparameters, start
        self._nodes: dict[int, Nodes] = {}
        self.summit = self._climb(start)

    def start_for(self, rows: Ints | slice) -> Start:
        """Of a posterior on these of its rows."""
        return Start(self.mode.points, self.mode.fit.sites.take(rows), self)

    @property
    def mode(self) -> Evaluation:
        return self.summit.top

    @property
    def _tilt_at_mode(self) -> float:
        """Counted from the first posterior's mode, so that a refit's evidence is comparable."""
        return float((self._start.like or self).mode.point @ self.mode.tilt)

    def _climb(self, start: Start) -> Summit[Evaluation]:
        (low, high), like = self.hyperparameters.bounds, start.like
        limits = Limits(low, high, np.full(len(low), _LONGEST_STEP))
        tilt = like.mode.tilt * len(self.rows.offset) / len(like.rows.offset) if like else np.zeros(len(low))
        tried = (self._at(p[None].clip(low, high), start.sites, tilt, _SITES_AT_MODE) for p in start.points)
        here = max(tried, key=lambda each: each.value)
        if not (np.isfinite(here.value) and np.isfinite(here.gradient).all()):
            raise FitError("its likelihood overflows. Rescale the response, or try another family.")

        def evaluate(point: Floats, near: Evaluation) -> Evaluation:
            return self._at(point[None], near.fit.sites, near.tilt, _SITES_AT_MODE)

        summit = ascend(
            evaluate, here, like.summit.curvature if like else self._curvature(here), limits, _AT_MODE
        )
        if like or looseness_of_groups(summit.top.fit) < _LOOSE:
            return summit
        steps, around = self._around(here := summit.top)
        tilt = (
            np.concatenate([missed_by_sites(each.fit) for each in around]) - missed_by_sites(here.fit)
        ) / steps
        return ascend(evaluate, replace(here, tilt=tilt), summit.curvature, limits, _AT_MODE)

    @cached_property
    def curvature(self) -> Floats:
        """At the mode. The search's own estimate is too rough to set the axes by."""
        return self._start.like.curvature if self._start.like else self._curvature(self.mode)

    @cached_property
    def profiles(self) -> Profiles:
        def fall(points: Floats) -> Floats:
            batches = (self._inside(some)[1] for some in self._batches(points))
            return self.mode.value - np.concatenate(list(batches))

        return Profiles.measured(self.mode.point, self.curvature, fall)

    def nodes(self, effort: Effort) -> Nodes:
        size, work = len(self.mode.point), self.rows.work
        fewest = max(2 * size, 3)
        affordable = (fewest + (0 if self._start.like else len(PROBES) * size)) * work < effort.limit
        count = max(min(int(effort.work / work), effort.most), fewest) if affordable else 1
        rule = rule_within(count, size)
        if len(rule.nodes) not in self._nodes:
            self._nodes[len(rule.nodes)] = self._on_rule(rule)
        return self._nodes[len(rule.nodes)]

    def _on_rule(self, rule: Rule) -> Nodes:
        if len(rule.nodes) == 1:
            normal = Profiles.normal(self.mode.point, self.summit.curvature)
            return Nodes(
                rule, normal, self.mode, self.mode.values - self._tilt_at_mode - normal.points(rule.nodes)[1]
            )
        if self._start.like:
            borrowed = self._weighed(rule, replace(self._start.like.profiles, centre=self.mode.point))
            if borrowed.evenness > min(_EVEN_ENOUGH, 0.8 * self._start.like.nodes(USUAL).evenness):
                return borrowed
        return self._weighed(rule, self.profiles)

    def _weighed(self, rule: Rule, profiles: Profiles) -> Nodes:
        points, log_proposal = profiles.points(rule.nodes)
        at, values = self._inside(points)
        return Nodes(rule, profiles, at, values - self._tilt_at_mode - log_proposal)

    def _inside(self, points: Floats) -> tuple[Evaluation, Floats]:
        """A point out of bounds, or one that overflows, has no weight, and the mode's fit stands in."""
        sound, sites = self.hyperparameters.is_inside(points), self.mode.fit.sites
        at = self._at(
            np.where(sound[:, None], points, self.mode.points), sites, self.mode.tilt, _SITES_AT_NODES
        )
        if not (finite := np.isfinite(at.values + at.fit.mean.sum(1))).all():
            sound &= finite
            at = self._at(
                np.where(sound[:, None], points, self.mode.points), sites, self.mode.tilt, _SITES_AT_NODES
            )
        return at, np.where(sound, at.values, -np.inf)

    def _around(self, here: Evaluation) -> tuple[Floats, Iterator[Evaluation]]:
        """A small step along each coordinate, and the fits there."""
        steps = np.where(here.point + _STEP > self.hyperparameters.bounds[1], -_STEP, _STEP)
        batches = self._batches(here.point + np.diag(steps))
        return steps, (self._at(some, here.fit.sites, here.tilt, _SITES_AT_MODE) for some in batches)

    def _curvature(self, here: Evaluation) -> Floats:
        steps, moved = self._around(here)
        falls = np.nan_to_num(np.vstack([here.gradient - each.gradients for each in moved]) / steps[:, None])
        # No prior here leaves an sd of over 3 on the log scale.
        (spread,) = inverse_roots((falls + falls.T)[None] / 2)
        return np.linalg.inv(spread @ spread.T) + 0.1 * np.eye(len(steps))

    def _batches(self, points: Floats) -> list[Floats]:
        return np.array_split(points, min(len(points), 1 + int(len(points) * self.rows.work / _BATCH_WORK)))

    def _at(self, points: Floats, sites: Sites | None, tilt: Floats, tolerance: float) -> Evaluation:
        rows = self.rows
        with np.errstate(all="ignore"):
            given = self.hyperparameters.given(points, rows.offset)
            fit = condition(rows.columns, rows.observations, given, sites, tolerance)
        return Evaluation(self.hyperparameters, points, fit, tilt)
