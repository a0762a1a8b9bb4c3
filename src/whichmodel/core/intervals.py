"""The table of predictions for new rows, from one fit or from an average."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.predictive import Mixture

DRAWS = 4000
_BLOCK_ROWS = 1000


def averaged(weights: Mapping[NewRows, float], table: pd.DataFrame) -> Mixture:
    return Mixture([model.predict(table) for model in weights], list(weights.values()))


def intervals(weights: Mapping[NewRows, float], table: pd.DataFrame, level: float, seed: int) -> pd.DataFrame:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    rng, tails = np.random.default_rng(seed), [(1 - level) / 2, (1 + level) / 2]
    columns = ["mean", "median", "low", "high", "mean_low", "mean_high"]
    values = np.empty((len(table), len(columns)))
    for start in range(0, len(table), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        means, responses = averaged(weights, table.iloc[rows]).draws(DRAWS, rng)
        # Quantiles that are draws themselves, so that counts stay whole.
        spread = np.quantile(responses, [0.5, *tails], axis=0, method="inverted_cdf")
        values[rows] = np.vstack([means.mean(0), spread, np.quantile(means, tails, axis=0)]).T
    return pd.DataFrame(values, table.index, columns)
