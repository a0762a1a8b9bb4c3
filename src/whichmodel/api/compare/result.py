"""The result of `compare`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from whichmodel.api.compare import details
from whichmodel.api.compare.analysis import Analysis
from whichmodel.api.compare.model_check import ModelCheck
from whichmodel.api.result import Result
from whichmodel.checks.statistics import Statistics
from whichmodel.core.arrays import Names
from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.findings import Finding
from whichmodel.core.intervals import (
    DRAWS,
    LEAST_WEIGHT,
    amounts_and_classes,
    averaged,
    common_classes,
    intervals,
    survival_times,
)
from whichmodel.core.verdict import Verdict
from whichmodel.core.wording import listed
from whichmodel.decide.weighting import DEFAULT, weights_by
from whichmodel.engine.inference.nested import nested_tests
from whichmodel.present.comparison import summarise, verdict_text
from whichmodel.present.estimates import estimates_table, tests_tables
from whichmodel.present.report import Panel
from whichmodel.present.summary import Summary, Table

if TYPE_CHECKING:
    from whichmodel.api.compare.plots import ComparisonPlots
    from whichmodel.api.score_result import Scorecard

Weights: TypeAlias = str | Mapping[str, float] | pd.Series


class Comparison(Result):
    """`table` has a row for each model, `verdict` the answer, and `findings` what else you should know.

    `fits` holds each fitted model by name, `basis` says what was ranked, and `n` counts the rows used.
    """

    _searched = False

    def __init__(
        self,
        analysis: Analysis,
        findings: Sequence[Finding],
        inputs: Sequence[Path],
        read: Callable[[Any], pd.DataFrame],
    ) -> None:
        self._read = read
        self._analysis, self._board, self._record = analysis, analysis.board, analysis.record
        self._seed, self.findings, self.inputs = analysis.bound.problem.seed, findings, inputs
        self.fits: dict[str, Any] = analysis.bound.fits
        self.goal = self._board.goal
        self.basis = self._board.basis.ranks.name
        self.n = len(self._record.target)
        self.table = analysis.case.table
        decision = analysis.decision
        self.verdict = Verdict(decision.recommended, decision.best, decision.contenders, self._verdict_text())

    def _verdict_text(self) -> str:
        return verdict_text(self._analysis.case)

    @property
    def plot(self) -> "ComparisonPlots":
        """The figures, such as `plot.comparison()`, `plot.curves()` and `plot.pit_ecdf()`."""
        from whichmodel.api.compare.plots import ComparisonPlots  # Matplotlib takes a while to load

        return ComparisonPlots(self._analysis)

    def check(self, model: str | None = None, statistics: Statistics | None = None) -> ModelCheck:
        """Could this model, by default the recommended one, have made the data?

        `statistics` are names ("mean", "sd", "iqr", "min", "max", "zeros") or functions from an array of
        responses to a number: one, a list, or a dict by the name to show.

        >>> import numpy as np, whichmodel as wm
        >>> y = np.random.default_rng(0).standard_t(2, 300)
        >>> result = wm.compare("y ~ 1", {"y": y}, family=["normal", "student"])
        >>> result.check().passed, result.check("normal").passed
        (True, False)
        """
        name = self._analysis.to_check(model)
        return ModelCheck(name, self._analysis.check(name, statistics), self._record, self)

    def score(self, models: Names = None, *, metric: str | None = None) -> "Scorecard":
        """The metrics of `whichmodel.score` on the held-out predictions: of these models, or the best 200.

        >>> import numpy as np, whichmodel as wm
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 100))
        >>> scores = wm.compare(["y ~ 1", "y ~ x"], {"x": x, "y": 2 * x + noise}, cv=0.2).score()
        >>> scores.n, scores.verdict.recommended
        (20, 'y ~ x')
        """
        from whichmodel.api.compare.held_out import score_held_out
        from whichmodel.metrics.gather import MOST_MODELS

        able = self._record.chances or self._record.predictions
        if not able and self._record.target.censoring is not None:
            raise InputError(
                "These metrics need every row's true value, and a censored row has only a bound. "
                "Go by the log scores in result.table."
            )
        names = self._analysis.chosen(models, MOST_MODELS, able, "held-out predictions")
        scorecard = score_held_out(self._analysis, [name for name in able if name in names], metric)
        scorecard.inputs = self.inputs
        return scorecard

    @property
    def pointwise(self) -> pd.DataFrame:
        """Rows × models of the held-out score that was compared: log score, error or share of AIC."""
        return self._analysis.pointwise

    @cached_property
    def pareto_k(self) -> pd.DataFrame:
        """Rows × models of Pareto k before any repair. Models that needed no draws make them now."""
        analysis = self._analysis
        return pd.DataFrame(
            {name: analysis.pareto_k(name)[0] for name in analysis.with_draws}, self._record.target.rows
        )

    @property
    def sensitivity(self) -> pd.DataFrame:
        """Models × widths of the log evidence, with priors that many times as wide (goal identify)."""
        return self._analysis.sensitivity

    def estimates(self, model: str | None = None) -> pd.DataFrame:
        """A row for each parameter of this model, by default the recommended one."""
        analysis = self._analysis
        return analysis.estimates(analysis.one(model, analysis.with_estimates, "estimates")).table.copy()

    def tests(self) -> pd.DataFrame:
        """A row for each pair of models of which one is nested in the other."""
        analysis = self._analysis
        return nested_tests(analysis.bound, analysis.case, list(analysis.bound.fits), self._searched)

    def _shown_estimates(self) -> list[Table]:
        if (name := self.verdict.recommended) not in self._analysis.with_estimates:
            return []
        return [estimates_table(self._analysis.estimates(name), name, self._searched)]

    def weights(self, method: str = DEFAULT) -> pd.Series:
        """The `weight` column; "stacking", "pseudo-bma", "pseudo-bma+", "akaike" or "probability"."""
        found = weights_by(method, self._board, np.random.default_rng(self._seed))
        return pd.Series(found, name=method, dtype=float).reindex(self.table.index)

    def predict(
        self, data: Any, weights: Weights = DEFAULT, level: float = 0.95, *, times: ArrayLike | None = None
    ) -> pd.DataFrame:
        """The averaged prediction of new rows, on the response's original scale.

        `weights` is a method of `weights`, or your own by name. The columns are the `mean` with its interval
        (`mean_low`, `mean_high`), and the `median` and interval (`low`, `high`) of a new response. For
        three or more classes they are the likeliest `class`, and each one's probability. Survival times add
        `survival[t]`, the chance of outlasting each of the `times`, which default to a few round ones.
        """
        targets = [fit.target for fit in self.fits.values()]
        at = survival_times(next((each for each in targets if each.survival), targets[0]), times)
        classes = next((each.classes for each in targets if each.classes and each.classes.numeric), None)
        if classes and not self._record.target.classes and not (classes.values % 1).any():
            return amounts_and_classes(self._mixture(weights), self._read(data), level, self._seed, classes)
        return intervals(self._mixture(weights), self._read(data), level, self._seed, at)

    def predict_draws(self, data: Any, weights: Weights = DEFAULT) -> NDArray[Any]:
        """Draws × rows of new responses from the mixture, shuffled so that any subset is a sample of it."""
        rng = np.random.default_rng(self._seed)
        mixture = self._mixture(weights)
        drawn = rng.permutation(averaged(mixture, self._read(data)).draws(DRAWS, rng)[1])
        if (classes := common_classes(mixture)) is None:
            return drawn
        return np.array(classes.labels)[classes.positions(drawn.ravel())].reshape(drawn.shape)

    def _mixture(self, weights: Weights) -> dict[NewRows, float]:
        given = (
            self.weights(weights).dropna() if isinstance(weights, str) else pd.Series(weights, dtype=float)
        )
        if isinstance(weights, str) and given.empty:
            raise InputError(
                "There is no default average here: see the verdict and the findings. "
                'To predict all the same, give your own weights, or weights="stacking".'
            )
        if unknown := [name for name in given.index if name not in self.fits]:
            raise InputError(
                f"There is no fitted model {unknown[0]!r}. Give weights by name: {listed(self.fits)}."
            )
        if not (np.isfinite(given).all() and (given >= 0).all() and given.sum() > 0):
            raise InputError("Weights must be numbers of 0 or more, and not all 0.")
        given = given[given / given.sum() >= LEAST_WEIGHT]
        if unable := [name for name in given.index if self.fits[name].new_rows is None]:
            raise InputError(
                f"{listed(unable)} cannot predict new rows here. Use its own library, or other weights."
            )
        return {self.fits[name].new_rows: weight for name, weight in given.items()}

    def summary(self) -> Summary:
        shown = summarise(self._analysis.case, self._record, self.findings, self.sensitivity)
        return shown.with_estimates(self._shown_estimates())

    def to_dict(self) -> dict[str, Any]:
        folds, widths, case = self._record.folds, self.sensitivity, self._analysis.case
        content = {
            "n": self.n,
            "goal": self.goal,
            "basis": self.basis,
            "predicts": folds.predicts,
            "held_out": folds.description,
            "factors": list(case.factors),
            "for_new_group": case.for_new_group and case.for_new_group.recommended,
            "n_scored": self._board.by_prediction and self._board.by_prediction.rows,
            "kinds": {name: model.kind for name, model in self._record.models.items()},
            "verdict": self.verdict,
            "findings": self.findings,
            "models": [
                {
                    key: int(v) if key in ("n_params", "divergences") and v % 1 == 0 else v
                    for key, v in model.items()
                }
                for model in self.table.reset_index().to_dict("records")
            ],
        }
        if not widths.empty:
            content["sensitivity"] = [
                {"width": w, "log_evidence": widths[w].to_dict()} for w in widths.columns
            ]
        return content

    def panels(self) -> list[Panel]:
        from whichmodel.api.compare.panels import panels

        return list(panels(self._analysis, self.plot))

    def details(self) -> list[Table]:
        return [*tests_tables(self.tests()), *details.details(self._analysis)]

    def provenance(self) -> dict[str, str]:
        return details.provenance(self._analysis)
