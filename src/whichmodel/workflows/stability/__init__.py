"""Would the winner win again?"""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.fits import Predicting, can
from whichmodel.present.verdict.cautions import dependence_finding
from whichmodel.tables.read import as_table
from whichmodel.workflows.candidates import gather
from whichmodel.workflows.choosing import Chooser, check_count, refuse_fixed
from whichmodel.workflows.compare import check_seed
from whichmodel.workflows.evaluation import Evaluation, evaluate
from whichmodel.workflows.independence import find_dependence
from whichmodel.workflows.parallel import Workers
from whichmodel.workflows.result import files_among
from whichmodel.workflows.rows import common_rows, with_every_column
from whichmodel.workflows.stability.refits import Plan
from whichmodel.workflows.stability.result import Stability
from whichmodel.workflows.stability.subsets import OwnRows, divisible

MOST_REPEATS = 10_000
MOST_FOLDS = 100
FEWEST_ROWS = 10
FEWEST_UNITS = 4
_FEWEST_TRAINED = 5


def stability(
    models: Any,
    data: Any = None,
    *,
    repeats: int = 100,
    train: float = 0.5,
    criteria: str | Sequence[str] | None = None,
    family: str | Sequence[str] | None = None,
    priors: Mapping[str, str] | None = None,
    cv: int | None = None,
    group: Any = None,
    time: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Stability:
    """Repeat the fits and the choice on parts of the data, to see how much of the result is luck.

    Each of the `repeats` fits every model to `train` random rows (a number, or a share under 1), tests it on
    the rest, and lets each of the `criteria` choose from those rows alone. The choice is also repeated inside
    `cv` outer folds, which give the winner's optimism and the learning curves. A `group` stays whole, and
    with a `time` only the past trains. `criteria`, `jobs` and `scheduler` are as in `study`.

    >>> import numpy as np, whichmodel as wm
    >>> table = wm.Polynomial([1, 0, 2])(100, np.random.default_rng(0))
    >>> result = wm.stability("y ~ poly(x, 1..3)", table, repeats=20, criteria="bic")
    >>> result.winner, bool(result.table.loc[result.winner, "wins_bic"] > 0.7)
    ('y ~ poly(x, 2)', True)
    >>> result.coefficients[result.winner].shape
    (20, 3)
    """
    check_seed(seed)
    check_count("repeats", repeats, 2, MOST_REPEATS)
    if cv is not None:
        check_count("The number of folds", cv, 2, MOST_FOLDS)
    workers, given = Workers(jobs, scheduler), None if data is None else as_table(data)
    candidates = gather(models, family, priors, given)
    chooser = Chooser(candidates, criteria)
    table, holdout, findings = common_rows(candidates, given, cv=cv, group=group, time=time)
    bound = evaluate(candidates, table, holdout, [], seed)
    _require_refits(bound)
    bound = evaluate(divisible(bound), table, holdout, [], seed)
    plan = Plan(bound, chooser, _only_predictor(bound), _training_rows(train, len(bound.target)), cv, seed)
    whole = chooser.evaluate(candidates, table, holdout, seed)
    winners = chooser.choose(whole)
    chooser.require_common(winners)
    results = list(workers.map(plan.repeat, range(repeats), "Repeating on subsamples"))
    outer = list(workers.map(plan.outer_fold, range(len(bound.folds.splits)), "Choosing inside folds"))
    dependent = []
    if group is None and time is None:
        leaders = [winners.picks[name] for name in ("verdict", *winners.picks) if name in winners.picks]
        dependent = find_dependence(whole, leaders, with_every_column(candidates, given, table), {}, seed)
    findings += [*whole.findings, *map(dependence_finding, dependent)]
    return Stability(plan, winners, results, outer, dependent, findings, files_among(data))


def _require_refits(bound: Evaluation) -> None:
    refuse_fixed([name for name, fit in bound.fits.items() if not can(fit, Predicting)])
    if (rows := len(bound.target)) < FEWEST_ROWS:
        raise InputError(f"Stability takes at least {FEWEST_ROWS} rows, and there are {rows}.")
    if (units := bound.folds.units) is not None and units.max() + 1 < FEWEST_UNITS:
        noun = "times" if bound.folds.predicts == "future" else "groups"
        raise InputError(
            f"Choosing from a part of the {noun} takes at least {FEWEST_UNITS}, "
            f"and there are {units.max() + 1}."
        )


def _training_rows(train: Any, rows: int) -> int:
    if isinstance(train, Real) and not isinstance(train, Integral) and 0 < float(train) < 1:
        train = min(round(float(train) * rows), rows - 1)
    if not (isinstance(train, Real) and float(train).is_integer() and _FEWEST_TRAINED <= float(train) < rows):
        raise InputError(
            f"Cannot train on {train!r} rows. Give {_FEWEST_TRAINED} to {rows - 1:,}, or a share under 1."
        )
    return int(float(train))


def _only_predictor(bound: Evaluation) -> pd.Series | None:
    tables = [bound.table, *(model.data for model in bound.candidates.values() if isinstance(model, OwnRows))]
    columns = {name: table[name] for table in tables if table is not None for name in table.columns}
    others = [column for name, column in columns.items() if name != bound.target.response]
    return others[0] if len(others) == 1 and others[0].dtype.kind in "fiu" else None
