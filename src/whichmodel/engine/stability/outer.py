"""What the outer folds show: the winner's optimism, and what more data would do."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.quantities import LOG_SCORE
from whichmodel.decide.outlook import Outlook, outlook
from whichmodel.decide.units import Units
from whichmodel.engine.stability.refits import SHARES, OuterFold, StabilityPlan


class Outer:
    def __init__(self, plan: StabilityPlan, results: Sequence[OuterFold]) -> None:
        self._plan, self._results, self._folds = plan, results, plan.whole.folds
        self._names = list(plan.whole.fits)
        self._rows = np.mean([fold.rows for fold in results], axis=0)
        self._train = np.mean([fold.train for fold in results], axis=0)

    @cached_property
    def _test(self) -> Floats:
        """Shares × models × rows of held-out error; NaN in rows that no fold tests."""
        errors = np.full((len(SHARES), len(self._names), len(self._plan.whole.target)), np.nan)
        for split, fold in zip(self._folds.splits, self._results, strict=True):
            errors[:, :, split.test] = fold.test
        return errors

    def optimism(self, winners: Mapping[str, str]) -> pd.DataFrame:
        """Each criterion's winner scored on the folds, beside what each fold's own winner scored there."""
        rows = {}
        for criterion, winner in winners.items():
            apparent = self._test[-1, self._names.index(winner)]
            nested = np.full_like(apparent, np.nan)
            for split, fold in zip(self._folds.splits, self._results, strict=True):
                if criterion in fold.choices.picks:
                    nested[split.test] = fold.test[-1, self._names.index(fold.choices.picks[criterion])]
            with np.errstate(invalid="ignore"):
                extra = nested - apparent
            scored = ~np.isnan(extra)
            means = [errors[scored].mean() if scored.any() else np.nan for errors in (apparent, nested)]
            rows[criterion] = winner, *means, *Units.of(self._folds).mean_with_error(extra)
        columns = ["winner", "apparent", "nested", "optimism", "se"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("criterion")

    def learning(self) -> pd.DataFrame:
        """A point is missing if the model failed in any fold, since the other folds test other rows."""
        tested = np.concatenate([split.test for split in self._folds.splits])
        test = self._test[:, :, tested].mean(2)
        rows = [
            (name, round(count), self._train[share, model], test[share, model])
            for model, name in enumerate(self._names)
            for share, count in enumerate(self._rows)
        ]
        return pd.DataFrame(rows, columns=["model", "rows", "train", "test"])

    def outlook(self, winner: str, sizes: Mapping[str, float]) -> Outlook:
        # Counting parameters corrects the training error only where the rows are independent.
        counted = sizes if self._folds.predicts == "row" else {}
        with np.errstate(invalid="ignore"):
            limits = {
                name: self._corrected(model, counted[name])
                if counted.get(name, np.nan) < self._rows[-1] / 2
                else self._extrapolated(model)
                for model, name in enumerate(self._names)
            }
        return outlook(winner, limits, Units.of(self._folds))

    def _corrected(self, model: int, parameters: float) -> Floats:
        """Each row's error with unlimited data: the training error, less the flattery of fitting to it."""
        total, times = np.zeros((2, len(self._plan.whole.target)))
        for split, fold in zip(self._folds.splits, self._results, strict=True):
            total[split.train] += fold.fitted[model]
            times[split.train] += 1
        share = parameters / self._rows[-1]
        return total / times + share / 2 if self._plan.measure == LOG_SCORE else total / times / (1 - share)

    def _extrapolated(self, model: int) -> Floats:
        """The same by a + b / rows through two points of the curve.

        That is noisy, so it is kept between the test error and halfway to the training error, which is about
        where the two meet for a regression.
        """
        half = SHARES.index(0.5)
        few, many = self._test[[half, -1], model]
        limit = many - (few - many) * self._rows[half] / max(self._rows[-1] - self._rows[half], 1)
        tested = np.concatenate([split.test for split in self._folds.splits])
        found, now = limit[tested].mean(), many[tested].mean()
        return limit - found + np.clip(found, (self._train[-1, model] + now) / 2, now)
