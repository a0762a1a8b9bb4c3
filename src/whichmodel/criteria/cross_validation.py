"""Held-out errors and the log score, on the folds that all candidates share."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Lacking, Undefined
from whichmodel.core.facets import Fit, Refits
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.core.quantities import LOG_SCORE
from whichmodel.core.record import Assessment
from whichmodel.criteria import convergence, groups, stand_in
from whichmodel.criteria.scoring_rules import RULES, HeldOutRows
from whichmodel.criteria.setting import Setting

# What each method of a prediction gave, or why it could not.
_Answers = dict[str, Floats | Undefined]


def assess(fit: Fit, setting: Setting) -> Assessment:
    if fit.refits is not None:
        return _by_refitting(fit, fit.refits, setting)
    if fit.given_scores is not None:
        rows = HeldOutRows(fit.target, setting.folds.splits)
        return RULES[LOG_SCORE].score(rows, fit.given_scores.of(rows.tested)[rows.positions])
    assert fit.draws is not None
    if setting.folds.predicts == "group":
        found = groups.assess(fit, fit.draws, setting.folds)
    elif setting.folds.predicts == "row" and setting.basis in RULES:
        found = stand_in.assess(fit, fit.draws, setting)
    else:
        return Assessment()
    whole = convergence.judge(fit.draws.trace(), found.scores)
    whole.add(found)
    return whole


def _by_refitting(fit: Fit, refits: Refits, setting: Setting) -> Assessment:
    """Each fold is fitted once for all the scores. One may be undefined and leave the rest standing."""
    rules = {quantity: rule for quantity, rule in RULES.items() if quantity in setting.wanted}
    methods, splits = {rule.method: None for rule in rules.values()}, setting.folds.splits
    if not methods:
        return Assessment()
    if refits.costly:
        answers = list(setting.map(partial(_answers_for, refits, methods), splits, "fold"))
    else:
        answers = [_answers(refits.predict(splits), methods)]
    result, rows = Assessment(), HeldOutRows(fit.target, splits)
    for quantity, rule in rules.items():
        try:
            result.add(rule.score(rows, _joined([each[rule.method] for each in answers])))
        except Lacking:
            continue
        except Undefined as reason:
            result.add(Assessment({quantity.key: np.nan}, findings=[Finding(reason.code, str(reason))]))
    return result


def _answers_for(refits: Refits, methods: Collection[str], split: Split) -> _Answers:
    return _answers(refits.predict([split]), methods)


def _answers(predictives: Iterable[Predictive], methods: Collection[str]) -> _Answers:
    parts, refusals = {method: list[Floats]() for method in methods}, dict[str, Undefined]()
    for predictive in predictives:
        for method in list(parts):
            try:
                parts[method].append(getattr(predictive, method)())
            except Undefined as reason:
                refusals[method] = reason.with_traceback(None)  # That would keep the fold's fit alive.
                del parts[method]
    return {**{method: np.concatenate(values) for method, values in parts.items()}, **refusals}


def _joined(parts: Sequence[Floats | Undefined]) -> Floats:
    for part in parts:
        if isinstance(part, Undefined):
            raise part
    return np.concatenate([part for part in parts if not isinstance(part, Undefined)])
