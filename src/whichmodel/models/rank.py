"""Columns that add nothing to those before them."""

import numpy as np

from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training

# Where a kept column's new part is under this share of it, a dropped one was probably lost to rounding.
_STRAINED = 1e-5


def rank_findings(training: Training, stated: Stated) -> list[Finding]:
    kept, upper = training.estimable
    if len(kept) == len(training.columns):
        return []
    dropped = np.setdiff1d(training.columns, kept)
    if len(kept) == training.count:
        if all(column in stated.coefficients for column in dropped):
            return []
        message = "There are more columns than rows, so under the default priors the last ones are left out."
        return [
            Finding("too_wide", message, "warning", remedy="State a prior for coef, such as normal(0, 1).")
        ]
    names = listed(training.design.names[column - 1] for column in dropped)
    upper = upper[:-1, :-1]
    if (upper.diagonal() < _STRAINED * np.linalg.norm(upper, axis=0)).any():
        message = (
            f"At float64 precision {names} cannot be told from the earlier columns, so the model was fitted "
            "without. Powers of large values cause this; poly(x, degree) avoids it."
        )
        return [Finding("lost_precision", message, "warning", remedy="Use poly or center.")]
    message = f"Redundant, since the earlier columns determine it: {names}. Parameters are counted by rank."
    return [Finding("redundant", message)]
