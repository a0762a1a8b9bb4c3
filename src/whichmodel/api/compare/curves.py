"""What the fitted models predict along one predictor, and the data to hold that against."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.engine.binding import Bound
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model

_POINTS = 100


def with_curves(bound: Bound) -> tuple[dict[str, RegressionFit], pd.DataFrame]:
    """The fits that have curves, and the table with any predictors that another library's fit brought.

    A fit that gives a column's name to other values has no place on the same axes.
    """
    table = pd.DataFrame(index=bound.target.rows) if bound.problem.table is None else bound.problem.table
    fits = {name: fit for name, fit in bound.fits.items() if isinstance(fit, RegressionFit)}
    for name in [name for name in fits if not isinstance(bound.problem.candidates[name], Model)]:
        own = fits[name].table[predictors([fits[name]])].iloc[bound.order(name)]
        if all(np.array_equal(own[column], table[column]) for column in own if column in table):
            table = table.assign(**{column: own[column].array for column in own if column not in table})
        else:
            del fits[name]
    return fits, table


def predictors(fits: Iterable[RegressionFit]) -> list[str]:
    return list(dict.fromkeys(column for fit in fits for column in fit.formula.predictors(fit.table)))


def is_amount(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column) and column.nunique() > 2


def grid(table: pd.DataFrame, x: str, fits: Sequence[RegressionFit]) -> pd.DataFrame:
    """New rows across the range of x, with the other predictors at their median or commonest value."""
    columns = dict.fromkeys([x, *predictors(fits)])
    typical = pd.DataFrame({name: _typical(table[name]) for name in columns})
    rows = typical.iloc[np.zeros(_POINTS, int)].reset_index(drop=True)
    rows[x] = np.linspace(table[x].min(), table[x].max(), _POINTS)
    try:
        for fit in fits:
            fit.training.design.apply(rows)
    except InputError:  # A term such as C(x) exists only at the values that were seen.
        seen = np.unique(table[x])
        seen = seen[np.linspace(0, len(seen) - 1, min(len(seen), _POINTS)).astype(int)]
        return rows.iloc[: len(seen)].assign(**{x: seen})
    return rows


def _typical(column: pd.Series) -> pd.Series:
    value = column.quantile(0.5, interpolation="lower") if is_amount(column) else column.mode().iloc[0]
    return column[column == value].iloc[:1].reset_index(drop=True)


def steadied(prediction: pd.DataFrame) -> pd.DataFrame:
    """Quantiles of simulated responses jitter from point to point, which a short moving mean hides."""
    if len(prediction) < _POINTS:
        return prediction
    quantiles = prediction[["median", "low", "high"]]
    return prediction.assign(**quantiles.rolling(5, center=True).mean().fillna(quantiles))


def observed(fit: RegressionFit) -> Floats:
    """The response, or the share of successes, which is what a new row with one trial predicts."""
    observations = fit.training.all_rows.observations
    with np.errstate(invalid="ignore"):
        return observations.values / observations.trials[0] if observations.trials else observations.values


def binned_means(x: Floats, y: Floats, bins: int) -> tuple[Floats, Floats]:
    """The means of x and y in bins of about as many rows each. Equal values of x share a bin."""
    edges = np.unique(np.quantile(x, np.arange(1, bins) / bins, method="lower"))
    codes = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
    return np.bincount(codes, x) / np.bincount(codes), np.bincount(codes, y) / np.bincount(codes)
