"""The figures of how scores change with a model's size, and with the folds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.api.compare.analysis import Analysis
from whichmodel.api.compare.sweeps import by_size, find_sweep
from whichmodel.core.errors import InputError
from whichmodel.core.quantities import AIC, BIC, LOG_SCORE, QUANTITIES, SQUARED_ERROR
from whichmodel.present.figures import sweeps


class SweepPlots:
    _analysis: Analysis

    def errors(self, *, ax: Axes | None = None) -> Figure:
        """Mean squared error on the training rows and on held-out rows, along a sweep."""
        steps, table = self._sweep()
        if table[SQUARED_ERROR.key].isna().all():
            raise InputError("These models have no squared error. Use criteria() instead.")
        training = (1 - table["r2"]) * np.var(np.asarray(self._analysis.bound.target.values, float))
        errors = pd.DataFrame({"Training": training, "Held out": table[SQUARED_ERROR.key]})
        return sweeps.errors(steps, errors, self._analysis.decision.recommended, ax)

    def criteria(self, *, ax: Axes | None = None) -> Figure:
        """AIC, BIC and elpd along a sweep, each as the gap to its own best on the scale of deviance."""
        (steps, table), basis = self._sweep(), self._analysis.predictive_basis
        elpd = table[(basis if basis.ranks.scale == "log" else LOG_SCORE).key]
        scores = pd.DataFrame({**{q.ranks.title: table[q.key] for q in (AIC, BIC)}, "−2 elpd": -2 * elpd})
        return sweeps.criteria(steps, scores - scores.min(), self._analysis.decision.recommended, ax)

    def _sweep(self) -> tuple[pd.Series, pd.DataFrame]:
        table, chosen = self._analysis.case.table, self._analysis.decision.leader
        steps = find_sweep(self._analysis.bound, chosen)
        if steps is None and (steps := by_size(self._analysis.bound, table, chosen)) is None:
            raise InputError(
                "This figure needs a sweep, such as y ~ poly(x, 1..6), or models of unlike size."
            )
        return steps, table.reindex(steps.index, columns=list(QUANTITIES))
