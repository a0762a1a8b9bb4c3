"""What an estimator takes. The tags of a pipeline do not say, so it is tried on a few rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators.features import GivenFeatures, rows_with_gaps
from whichmodel.adapters.estimators.learner import Learner
from whichmodel.adapters.estimators.recoding import might_be_amounts
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import FitError
from whichmodel.tables.matrices import rows_of

_TRIAL_ROWS = 100


def takes_gaps(learner: Learner) -> bool:
    """One that fails without them too is no reason for the others to lose rows."""
    gappy = rows_with_gaps(learner.features.whole)
    for rows in _few_then_all(learner):
        if _trial(learner, rows) is not None:
            return True
        if _trial(learner, np.setdiff1d(rows, gappy)) is not None:
            return False
    return True


def mistakes_categories(learner: Learner) -> bool:
    """Whether it would take categories that are numbers for amounts. If so, it fails once they are words."""
    x = learner.features.whole
    numbered = [name for name, kind in x.dtypes.items() if might_be_amounts(kind)]
    if not numbered:
        return False
    words = x.assign(**{name: x[name].cat.rename_categories("level {}".format) for name in numbered})
    trial, complete = replace(learner, features=GivenFeatures(words)), ~words.isna().any(axis=1).to_numpy()
    codings = (_trial(trial, rows[complete[rows]]) for rows in _few_then_all(learner))
    coding = next(filter(None, codings), None)
    return coding is None or coding.text == "indicators"


def _few_then_all(learner: Learner) -> tuple[Ints, Ints]:
    """The few have each class, and in each column a gap and a value."""
    every, missing = np.arange(len(learner.outcome.target)), np.asarray(pd.isna(learner.features.whole))
    spread = every[:: 1 + len(every) // _TRIAL_ROWS]
    of_each_class = np.unique(learner.outcome.codes, return_index=True)[1]
    return np.unique(np.concatenate([spread, of_each_class, missing.argmax(0), missing.argmin(0)])), every


def _trial(learner: Learner, rows: Ints) -> Any:
    """The coding in which it fits these rows and predicts them, or None."""
    trial = replace(learner, units=np.arange(len(learner.outcome.target)), settled=[])
    x = rows_of(learner.features.whole, rows)
    try:
        with warnings.catch_warnings(action="ignore"):
            trained = trial.train(x, rows)
            predicted = trained.points(x) if trained.labels is None else trained.chances(x)
    except FitError:
        return None
    return trial.settled[0] if np.isfinite(predicted).all() else None
