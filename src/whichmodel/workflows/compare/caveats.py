"""Findings about the comparison as a whole."""

from collections.abc import Iterator

import numpy as np

from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.decide.prediction import decide
from whichmodel.decide.units import Units
from whichmodel.workflows.scoreboard import Scoreboard

_FEW_UNITS = 10


def caveats(board: Scoreboard) -> Iterator[Finding]:
    decision, basis, folds = board.by_prediction, board.predictive_basis, board.evaluation.folds
    if decision is None or basis is None or len(decision.behind) < 2:
        return
    if basis == "cv_mse" and (points := board.lacking("cv")):
        message = (
            f"{listed(points)} gives point predictions with no density, so every model is ranked by held-out "
            "squared error. That says nothing about how well a model describes the spread."
        )
        yield Finding("squared_error_basis", message)
    if basis != "cv_mse" and decision.recommended is not None:
        if board.goal == "predict":
            yield from _better_mean(board, decision.recommended)
        if decision.average is None:
            message = "The weights could not be shown to be the optimum, so there are none."
            yield Finding("no_weights", message, remedy='Use result.weights("pseudo-bma+").')
    tested = ~np.isnan(board.pointwise(basis)[decision.best])
    units = tested.sum() if folds.units is None else len(np.unique(folds.units[tested]))
    if units < _FEW_UNITS:
        noun = "rows" if folds.units is None else "groups" if folds.predicts == "group" else "times"
        message = f"The errors rest on very few {noun} ({units}), so they are rough, and can rule out little."
        yield Finding("few_units", message, "warning")


def _better_mean(board: Scoreboard, model: str) -> Iterator[Finding]:
    """Only where squared error would rule the recommended model out: small disagreements are the rule."""
    means = board.column("cv_mse")
    if model not in means or (rival := min(means, key=means.__getitem__)) == model:
        return
    errors, units = board.pointwise("cv_mse"), Units.of(board.evaluation.folds)
    pair = decide({name: -errors[name] for name in (model, rival)}, board.traits("cv_mse"), units, "squared")
    if model not in pair.contenders:
        message = (
            f"The mean of {rival} has a clearly smaller held-out error than that of {model}, which is "
            "recommended for its whole predictive distribution."
        )
        yield Finding("scores_disagree", message, remedy="If only the mean matters, use basis cv_mse.")
