"""Held-out squared error and log score, on the folds that all candidates share."""

from collections.abc import Callable, Sequence

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit, Refits
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.core.quantities import LOG_SCORE, SQUARED_ERROR, Quantity
from whichmodel.core.record import Assessment, Scores
from whichmodel.core.wording import named_rows
from whichmodel.criteria import convergence, groups, stand_in
from whichmodel.criteria.setting import Setting


def assess(fit: Fit, setting: Setting) -> Assessment:
    if fit.refits is not None:
        return _by_refitting(fit, fit.refits, setting)
    assert fit.draws is not None
    if setting.folds.predicts == "group":
        found = groups.assess(fit, fit.draws, setting.folds)
    elif setting.folds.predicts == "row" and setting.basis in (LOG_SCORE, SQUARED_ERROR):
        found = stand_in.assess(fit, fit.draws, setting)
    else:
        return Assessment()
    whole = convergence.judge(fit.draws.trace(), found.scores)
    whole.add(found)
    return whole


class _TestRows:
    """The test rows of all the splits, end to end."""

    def __init__(self, fit: Fit, splits: Sequence[Split]) -> None:
        self.target, self.positions = fit.target, np.concatenate([split.test for split in splits])
        self._times = np.bincount(self.positions, minlength=len(fit.target))

    def averaged(self, values: Floats) -> Floats:
        """By row, over the times that each was tested."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.positions, values, len(self._times)) / self._times

    def require(self, sound: Bools, problem: str, quantity: Quantity) -> None:
        if not sound.all():
            rows: Ints = np.unique(self.positions[~sound])
            raise Undefined(
                f"{problem} in {named_rows(self.target.rows[rows])}, so there is no {quantity.key}.",
                "not_finite",
            )


def _by_refitting(fit: Fit, refits: Refits, setting: Setting) -> Assessment:
    """Each fold is fitted once for both scores. One of them may be undefined and leave the other standing."""
    routes = {q: _ROUTES[q] for q in _ROUTES if q in setting.wanted and (refits.has_density or q.squared)}
    result = Assessment({quantity.key: np.nan for quantity in routes})
    parts: dict[Quantity, list[Floats]] = {quantity: [] for quantity in routes}
    for predictive in refits.predict(setting.folds.splits) if routes else ():
        for quantity in list(parts):
            try:
                parts[quantity].append(routes[quantity][0](predictive))
            except Undefined as reason:
                result.findings.append(Finding(reason.code, str(reason)))
                del parts[quantity]
    rows = _TestRows(fit, setting.folds.splits)
    for quantity, values in parts.items():
        try:
            result.add(routes[quantity][1](rows, np.concatenate(values)))
        except Undefined as reason:
            result.findings.append(Finding(reason.code, str(reason)))
    return result


def _squared_error(rows: _TestRows, means: Floats) -> Assessment:
    assert rows.target.values is not None
    with np.errstate(over="ignore"):
        errors = (rows.target.values[rows.positions] - means) ** 2
    rows.require(np.isfinite(errors), "The held-out prediction is not finite", SQUARED_ERROR)
    scores = Scores(rows.averaged(errors))
    return Assessment(
        {SQUARED_ERROR.key: scores.mean}, {SQUARED_ERROR.key: scores}, predictions=rows.averaged(means)
    )


def _log_score(rows: _TestRows, densities: Floats) -> Assessment:
    rows.require(densities < np.inf, "The held-out density is not a number", LOG_SCORE)
    scores = Scores(rows.averaged(densities))
    result = Assessment({LOG_SCORE.key: scores.total}, {LOG_SCORE.key: scores})
    if scores.total == -np.inf:
        impossible = rows.target.rows[np.isneginf(scores.values)]
        message = (
            f"It gives probability 0 to what happened in {named_rows(impossible)}, so its log score is −∞."
        )
        remedy = f"Use a model whose probabilities are never 0, or rank on basis {SQUARED_ERROR.ranks.name}."
        result.findings.append(
            Finding("zero_probability", message, "warning", rows=tuple(impossible), remedy=remedy)
        )
    return result


# What each quantity takes from a prediction, and how that is scored.
_ROUTES: dict[Quantity, tuple[Callable[[Predictive], Floats], Callable[[_TestRows, Floats], Assessment]]] = {
    SQUARED_ERROR: (lambda predictive: predictive.mean(), _squared_error),
    LOG_SCORE: (lambda predictive: predictive.log_density(), _log_score),
}
