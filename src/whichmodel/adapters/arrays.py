"""A bare log-likelihood: draws × rows, or chains × draws × rows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.target import Target
from whichmodel.numerics.sources import as_log_likelihood


def read(array: Any, asked: Sequence[str]) -> Stored:
    source = as_log_likelihood(array)
    observed = Observed(Target(pd.RangeIndex(source.rows), labelled=False, opaque=True), lambda: source)
    # It has no name of its own, so it answers to the one asked of the fits beside it.
    name = asked[0] if len(asked) == 1 else "log_lik"
    return Stored("imported", {name: observed}, chained=source.r_eff is None)
