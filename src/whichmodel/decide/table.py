"""The table of a comparison: what the criteria measured, and what was decided from it."""

import numpy as np
import pandas as pd

from whichmodel.core.quantities import BASES, QUANTITIES, SQUARED_ERROR, Quantity
from whichmodel.decide.decision import Decision
from whichmodel.decide.scoreboard import Scoreboard
from whichmodel.decide.units import Units

_Columns = dict[str, dict[str, float]]


def tabulate(board: Scoreboard) -> pd.DataFrame:
    """A candidate that failed has an empty row."""
    record = board.record
    columns = {
        key: record.column(key) for key in {key for model in record.models.values() for key in model.values}
    }
    if not record.target.has_mean:  # It is left empty, and not out, for those who look for it.
        columns.setdefault(SQUARED_ERROR.key, {})
    if board.by_prediction and board.predictive_basis:
        columns |= _against_the_best(board, board.by_prediction, board.predictive_basis)
    if board.goal == "identify":
        columns["log_bayes_factor"] = {name: gap.total for name, gap in board.decision.behind.items()}
        columns["probability"] = board.decision.probabilities
    keys = [key for key in QUANTITIES if key in columns]
    cells = np.array([[columns[key].get(name, np.nan) for key in keys] for name in record.names], float)
    return pd.DataFrame(cells, pd.Index(record.names, name="name"), keys)


def bases_with_gaps(board: Scoreboard) -> list[str]:
    """The one that ranked the predictions, and then the others on which some model has a score.

    Where groups or the future were held out, those that take rows to be independent are left out.
    """
    if (own := board.predictive_basis) is None:
        return []
    by_row = board.record.folds.predicts not in ("group", "future")
    others = [
        name
        for name, basis in BASES.items()
        if basis.ranks.goal == "predict" and (by_row or not basis.ranks.single_rows)
        if board.record.column(basis.key)
    ]
    return list(dict.fromkeys([own.ranks.name, *others]))


def gaps_on(board: Scoreboard) -> pd.DataFrame:
    """Best first: each model's `gap`, its paired error `dse`, its own `se`, and if it is `reliable`."""
    basis, decision, record = board.predictive_basis, board.by_prediction, board.record
    assert basis is not None and decision is not None
    columns = _against_the_best(board, decision, basis)
    names = pd.Index(decision.best_first, name="name")
    found = pd.DataFrame({"gap": columns[basis.ranks.gap], "dse": columns["dse"], "se": columns["se"]}, names)
    return found.astype(float).assign(reliable=[basis.key not in record.models[n].doubts for n in names])


def _against_the_best(board: Scoreboard, decision: Decision, basis: Quantity) -> _Columns:
    rows, gaps, units = decision.rows if basis.is_error else 1, decision.behind, Units.of(board.record.folds)
    columns = {
        "se": {name: units.total_with_error(own)[1] / rows for name, own in board.gains(basis).items()},
        basis.ranks.gap: {
            name: 0 - gap.total / rows if basis.is_error else gap.total for name, gap in gaps.items()
        },
        "dse": {name: gap.se / rows for name, gap in gaps.items()},
        "p_worse": {name: 0.0 if name == decision.best else gap.p_worse for name, gap in gaps.items()},
    }
    return (
        columns
        if basis.is_error
        else columns | {"weight": decision.average.weights if decision.average else {}}
    )
