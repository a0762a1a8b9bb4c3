"""The result of `stability`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from whichmodel.api.result import Result
from whichmodel.checks.dependence import Dependence
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import LOG_SCORE
from whichmodel.engine import tally
from whichmodel.engine.choosing import Choices
from whichmodel.engine.stability.outer import Outer
from whichmodel.engine.stability.refits import OuterFold, Repeat, StabilityPlan
from whichmodel.present import stability as present
from whichmodel.present.report import Panel, fingerprint, weights_used
from whichmodel.present.summary import Summary

if TYPE_CHECKING:
    from whichmodel.api.stability.plots import StabilityPlots


class Stability(Result):
    """`table` has a row for each model, and `verdict` says in words how far to trust the `winner`.

    `errors` has each repeat's training and test error, in `measure`: "mse", "log_loss" or "brier".
    `coefficients` holds repeats × terms by model, so `.mean()`, `.cov()` and `.corr()` sum them up. `rates`,
    `agreement` and `choices` are as in a study. `optimism`, `learning` and `more_data` come from outer folds.
    """

    def __init__(
        self,
        plan: StabilityPlan,
        winners: Choices,
        repeats: Sequence[Repeat],
        outer_folds: Sequence[OuterFold],
        dependent: Sequence[Dependence],
        findings: Sequence[Finding],
        inputs: Sequence[Path],
    ) -> None:
        self._plan, self._repeats, self.inputs = plan, repeats, inputs
        self._dependence = dependent[0] if dependent else None
        samples, names = [repeat.choices for repeat in repeats], list(plan.whole.fits)
        if all(sample.failure for sample in samples):
            raise InputError(
                f"Every subsample of {plan.train:,} rows failed. The first: {samples[0].failure}"
            )
        self.criteria, notes = tally.common_criteria(plan.chooser, [winners, *samples])
        picks = {name: winners.picks[name] for name in self.criteria if name in winners.picks}
        if not picks:
            raise InputError("None of these criteria can choose a candidate. Add cv.")
        self._criterion = "verdict" if "verdict" in picks else next(iter(picks))
        self.n, self.winner = len(plan.whole.target), picks[self._criterion]
        self.measure = "log_loss" if plan.measure == LOG_SCORE else plan.measure.key.removeprefix("cv_")
        self.choices = pd.DataFrame([s.picks for s in samples], columns=self.criteria).rename_axis("repeat")
        self.rates = tally.rates(samples, self.criteria, names)
        self.agreement = tally.agreement(samples, self.criteria)
        self.errors = pd.DataFrame(
            [(i, name, r.rows, *r.errors[name]) for i, r in enumerate(repeats) for name in names],
            columns=["repeat", "model", "rows", "train", "test"],
        )
        self.coefficients = {
            name: pd.DataFrame([r.coefficients.get(name, {}) for r in repeats]).rename_axis("repeat")
            for name in names
            if any(repeat.coefficients.get(name) for repeat in repeats)
        }
        self.table = self._tabulate(winners)
        outer = Outer(plan, outer_folds)
        self.optimism, self.learning = outer.optimism(picks), outer.learning()
        self.more_data = outer.outlook(self.winner, winners.sizes)
        self.findings = [*findings, *notes, *self._mishaps(outer_folds, winners.classes)]
        self.verdict = present.verdict(self._shown)

    def _tabulate(self, winners: Choices) -> pd.DataFrame:
        by_model = self.errors.groupby("model", sort=False)
        columns = {"n_params": pd.Series(winners.sizes, dtype=float)}
        for part in ("train", "test"):
            columns |= {f"{part}_mean": by_model[part].mean(), f"{part}_variance": by_model[part].var()}
        columns["test_median"] = by_model["test"].median()
        for criterion, rates in self.rates.groupby("criterion", sort=False):
            columns[f"wins_{criterion}"] = rates.set_index("model")["rate"]
        return pd.DataFrame(columns, pd.Index(list(self._plan.whole.fits), name="name"))

    def _mishaps(self, outer_folds: Sequence[OuterFold], classes: int) -> Iterator[Finding]:
        yield from tally.mishaps([repeat.choices for repeat in self._repeats], "subsamples", classes)
        yield from tally.failures(
            [fold.choices.failure for fold in outer_folds], "choices inside outer folds"
        )
        for name in self._plan.whole.fits:
            yield from tally.failures([repeat.failures[name] for repeat in self._repeats], "refits", name)
        for name, values in self.coefficients.items():
            if missing := int(values.isna().any(axis=1).sum()):
                message = (
                    f"{missing:,} of {len(values):,} repeats give no coefficients: their rows lack a level "
                    "or a class, or the likelihood has no maximum."
                )
                yield Finding("no_coefficients", message, "warning", name, remedy="Train on more rows.")
        if self._plan.train > 0.6 * self.n or self._plan.whole.folds.predicts == "future":
            message = "The subsamples share many rows, so they agree more often than new samples would."
            yield Finding("overlap", message)

    @cached_property
    def _shown(self) -> present.StabilityTables:
        judged = [r.choices.contenders for r in self._repeats if r.choices.contenders]
        return present.StabilityTables(
            self._plan.whole.target,
            self._plan.whole.folds,
            self.measure,
            self._criterion,
            self.winner,
            tally.share(sum(self.winner in contenders for contenders in judged), len(judged))[0],
            self.table,
            self.errors,
            self.rates,
            self.coefficients,
            self.optimism,
            self.learning,
            self.more_data,
            self._dependence,
            self._plan.whole.problem.frequencies,
        )

    def summary(self) -> Summary:
        return present.summarise(self._shown, self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "repeats": len(self._repeats),
            "train": self._plan.train,
            "measure": self.measure,
            "winner": self.winner,
            "verdict": self.verdict,
            "more_data": self.more_data,
            "findings": self.findings,
            "models": self.table.reset_index().to_dict("records"),
            "optimism": self.optimism.reset_index().to_dict("records"),
            **{
                key: getattr(self, key).to_dict("records")
                for key in ("rates", "agreement", "learning", "errors")
            },
            "coefficients": {
                name: {
                    "terms": values.columns,
                    "mean": values.mean(),
                    "covariance": values.cov().to_numpy(),
                    "correlation": values.corr().to_numpy(),
                }
                for name, values in self.coefficients.items()
            },
        }

    @property
    def plot(self) -> "StabilityPlots":
        """The figures. Print it for a list."""
        from whichmodel.api.stability.plots import StabilityPlots  # Matplotlib takes a while to load
        from whichmodel.present.stability_curves import Curves

        plan = self._plan
        kept = {name: [r.curves[name] for r in self._repeats if name in r.curves] for name in plan.whole.fits}
        fitted = {name: np.array(curves) for name, curves in kept.items() if curves}
        return StabilityPlots(self._shown, Curves(fitted, plan.curve_rows, plan.predictor))

    def panels(self) -> Iterable[Panel]:
        return self.plot.panels()

    def provenance(self) -> dict[str, str]:
        plan, whole = self._plan, self._plan.whole.problem
        has_table = whole.table is not None and len(whole.table.columns)
        return {
            "Data": fingerprint(whole.table if has_table else pd.DataFrame({"y": plan.whole.target.values})),
            **weights_used(whole.frequencies),
            "Repeats": f"{len(self._repeats):,}, each on {plan.train:,} rows",
            "Outer folds": plan.whole.folds.description,
            "Seed": str(plan.seed),
            **{f"Model {name}": candidate.describe() for name, candidate in whole.candidates.items()},
        }
