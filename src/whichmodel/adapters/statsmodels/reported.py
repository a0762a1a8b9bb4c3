"""The estimates of a statsmodels result that our engine does not refit."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.statsmodels.kinds import is_a
from whichmodel.core.estimates import EstimateTable, joined

_INTERCEPTS = {"Intercept": "intercept", "const": "intercept"}


def reported_estimates(result: Any) -> EstimateTable | None:
    """None unless it has one list of parameters, each with an error."""
    own = slice(_meaningful(result))
    try:
        with warnings.catch_warnings(action="ignore"):
            estimate, se, p = (
                np.asarray(each, float)[own] for each in (result.params, result.bse, result.pvalues)
            )
            low, high = np.asarray(result.conf_int(), float)[own].T
            covariance = np.asarray(result.cov_params(), float)[own, own]
        given = result.params.index if isinstance(result.params, pd.Series) else result.model.data.param_names
        names = [_INTERCEPTS.get(name, str(name)) for name in list(given)[own]]
        # A variance is never 0, and a constrained coefficient was not estimated, so they have no p.
        columns = {
            "estimate": estimate,
            "se": se,
            "low": low,
            "high": high,
            "p": np.where([name.startswith("sigma2") for name in names] | (se == 0), np.nan, p),
        }
        table = joined([(names, columns)], "statsmodels", {})
        matrix = pd.DataFrame(covariance, table.index, table.index)
    except Exception:  # Each class of result lacks something else, and the ranking needs none of it.
        return None
    kind = getattr(result, "cov_type", "nonrobust")
    errors = "" if kind == "nonrobust" else f" and cov_type {kind}"
    return EstimateTable(table, matrix, f"As statsmodels reports them, with 95% intervals{errors}.")


def _meaningful(result: Any) -> int | None:
    """Others would mislead: MixedLM's variances are shares, and OrderedModel's cuts are logs of steps."""
    if is_a(result.model, "OrderedModel"):
        return result.model.k_vars
    return len(result.fe_params) if is_a(result.model, "MixedLM") else None
