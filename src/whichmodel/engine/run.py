"""The one loop that scores models. `compare`, `study` and `stability` all go through it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Fit
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.progress import track
from whichmodel.core.quantities import AIC, Quantity
from whichmodel.core.record import ModelRecord, Record
from whichmodel.criteria.routes import assess
from whichmodel.criteria.setting import Setting
from whichmodel.engine.binding import Bound, blaming, require_some
from whichmodel.engine.workers import SERIAL, Workers
from whichmodel.models.fit import RegressionFit

_Task = tuple[Fit, Ints | None, Setting]


def run(bound: Bound, wanted: Collection[Quantity], workers: Workers = SERIAL) -> Record:
    """`bound` loses any fit that fails, and takes the worker's copy of one that was scored elsewhere."""
    problem, fits, failures = bound.problem, bound.fits, list[Finding]()
    by_likelihood = any(not (fit.refits or fit.draws or fit.given_scores) for fit in fits.values())
    basis = problem.question.basis or (AIC if by_likelihood else None)
    setting = Setting(wanted, bound.folds, problem.seed, basis)
    shared_folds = setting if workers == SERIAL else replace(setting, map=workers.map)
    tasks = {
        name: (fit, bound.orders.get(name), shared_folds if _is_costly(fit) else setting)
        for name, fit in fits.items()
    }
    # Draws from other libraries stay in this process.
    sent = {
        name: task
        for name, task in tasks.items()
        if workers != SERIAL and fits[name].refits and not _is_costly(fits[name])
    }
    done = dict(
        zip(sent, workers.map(_attempt, list(sent.values()), "Scoring model") if sent else (), strict=True)
    )
    models = {}
    for name in track(tasks, "Scoring model"):
        with blaming(name, failures, problem.candidates):
            fits[name], models[name] = done.get(name) or _score(tasks[name])
    require_some(models, failures)
    for failure in failures:
        del fits[str(failure.model)]
    findings = [replace(found, model=name) for name, model in models.items() for found in model.findings]
    return Record(
        problem.question,
        bound.target,
        bound.folds,
        list(problem.candidates),
        models,
        failures + bound.findings + findings,
    )


def _is_costly(fit: Fit) -> bool:
    return fit.refits is not None and fit.refits.costly


def _attempt(task: _Task) -> tuple[Fit, ModelRecord] | None:
    try:
        return _score(task)
    except (InputError, np.linalg.LinAlgError):  # It is tried again at home, and blamed there.
        return None


def _score(task: _Task) -> tuple[Fit, ModelRecord]:
    fit, order, setting = task
    if order is not None:
        folds = setting.folds
        units = None if folds.units is None else folds.units[np.argsort(order)]
        setting = replace(
            setting, folds=replace(folds, splits=in_own_order(folds.splits, order), units=units)
        )
    model = ModelRecord(**vars(assess(fit, setting)), kind=fit.kind, predicts_new_rows=bool(fit.new_rows))
    model.size = fit.maximum_likelihood.size() if fit.maximum_likelihood else np.nan
    model.findings[:0] = fit.findings
    if fit.groups:  # An effect for each row makes no groups.
        model.factors = tuple(
            name for name, codes in fit.groups.factors.items() if codes.max() + 1 < len(codes)
        )
    if isinstance(fit, RegressionFit):
        model.formula, model.stated_prior = fit.formula.text, bool(fit.state.stated)
    if order is not None:
        model.scores = {key: scores.reordered(order) for key, scores in model.scores.items()}
        model.predictions = None if model.predictions is None else model.predictions[order]
        model.chances = None if model.chances is None else model.chances[order]
    fit.release()
    return fit, model


def in_own_order(splits: Sequence[Split], order: Ints | None) -> Sequence[Split]:
    """The same splits, by the positions of a fit whose rows come in another order."""
    if order is None:
        return splits
    return [
        replace(split, test=order[split.test], unused=None if split.unused is None else order[split.unused])
        for split in splits
    ]
