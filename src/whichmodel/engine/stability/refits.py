"""The pieces of work: one random split, or one outer fold."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.folds import Refit
from whichmodel.core.quantities import BRIER, SQUARED_ERROR, Quantity
from whichmodel.criteria.routes import assess
from whichmodel.criteria.setting import Setting
from whichmodel.engine.binding import Bound
from whichmodel.engine.choosing import NO_EVENTS, Choices, Chooser, explained
from whichmodel.engine.own_rows import OwnRows
from whichmodel.engine.problem import Problem
from whichmodel.engine.stability.subsets import holdout_within, random_split, some_of

# Of each outer fold's training rows.
SHARES = (0.2, 0.35, 0.5, 0.75, 1.0)
MOST_CURVES = 200
_CURVE_POINTS = 150


@dataclass(frozen=True, eq=False)
class RowErrors:
    """One model's error on every row, after a fit to some of them. After a `failure` they are NaN.

    For classes, the `means` are rows × classes of probabilities, by ascending value.
    """

    errors: Floats
    means: Floats | None = None
    failure: str = ""


@dataclass(frozen=True, eq=False)
class Repeat:
    """By model: the mean training and test `errors`, the fitted `curves`, and any reason for `failures`."""

    rows: int
    choices: Choices
    errors: dict[str, tuple[float, float]] = field(default_factory=dict)
    coefficients: dict[str, dict[str, float]] = field(default_factory=dict)
    curves: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class OuterFold:
    """`test` is shares × models × test rows, and `train` shares × models.

    `fitted` is models × training rows, for the whole share.
    """

    choices: Choices
    rows: list[int]
    test: Floats
    train: Floats
    fitted: Floats


@dataclass(frozen=True, eq=False)
class StabilityPlan:
    """`whole` has every candidate bound to all rows, so that a coefficient means the same in every repeat.

    `predictor` is the only one, if there is only one and it is a number.
    """

    whole: Bound
    chooser: Chooser
    predictor: pd.Series | None
    train: int
    cv: int | None
    seed: int

    @property
    def measure(self) -> Quantity:
        return self.chooser.measure(self.whole.target)

    @cached_property
    def curve_rows(self) -> Ints:
        """The rows at which fitted values are kept for the figure."""
        x = np.arange(len(self.whole.target)) if self.predictor is None else self.predictor.to_numpy(float)
        distinct, rows = np.unique(x, return_index=True)
        by_value = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], _CURVE_POINTS))
        return rows[np.unique(by_value.clip(max=len(rows) - 1))]

    def repeat(self, index: int) -> Repeat:
        rng = np.random.default_rng([self.seed, 2, index])
        split = random_split(self.train, self.whole.folds, rng)
        train, curved = split.train, index < MOST_CURVES
        repeat = Repeat(len(train), self._choose(train, rng))
        for name, fit in self.whole.fits.items():
            found = self._refit(name, train, with_means=curved)
            repeat.errors[name] = found.errors[train].mean(), found.errors[split.test].mean()
            repeat.failures[name] = found.failure
            if curved and found.means is not None:
                repeat.curves[name] = found.means[self.curve_rows]
            assert fit.refits is not None
            with suppress(ValueError):  # A repeat without coefficients is counted later.
                repeat.coefficients[name] = fit.refits.coefficients(split)
        return repeat

    def outer_fold(self, index: int) -> OuterFold:
        folds, rng = self.whole.folds, np.random.default_rng([self.seed, 3, index])
        split = folds.splits[index]
        rows, test, train = [], [], []
        for share in SHARES:
            # The same order for every share, so that each set of rows holds the one before.
            order = np.random.default_rng([self.seed, 4, index])
            some = some_of(split.train, share * len(split.train), folds, order)
            errors = np.array([self._refit(name, some).errors for name in self.whole.fits])
            rows.append(len(some))
            test.append(errors[:, split.test])
            train.append(errors[:, some].mean(1))
        choices = self._choose(split.train, rng)
        return OuterFold(choices, rows, np.array(test), np.array(train), errors[:, split.train])

    def _choose(self, rows: Ints, rng: np.random.Generator) -> Choices:
        """The whole selection, as if these rows were all there is."""
        whole, target = self.whole.problem, self.whole.target
        # Read afresh, a status of 1 and 2 that is 1 throughout would pass for events.
        if target.survival and target.censoring is not None and target.censoring[rows].all():
            return Choices(failure=NO_EVENTS)
        candidates = {
            name: model.take(rows, target.rows[rows]) if isinstance(model, OwnRows) else model
            for name, model in whole.candidates.items()
        }
        try:
            table = None if whole.table is None else whole.table.take(rows)
            holdout, seed = holdout_within(rows, self.whole.folds, self.cv), int(rng.integers(2**32))
            return self.chooser.choose(self.chooser.solve(Problem(candidates, table, holdout, seed)))
        except Exception as error:  # The user's estimator may raise anything.
            return Choices(failure=explained(error))

    def _refit(self, name: str, train: Ints, with_means: bool = False) -> RowErrors:
        count, measure = len(self.whole.target), self.measure
        folds = replace(self.whole.folds, splits=[Refit.on(train, count)])
        of_means = BRIER if self.whole.target.classes else SQUARED_ERROR
        try:
            wanted = [measure, of_means] if with_means else [measure]
            found = assess(self.whole.fits[name], Setting(wanted, folds, self.seed))
        except Exception as error:
            return RowErrors(np.full(count, np.nan), failure=explained(error))
        if measure.key not in found.scores:
            return RowErrors(np.full(count, np.nan), failure=found.findings[-1].message)
        means = found.chances if of_means == BRIER else found.predictions
        return RowErrors(-measure.factor * found.scores[measure.key].values, means)
