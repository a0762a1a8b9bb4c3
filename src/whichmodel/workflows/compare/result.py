"""The result of `compare`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from whichmodel.checks.statistics import Statistics
from whichmodel.core import prediction
from whichmodel.core.arrays import Floats, Names
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.fits import PredictsNewRows, can
from whichmodel.core.verdict import Verdict
from whichmodel.core.wording import listed
from whichmodel.present.comparison import summarise, verdict_text
from whichmodel.present.report import Panel
from whichmodel.present.summary import Summary, Table
from whichmodel.tables.read import as_table
from whichmodel.workflows.compare import details
from whichmodel.workflows.compare.analysis import Analysis
from whichmodel.workflows.compare.checking import ModelCheck
from whichmodel.workflows.compare.weights import DEFAULT, weights_by
from whichmodel.workflows.result import Result

if TYPE_CHECKING:
    from whichmodel.workflows.compare.plots import ComparisonPlots
    from whichmodel.workflows.score_result import Scorecard

Weights: TypeAlias = str | Mapping[str, float] | pd.Series


class Comparison(Result):
    """`table` has a row for each model, `verdict` the answer, and `findings` what else you should know.

    `fits` holds each fitted model by name, `basis` says what was ranked, and `n` counts the rows used.
    """

    def __init__(self, analysis: Analysis, findings: Sequence[Finding], inputs: Sequence[Path]) -> None:
        self._analysis, self._board, self._evaluation = analysis, analysis.board, analysis.evaluation
        self._seed, self.findings, self.inputs = analysis.seed, findings, inputs
        self.fits, self.n = self._evaluation.fits, len(self._evaluation.target)
        self.goal, self.basis, self.table = self._board.goal, self._board.basis, analysis.case.table
        decision = analysis.decision
        self.verdict = Verdict(
            decision.recommended, decision.best, decision.contenders, verdict_text(analysis.case)
        )

    @property
    def plot(self) -> "ComparisonPlots":
        """The figures, such as `plot.comparison()`, `plot.curves()` and `plot.pit_ecdf()`."""
        from whichmodel.workflows.compare.plots import ComparisonPlots  # Matplotlib takes a while to load

        return ComparisonPlots(self, self._analysis)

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
        return ModelCheck(name, self._analysis.check(name, statistics), self._evaluation, self)

    def score(self, models: Names = None, *, metric: str | None = None) -> "Scorecard":
        """The metrics of `whichmodel.score` on the held-out predictions: of these models, or the best 200.

        >>> import numpy as np, whichmodel as wm
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 100))
        >>> scores = wm.compare(["y ~ 1", "y ~ x"], {"x": x, "y": 2 * x + noise}, cv=0.2).score()
        >>> scores.n, scores.verdict.recommended
        (20, 'y ~ x')
        """
        from whichmodel.metrics.gather import MOST_MODELS
        from whichmodel.workflows.compare.held_out import held_out_predictions, score_held_out

        able = held_out_predictions(self._evaluation)
        names = self._analysis.chosen(models, MOST_MODELS, able, "held-out predictions")
        scorecard = score_held_out(self._analysis, [name for name in able if name in names], metric)
        scorecard.inputs = self.inputs
        return scorecard

    @cached_property
    def pointwise(self) -> pd.DataFrame:
        """Rows × models of the held-out score that was compared: log score, or squared error on `cv_mse`."""
        return pd.DataFrame(
            self._board.pointwise(self._analysis.predictive_basis), self._evaluation.target.rows
        )

    @cached_property
    def pareto_k(self) -> pd.DataFrame:
        """Rows × models of Pareto k before any repair, for the models that have a posterior."""
        scores = {
            name: a.scores["loo"] for name, a in self._evaluation.assessments.items() if "loo" in a.scores
        }
        return pd.DataFrame(
            {n: s.diagnostics["pareto_k"] for n, s in scores.items()}, self._evaluation.target.rows
        )

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """Models × widths of the log evidence, with priors that many times as wide (goal identify)."""
        by_width = {name: a.evidence_by_width for name, a in self._evaluation.assessments.items()}
        frame = pd.DataFrame.from_dict({name: row for name, row in by_width.items() if row}, orient="index")
        return frame.sort_index(axis=1).rename_axis(index="name", columns="width")

    def weights(self, method: str = DEFAULT) -> pd.Series:
        """The `weight` column; "stacking", "pseudo-bma", "pseudo-bma+", "akaike" or "probability"."""
        found = weights_by(method, self._board, np.random.default_rng(self._seed))
        return pd.Series(found, name=method, dtype=float).reindex(self.table.index)

    def predict(self, data: Any, weights: Weights = DEFAULT, level: float = 0.95) -> pd.DataFrame:
        """The averaged prediction of new rows, on the response's original scale.

        `weights` is a method of `weights`, or your own by name. The columns are the `mean` with its interval
        (`mean_low`, `mean_high`), and the `median` and interval (`low`, `high`) of a new response.
        """
        return prediction.predict(self._mixture(weights), as_table(data), level, self._seed)

    def predict_draws(self, data: Any, weights: Weights = DEFAULT) -> Floats:
        """Draws × rows of new responses from the mixture, shuffled so that any subset is a sample of it."""
        rng = np.random.default_rng(self._seed)
        return rng.permutation(prediction.mixture_draws(self._mixture(weights), as_table(data), rng)[1])

    def _mixture(self, weights: Weights) -> prediction.Mixture:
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
        given = given[given / given.sum() >= 0.5 / prediction.DRAWS]
        if unable := [name for name in given.index if not can(self.fits[name], PredictsNewRows)]:
            raise InputError(
                f"{listed(unable)} cannot draw predictions for new rows here. Give your own weights."
            )
        return [(self.fits[name], weight) for name, weight in given.items()]

    def summary(self) -> Summary:
        kinds = {name: fit.kind for name, fit in self.fits.items()}
        return summarise(self._analysis.case, self._evaluation.target, kinds, self.findings, self.sensitivity)

    def to_dict(self) -> dict[str, Any]:
        folds, widths = self._evaluation.folds, self.sensitivity
        content = {
            "n": self.n,
            "goal": self.goal,
            "basis": self.basis,
            "predicts": folds.predicts,
            "held_out": folds.description,
            "n_scored": self._board.by_prediction and self._board.by_prediction.rows,
            "kinds": {name: fit.kind for name, fit in self.fits.items()},
            "verdict": self.verdict,
            "findings": self.findings,
            "models": [
                {
                    key: int(v) if key in ("n_params", "divergences") and v == v else v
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
        from whichmodel.workflows.compare.panels import panels

        return list(panels(self._analysis, self.plot))

    def details(self) -> list[Table]:
        return list(details.details(self._analysis))

    def provenance(self) -> dict[str, str]:
        return details.provenance(self._analysis)
