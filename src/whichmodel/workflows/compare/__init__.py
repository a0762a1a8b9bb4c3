"""The main job: from models and a table to a verdict."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from whichmodel.adapters.posterior import Posterior
from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion
from whichmodel.criteria import CRITERIA
from whichmodel.tables.read import as_table
from whichmodel.workflows.candidates import gather
from whichmodel.workflows.compare.analysis import Analysis
from whichmodel.workflows.compare.checking import Checker
from whichmodel.workflows.compare.group_terms import require_group_terms
from whichmodel.workflows.compare.judging import judge
from whichmodel.workflows.compare.result import Comparison
from whichmodel.workflows.evaluation import evaluate
from whichmodel.workflows.parallel import Workers
from whichmodel.workflows.result import files_among
from whichmodel.workflows.rows import common_rows, with_every_column
from whichmodel.workflows.scoreboard import EVIDENCE_BASES, PREDICTIVE_BASES, Scoreboard

_GOALS = {"predict": PREDICTIVE_BASES, "identify": EVIDENCE_BASES}


def compare(
    models: Any,
    data: Any = None,
    *,
    goal: Literal["predict", "identify"] = "predict",
    family: str | Sequence[str] | None = None,
    priors: Mapping[str, str] | None = None,
    cv: Any = None,
    repeats: int = 1,
    group: Any = None,
    time: Any = None,
    prior_odds: Mapping[str, float] | Sequence[float] | None = None,
    basis: Literal["loo", "cv", "cv_mse", "evidence", "bic"] | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> Comparison:
    """Score every model by every route on the same rows, and say which to use.

    `models` is a dict or list of formulas, `Model`s, `Estimator`s, other libraries' fits or saved files.
    `data` is a pandas, Polars or Arrow table, or a file. Each formula is crossed with each `family` and takes
    the shared `priors`. The family "auto" is all that suit the response.

    The goal `predict` asks which predicts best: a new row, a new `group`, or a later `time`. `cv` is the
    number of folds (10), a share of rows to test on, a column of fold labels or a scikit-learn splitter.
    The goal `identify` asks which made the data, given the `prior_odds`. `basis` overrides what is ranked.
    `jobs` processes share the candidates (-1 for every core), which pays when each takes seconds.

    >>> import numpy as np, whichmodel as wm
    >>> rng = np.random.default_rng(2)
    >>> x = rng.uniform(-3, 3, 100)
    >>> result = wm.compare("y ~ poly(x, 1..5)", {"x": x, "y": x**2 + rng.normal(size=100)})
    >>> result.verdict.recommended
    'y ~ poly(x, 2)'
    >>> "y ~ poly(x, 1)" in result.verdict.contenders
    False
    """
    _check_choices(goal, basis, seed)
    if basis == "loo" and (group is not None or time is not None):
        raise InputError("LOO leaves out single rows, so it cannot test a group or the future. Use basis cv.")
    table, workers = None if data is None else as_table(data), Workers(jobs)
    candidates = gather(models, family, priors, table)
    odds = _odds(prior_odds, list(candidates), goal)
    rows, holdout, findings = common_rows(candidates, table, cv=cv, repeats=repeats, group=group, time=time)
    if goal == "identify" and holdout.group is not None:
        column = group if isinstance(group, str) else "group"
        require_group_terms(evaluate(candidates, rows, holdout, [], seed), holdout.group, column)
    optional = {
        "evidence": goal == "identify",
        "loo_for_cv": basis == "cv",
        "loo_for_cv_mse": basis == "cv_mse",
    }
    criteria = [name for name in CRITERIA if optional.get(name, True)]
    evaluation = evaluate(candidates, rows, holdout, criteria, seed, workers)
    board, checker = Scoreboard(evaluation, goal, odds, basis, averaged=True), Checker(evaluation, seed)
    whole = with_every_column(candidates, table, rows, cv=cv, group=group, time=time)
    case, judged = judge(board, checker, whole, workers)
    saved = [file for model in candidates.values() if isinstance(model, Posterior) for file in model.files]
    analysis = Analysis(board, case, checker, seed)
    return Comparison(analysis, [*findings, *evaluation.findings, *judged], files_among(data, *saved))


def check_seed(seed: int) -> None:
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")


def _check_choices(goal: str, basis: str | None, seed: int) -> None:
    if goal not in _GOALS:
        raise InputError(f"There is no goal {goal!r}. {suggestion(str(goal), _GOALS)}")
    if basis is not None and basis not in _GOALS[goal]:
        raise InputError(f"The goal {goal} has no basis {basis!r}. Choose from {', '.join(_GOALS[goal])}.")
    check_seed(seed)


def _odds(
    given: Mapping[str, float] | Sequence[float] | None, names: list[str], goal: str
) -> dict[str, float]:
    if given is None:
        return {}
    if goal != "identify":
        raise InputError("Prior odds weigh evidence, so they need the goal identify.")
    if not isinstance(given, Mapping):
        if np.ndim(given) != 1 or len(given) != len(names):
            raise InputError(f"Give prior odds for each of the {len(names)} candidates, in their order.")
        given = dict(zip(names, given, strict=True))
    for name, value in given.items():
        if name not in names:
            raise InputError(
                f"There are prior odds for {name!r}, but no such model. {suggestion(str(name), names)}"
            )
        if not (isinstance(value, Real) and 0 < value < np.inf):
            raise InputError(f"The prior odds of {name} must be a number above 0, not {value!r}.")
    return dict(given)
