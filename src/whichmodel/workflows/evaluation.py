"""Fit every candidate to the same rows and assess it on the same folds. Every workflow starts here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.refitted import on_shared_rows
from whichmodel.core.alignment import align, align_all
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Candidate, Fit, Posterior, Predicting, Roundable, can
from whichmodel.core.folds import Folds, Split
from whichmodel.core.scores import Assessment
from whichmodel.core.target import Target
from whichmodel.core.wording import listed, named_rows
from whichmodel.criteria import assess
from whichmodel.criteria.holdout import Holdout
from whichmodel.criteria.setting import Setting
from whichmodel.present.progress import track
from whichmodel.regression.model import Model
from whichmodel.regression.prior import check_all_used
from whichmodel.workflows.parallel import SERIAL, Workers


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`fits` and `assessments` lack the candidates that failed. Scores are in the order of `target`.

    `orders` gives, for a fit whose rows come in another order, its position of each row of the target.
    """

    candidates: Mapping[str, Candidate]
    table: pd.DataFrame | None
    target: Target
    holdout: Holdout
    folds: Folds
    fits: dict[str, Any]
    orders: dict[str, Ints]
    assessments: dict[str, Assessment]
    findings: list[Finding]


def evaluate(
    candidates: Mapping[str, Candidate],
    table: pd.DataFrame | None,
    holdout: Holdout,
    criteria: Sequence[str],
    seed: int,
    workers: Workers = SERIAL,
) -> Evaluation:
    """`table` holds only rows that every candidate can use: see `rows.common_rows`."""
    failures: list[Finding] = []
    candidates, dropped = on_shared_rows(candidates) if table is None else (candidates, [])
    fits: dict[str, Fit] = {}
    targets: dict[str, Target] = {}
    for name, candidate in candidates.items():
        with _blaming(name, failures, several=len(candidates) > 1):
            fits[name] = candidate.bind(table, seed)
            targets[name] = fits[name].target
    _require_some(fits, failures)
    _check_priors(candidates, fits)
    target, orders, findings = _common_target(fits, targets, table, holdout.group)
    findings += dropped + _common_measure(fits, target)
    folds = holdout.folds(target, table, seed)

    assessments = {}
    ahead = {} if workers == SERIAL else _in_workers(workers, fits, orders, criteria, folds, seed)
    for name, fit in track(fits.items(), "Scoring models"):
        with _blaming(name, failures, several=len(candidates) > 1):
            assessments[name] = ahead.get(name) or _assess_in_order(
                fit, criteria, folds, seed, orders.get(name)
            )
            findings += [
                replace(finding, model=name) for finding in (*fit.findings, *assessments[name].findings)
            ]
    _require_some(assessments, failures)
    fits = {name: fits[name] for name in assessments}
    return Evaluation(
        candidates, table, target, holdout, folds, fits, orders, assessments, failures + findings
    )


def on_other_folds(
    evaluation: Evaluation, holdout: Holdout, criteria: Sequence[str], seed: int, workers: Workers
) -> Evaluation:
    """The same fits, with only these criteria's scores. Sizes and doubts about chains carry over."""
    folds, fits, orders = (
        holdout.folds(evaluation.target, evaluation.table, seed),
        evaluation.fits,
        evaluation.orders,
    )
    ahead = {} if workers == SERIAL else _in_workers(workers, dict(fits), orders, criteria, folds, seed)
    assessments = {}
    for name, fit in track(fits.items(), "Scoring on other folds"):
        with suppress(FitError, np.linalg.LinAlgError):
            found = ahead.get(name) or _assess_in_order(fit, criteria, folds, seed, orders.get(name))
            before = evaluation.assessments[name]
            found.values |= {key: before.values[key] for key in ("n_params", "p_loo") if key in before.values}
            found.doubts |= before.doubts
            assessments[name] = found
    return replace(evaluation, holdout=holdout, folds=folds, assessments=assessments)


@contextmanager
def _blaming(name: str, failures: list[Finding], several: bool) -> Iterator[None]:
    """A failed fit becomes a finding. Any other bad input stops the comparison, and names its candidate."""
    try:
        yield
    except (FitError, np.linalg.LinAlgError) as error:
        failures.append(Finding("failed", f"It could not be fitted: {error}", "warning", name))
    except InputError as error:
        # A formula or a file may be in the message already. A short name would be found there by chance.
        named = name in str(error) and ("~" in name or "." in name)
        raise InputError(f"{name}: {error}" if several and not named else str(error)) from error.__cause__


def _require_some(survivors: Mapping[str, object], failures: Sequence[Finding]) -> None:
    if not survivors:
        raise InputError(f"No candidate is left. {failures[0].model}: {failures[0].message}")


def _check_priors(candidates: Mapping[str, Candidate], fits: Mapping[str, Any]) -> None:
    models = {name: model for name, model in candidates.items() if isinstance(model, Model) and model.priors}
    if models.keys() <= fits.keys():
        check_all_used(
            [(m.distributions, fits[n].stated, fits[n].training.design) for n, m in models.items()]
        )


