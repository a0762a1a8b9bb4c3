"""How often each criterion finds a known truth."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.posterior import Posterior
from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion
from whichmodel.tables.read import as_table
from whichmodel.workflows.candidates import gather
from whichmodel.workflows.choosing import Chooser, as_formula, check_count, refuse_fixed
from whichmodel.workflows.compare import check_seed
from whichmodel.workflows.parallel import Workers
from whichmodel.workflows.result import files_among
from whichmodel.workflows.rows import common_rows
from whichmodel.workflows.study.replicates import Plan, Trial
from whichmodel.workflows.study.result import Study
from whichmodel.workflows.study.truths import FittedTruth, Polynomial, as_simulator

MOST_REPLICATES = 100_000
MOST_SIZES = 20
SIZE_RANGE = (5, 1_000_000)
_HOPELESS = 100  # When this many samples fail from the start, so will the rest.


def study(
    models: Any,
    simulate: Any,
    *,
    sizes: int | Sequence[int] | None = None,
    replicates: int = 200,
    criteria: str | Sequence[str] | None = None,
    truth: str | None = None,
    data: Any = None,
    family: str | Sequence[str] | None = None,
    priors: Mapping[str, str] | None = None,
    cv: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Draw many samples from a known truth, and count which of `models` each criterion chooses.

    `simulate(n, rng)` gives a table of n rows. It may also be a `Polynomial`, a fitted formula, or a formula
    to fit to `data`. `sizes` are the values of n: 100, or the size of the fitted table. `truth` names the
    true candidate, where that cannot be worked out.

    `criteria` are among "cv" (with `cv` folds), "aic", "bic", "loo", "waic", "evidence" and "verdict". The
    work runs in `jobs` processes, or on a Dask `scheduler` or active client, with the same results.

    >>> import whichmodel as wm
    >>> parabola = wm.Polynomial([1, 0, 2])
    >>> result = wm.study("y ~ poly(x, 1..4)", parabola, sizes=200, replicates=50, criteria=["aic", "bic"])
    >>> result.truth
    'y ~ poly(x, 2)'
    >>> found = result.rates.set_index(["model", "criterion"])["rate"][result.truth]
    >>> bool(found["bic"] > found["aic"] > 0.5)
    True
    """
    check_seed(seed)
    check_count("replicates", replicates, 2, MOST_REPLICATES)
    workers = Workers(jobs, scheduler)
    table = None if data is None else as_table(data)
    candidates = {name: as_formula(model) for name, model in gather(models, family, priors, table).items()}
    refuse_fixed([name for name, model in candidates.items() if isinstance(model, Posterior)])
    chooser = Chooser(candidates, criteria)
    if truth is not None and truth not in candidates:
        raise InputError(f"The truth {truth!r} is not a candidate. {suggestion(str(truth), candidates)}")
    checked = None if sizes is None else _sizes(sizes)
    simulator = as_simulator(simulate, table, candidates, seed)
    checked = checked or [simulator.rows if isinstance(simulator, FittedTruth) else 100]
    if cv is not None:
        check_count("The number of folds", cv, 2, checked[0])
    plan = Plan(candidates, simulator, chooser, checked, int(replicates), cv, seed)
    trials = list(_trials(plan, workers))
    return Study(plan, trials, truth or _true_candidate(plan, trials), workers, files_among(data))


def _sizes(given: Any) -> list[int]:
    sizes = list(islice(given, MOST_SIZES + 1)) if pd.api.types.is_list_like(given) else [given]
    if not 1 <= len(sizes) <= MOST_SIZES:
        raise InputError(f"Give 1 to {MOST_SIZES} sample sizes.")
    for size in sizes:
        check_count("A sample size", size, *SIZE_RANGE)
    return sorted(set(map(int, sizes)))


def _trials(plan: Plan, workers: Workers) -> Iterator[Trial]:
    reasons: list[str] | None = []
    with closing(workers.map(plan.trial, range(len(plan)), "Simulating")) as trials:
        for trial in trials:
            plan.chooser.require_common(trial.choices)
            reasons = (
                [*reasons, trial.choices.failure] if reasons is not None and trial.choices.failure else None
            )
            if reasons and len(reasons) == min(len(plan), _HOPELESS):
                raise InputError(f"Every sample failed. The first: {reasons[0]}")
            yield trial


def _true_candidate(plan: Plan, trials: Sequence[Trial]) -> str | None:
    """The candidate that is the simulated model, however it is spelled: the two fit a sample alike."""
    if not isinstance(plan.simulate, Polynomial | FittedTruth):
        return None
    if (model := plan.simulate.model(plan.candidates)) is None:
        return None
    index = max(i for i, trial in enumerate(trials) if not trial.choices.failure)
    n, rng, seed = plan.start(index)
    rivals = {**plan.candidates, "": model}
    try:
        table, holdout, _ = common_rows(rivals, plan.draw(n, rng))
        assessments = Chooser(rivals, "aic").evaluate(rivals, table, holdout, seed).assessments
    except InputError:  # The truth is too large for this sample, so it is none of the candidates.
        return None
    fits = {name: [a.values.get(key, np.nan) for key in ("aic", "bic")] for name, a in assessments.items()}
    true = fits.pop("", [np.nan, np.nan])
    same = [name for name, fit in fits.items() if all(map(isclose, fit, true))]
    return same[0] if len(same) == 1 else None
