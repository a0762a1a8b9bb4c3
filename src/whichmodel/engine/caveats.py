"""Findings about the comparison as a whole."""

from collections.abc import Iterator

import numpy as np

from whichmodel.core.findings import Finding
from whichmodel.core.quantities import LOG_SCORE, SQUARED_ERROR, Quantity
from whichmodel.core.wording import listed
from whichmodel.decide.prediction import decide
from whichmodel.decide.scoreboard import Scoreboard
from whichmodel.decide.units import Units

_FEW_UNITS = 10


def caveats(board: Scoreboard) -> Iterator[Finding]:
    decision, basis, folds = board.by_prediction, board.predictive_basis, board.record.folds
    if decision is None or basis is None or len(decision.behind) < 2:
        return
    if basis.is_error and board.record.question.basis is None:
        yield from _why_by_error(board, basis)
    if not basis.is_error and decision.recommended is not None:
        if board.goal == "predict" and basis.ranks.scale == "log":
            yield from _better_mean(board, decision.recommended)
        if decision.average is None:
            message = "The weights could not be shown to be the optimum, so there are none."
            yield Finding("no_weights", message, remedy='Use result.weights("pseudo-bma+").')
    if (scores := board.record.pointwise(basis).get(decision.best)) is None:
        return
    tested = ~np.isnan(scores)
    units = tested.sum() if folds.units is None else len(np.unique(folds.units[tested]))
    if units < _FEW_UNITS:
        noun = "rows" if folds.units is None else "groups" if folds.predicts == "group" else "times"
        message = f"The errors rest on very few {noun} ({units}), so they are rough, and can rule out little."
        yield Finding("few_units", message, "warning")


def _why_by_error(board: Scoreboard, basis: Quantity) -> Iterator[Finding]:
    target, points = board.record.target, board.record.lacking(LOG_SCORE)
    subject = f"{listed(points, 3)} {'gives' if len(points) == 1 else 'give'}"
    if points and (target.classes or target.binary):
        message = (
            f"{subject} no probabilities, so the ranking is by the Brier score, which counts a label as sure."
        )
        yield Finding("squared_error_basis", message)
    elif points:
        message = (
            f"{subject} no density, so the ranking is by {basis.ranks.title}, which judges only the mean."
        )
        yield Finding("squared_error_basis", message, remedy="To judge the spread too, use basis crps.")


def _better_mean(board: Scoreboard, model: str) -> Iterator[Finding]:
    """Only where squared error would rule the recommended model out: small disagreements are the rule."""
    means = board.record.column(SQUARED_ERROR.key)
    if (
        board.record.lacking(SQUARED_ERROR)
        or model not in means
        or (rival := min(means, key=means.__getitem__)) == model
    ):
        return
    errors, units = board.record.pointwise(SQUARED_ERROR), Units.of(board.record.folds)
    pair = decide(
        {name: -errors[name] for name in (model, rival)}, board.traits(SQUARED_ERROR), units, "squared"
    )
    if model not in pair.contenders:
        message = (
            f"The mean of {rival} has a clearly smaller held-out error than that of {model}, which is "
            "recommended for its whole predictive distribution."
        )
        yield Finding(
            "scores_disagree",
            message,
            remedy=f"If only the mean matters, use basis {SQUARED_ERROR.ranks.name}.",
        )
