"""One model's estimates, with errors that allow for how its rows were held out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.adapters.fit import PosteriorFit
from whichmodel.adapters.sampling import MOST_TRACED
from whichmodel.adapters.stored import LOG_DENSITY
from whichmodel.core.estimates import EstimateTable, from_draws, joined
from whichmodel.core.facets import Fit
from whichmodel.engine.binding import Bound
from whichmodel.engine.case import Case
from whichmodel.engine.inference.captions import POSTERIOR, caption
from whichmodel.engine.inference.dependence import ROW_ORDER, clusters_for, ignored, named_units
from whichmodel.models.estimates.table import Estimated
from whichmodel.models.fit import RegressionFit
from whichmodel.numerics.standard_errors.base import ModelErrors

# What a trace may hold beside parameters, to judge the chains by.
_TOTALS = (LOG_DENSITY, "the log-likelihood")


def has_estimates(fit: Fit) -> bool:
    if isinstance(fit, RegressionFit):
        return fit.maximum_likelihood.n_params > 0
    return fit.reported is not None or (isinstance(fit, PosteriorFit) and fit.stored.trace is not None)


def estimates_of(bound: Bound, case: Case, name: str) -> EstimateTable:
    fit, units = bound.fits[name], named_units(bound)
    clusters, warning = clusters_for(bound, fit, bound.order(name)), ""
    if isinstance(fit, RegressionFit):
        own = Estimated(fit, clusters)
        found = EstimateTable(own.table, own.covariance, caption(own, clusters, units))
    else:
        found = fit.reported or _of_posterior(fit)
        if clusters:
            warning = f" They allow for {units} only as far as the model itself does."
    if reason := ignored(bound, case, name):
        doubt = ", unless they were merely sorted" if reason == ROW_ORDER else ""
        warning = f" The errors may be too small: {reason}{doubt}."
    return replace(found, caption=found.caption + warning)


def _of_posterior(fit: Fit) -> EstimateTable:
    assert fit.draws is not None
    traced = fit.draws.trace().parameters
    names = [name for name in traced if name not in _TOTALS]
    draws = np.array([traced[name].ravel() for name in names]) if names else np.empty((0, 2))
    with np.errstate(all="ignore"):
        table = joined([(names, from_draws(draws))], "posterior", {})
        covariance = pd.DataFrame(ModelErrors.of_draws(draws.T).matrix, table.index, table.index)
    thinned = " A long variable has only some of its elements here." * (len(names) >= MOST_TRACED)
    return EstimateTable(table, covariance, f"{POSTERIOR}.{thinned}")