def _common_target(
    fits: Mapping[str, Fit],
    targets: Mapping[str, Target],
    table: pd.DataFrame | None,
    group: pd.Series | None,
) -> tuple[Target, dict[str, Ints], list[Finding]]:
    """The best described fit gives the response. The order is the table's, the groups' or the first fit's."""
    on_table = [name for name, t in targets.items() if table is not None and t.rows.is_(table.index)]
    first = min(
        on_table or targets, key=lambda name: (targets[name].values is None, not targets[name].labelled)
    )
    reference = targets[first]
    if table is not None and not on_table:
        _refuse_transposed(fits[first], first, len(table))
    for name, target in targets.items():
        _refuse_transposed(fits[name], name, len(reference))
        _refuse_transposed(fits[first], first, len(target))
    guide: Any = group if table is None else table
    by_guide = table is not None or (guide is not None and not guide.index.equals(pd.RangeIndex(len(guide))))
    if by_guide and not on_table:
        names = "the groups' Series" if table is None else "the table", first
        order = align(Target(guide.index), reference, names, from_table=True)
        reference = replace(_in_order(reference, order), rows=guide.index, labelled=True)
    elif not by_guide:
        lead = next(iter(targets))
        reference = _in_order(reference, align(targets[lead], reference, (lead, first), from_table=False))
    orders = align_all(reference, first, targets, from_table=by_guide)
    _require_same_trials({name: _in_order(target, orders.get(name)) for name, target in targets.items()})
    unverified = [name for name, target in targets.items() if target.values is None and len(targets) > 1]
    message = (
        f"There is no observed response in {listed(unverified)}, so it is taken on trust that all the models "
        "are of the same rows, in the same order and on the same scale."
    )
    return reference, orders, [Finding("unverified_rows", message)] if unverified else []


def _require_same_trials(targets: Mapping[str, Target]) -> None:
    known = [(name, target) for name, target in targets.items() if target.trials is not None]
    for name, target in known[1:]:
        first, reference = known[0]
        assert reference.trials is not None and target.trials is not None
        if len(row := np.flatnonzero(reference.trials != target.trials)[:1]):
            raise InputError(
                f"{first} and {name} model different responses: in {named_rows(reference.rows[row])}, "
                f"{reference.response} is out of {reference.trials[row[0]]:,.0f} trials for the first and "
                f"{target.trials[row[0]]:,.0f} for the second. Give both the same cbind(successes, failures)."
            )


def _in_order(target: Target, order: Ints | None) -> Target:
    if order is None:
        return target
    values, trials = (None if each is None else each[order] for each in (target.values, target.trials))
    return replace(target, rows=target.rows[order], values=values, trials=trials)


def _refuse_transposed(fit: Any, name: str, rows: int) -> None:
    if len(fit.target) == rows or not can(fit, Posterior):
        return
    source = fit.log_likelihood()
    if rows in (source.draws, source.chains, source.draws // source.chains):
        raise InputError(
            f"{name} looks transposed: it has {source.draws:,} draws of {len(fit.target):,} rows, where "
            f"{rows:,} rows were expected. A log-likelihood is draws × rows, or chains × draws × rows."
        )


def _common_measure(fits: dict[str, Any], target: Target) -> list[Finding]:
    """Where probabilities meet densities, turn the densities into probabilities."""
    masses = [name for name, fit in fits.items() if fit.target.discrete]
    densities = [name for name, fit in fits.items() if fit.target.discrete is False] if masses else []
    if stuck := [name for name in densities if not can(fits[name], Roundable)]:
        raise InputError(
            f"{listed(masses)} gives each value a probability, but {listed(stuck)} gives a density, and the "
            "two cannot be compared. Give the second with its PyMC or Bambi model, or as a formula, so that "
            "its density can be integrated over y ± ½."
        )
    findings = _unknown_measure(fits, target)
    fits.update({name: fits[name].rounded() for name in densities})
    message = (
        "The density was integrated over y ± ½, to compare it with models that give each count a probability."
    )
    return findings + [Finding("density_to_mass", message, model=name) for name in densities]


def _unknown_measure(fits: Mapping[str, Fit], target: Target) -> list[Finding]:
    unknown = [name for name, fit in fits.items() if fit.target.discrete is None and can(fit, Posterior)]
    kinds = {fit.target.discrete for fit in fits.values()} - {None}
    if not (unknown and kinds) or target.values is None or (target.values % 1).any():
        return []
    message = (
        f"The response is whole numbers, so it is taken on trust that {listed(unknown)} gives them "
        f"{'probabilities' if True in kinds else 'a density'}, as the other models do."
    )
    return [Finding("unverified_measure", message)]


def _in_workers(
    workers: Workers,
    fits: dict[str, Fit],
    orders: Mapping[str, Ints],
    criteria: Sequence[str],
    folds: Folds,
    seed: int,
) -> dict[str, Assessment]:
    """Each fit is replaced by its copy that did the work. Draws from other libraries stay in this process."""

    def assessed(task: tuple[Fit, Ints | None]) -> tuple[Fit, Assessment] | None:
        try:
            return task[0], _assess_in_order(task[0], criteria, folds, seed, task[1])
        except (InputError, np.linalg.LinAlgError):  # It is tried again at home, and blamed there.
            return None

    tasks = {name: (fit, orders.get(name)) for name, fit in fits.items() if can(fit, Predicting)}
    assessments = {}
    for name, done in zip(tasks, workers.map(assessed, list(tasks.values()), "Scoring models"), strict=True):
        if done:
            fits[name], assessments[name] = done
    return assessments


def _assess_in_order(
    fit: Fit, criteria: Sequence[str], folds: Folds, seed: int, order: Ints | None
) -> Assessment:
    if order is None:
        return assess(fit, criteria, Setting(folds, seed))
    splits = in_own_order(folds.splits, order)
    units = None if folds.units is None else folds.units[np.argsort(order)]
    assessment = assess(fit, criteria, Setting(replace(folds, splits=splits, units=units), seed))
    assessment.scores = {basis: scores.reordered(order) for basis, scores in assessment.scores.items()}
    return assessment


def in_own_order(splits: Sequence[Split], order: Ints | None) -> Sequence[Split]:
    """The same splits, by the positions of a fit whose rows come in another order."""
    if order is None:
        return splits
    return [
        replace(split, test=order[split.test], unused=None if split.unused is None else order[split.unused])
        for split in splits
    ]
