"""The table of a comparison: what the criteria measured, and what was decided from it."""

import numpy as np
import pandas as pd

from whichmodel.decide.decision import Decision
from whichmodel.decide.units import Units
from whichmodel.workflows.scoreboard import Scoreboard

_ORDER = (
    *("n_params", "log_lik", "r2", "aic", "aicc", "bic", "cv_mse", "elpd_cv", "elpd_loo", "se", "p_loo"),
    *("max_k", "elpd_waic", "p_waic", "elpd_diff", "mse_diff", "dse", "p_worse", "weight"),
    *("log_evidence", "log_evidence_se", "log_bayes_factor", "probability", "jacobian"),
)

_Columns = dict[str, dict[str, float]]


def tabulate(board: Scoreboard) -> pd.DataFrame:
    """A candidate that failed has an empty row."""
    measured = dict.fromkeys(key for found in board.evaluation.assessments.values() for key in found.values)
    columns = {key: board.column(key) for key in measured}
    if board.by_prediction:
        columns |= _against_the_best(board, board.by_prediction)
    if board.goal == "identify":
        columns["log_bayes_factor"] = {name: gap.total for name, gap in board.decision.behind.items()}
        columns["probability"] = board.decision.probabilities
    keys = [*(key for key in _ORDER if key in columns), *(key for key in columns if key not in _ORDER)]
    names = list(board.evaluation.candidates)
    cells = np.array([[columns[key].get(name, np.nan) for key in keys] for name in names], float)
    return pd.DataFrame(cells, pd.Index(names, name="name"), keys)


def _against_the_best(board: Scoreboard, decision: Decision) -> _Columns:
    assert board.predictive_basis is not None
    squared, units = board.predictive_basis == "cv_mse", Units.of(board.evaluation.folds)
    rows, gaps = decision.rows if squared else 1, decision.behind
    scores = board.pointwise(board.predictive_basis)
    columns = {
        "se": {name: units.total_with_error(own)[1] / rows for name, own in scores.items()},
        "dse": {name: gap.se / rows for name, gap in gaps.items()},
        "p_worse": {name: 0.0 if name == decision.best else gap.p_worse for name, gap in gaps.items()},
    }
    if squared:
        return columns | {"mse_diff": {name: 0 - gap.total / rows for name, gap in gaps.items()}}
    return columns | {
        "elpd_diff": {name: gap.total for name, gap in gaps.items()},
        "weight": decision.average.weights if decision.average else {},
    }
