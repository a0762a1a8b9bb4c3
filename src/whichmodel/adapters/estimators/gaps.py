"""Whether an estimator takes missing values. The tags of a pipeline do not say, so it is tried."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators.features import rows_with_gaps
from whichmodel.adapters.estimators.learner import Learner
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import FitError
from whichmodel.tables.matrices import rows_of

_TRIAL_ROWS = 100


def takes_gaps(learner: Learner) -> bool:
    """One that fails without them too is no reason for the others to lose rows."""
    x, every = learner.features.whole, np.arange(len(learner.outcome.target))
    gappy, missing = rows_with_gaps(x), np.asarray(pd.isna(x))
    spread = every[:: 1 + len(every) // _TRIAL_ROWS]
    of_each_class = np.unique(learner.outcome.codes, return_index=True)[1]
    few = np.unique(np.concatenate([spread, of_each_class, missing.argmax(0), missing.argmin(0)]))
    for rows in (few, every):
        if _works(learner, rows):
            return True
        if _works(learner, np.setdiff1d(rows, gappy)):
            return False
    return True


def _works(learner: Learner, rows: Ints) -> bool:
    trial = replace(learner, units=np.arange(len(learner.outcome.target)), _settled=[])
    x = rows_of(learner.features.whole, rows)
    try:
        with warnings.catch_warnings(action="ignore"):
            trained = trial.train(x, rows)
            return bool(
                np.isfinite(trained.points(x) if trained.labels is None else trained.chances(x)).all()
            )
    except FitError:
        return False
