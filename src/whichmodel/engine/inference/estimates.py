"""One model's estimates, with errors that allow for how its rows were held out."""

import numpy as np
import pandas as pd

from whichmodel.core.estimates import COLUMNS, EstimateTable
from whichmodel.core.facets import Fit
from whichmodel.engine.binding import Bound
from whichmodel.engine.case import Case
from whichmodel.models.estimates import estimates_with_errors
from whichmodel.models.fit import RegressionFit


def has_estimates(fit: Fit) -> bool:
    return isinstance(fit, RegressionFit)


def estimates_of(bound: Bound, case: Case, name: str) -> EstimateTable:
    fit = bound.fits[name]
    assert isinstance(fit, RegressionFit)
    table = pd.DataFrame(estimates_with_errors(fit), ["estimate", "se"]).T.rename_axis("parameter")
    table = table.assign(low=table.estimate - 1.96 * table.se, high=table.estimate + 1.96 * table.se)
    covariance = pd.DataFrame(np.diag(table.se**2), table.index, table.index)
    return EstimateTable(table.reindex(columns=COLUMNS), covariance, "Maximum likelihood.")
