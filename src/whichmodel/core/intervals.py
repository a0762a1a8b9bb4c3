"""The table of predictions for new rows, from one fit or from an average."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Lacking
from whichmodel.core.facets import NewRows
from whichmodel.core.predictive import Mixture
from whichmodel.core.target import Classes

DRAWS = 4000
LEAST_WEIGHT = 0.5 / DRAWS  # A model with less would get none of the draws.
_BLOCK_ROWS = 1000


def averaged(weights: Mapping[NewRows, float], table: pd.DataFrame) -> Mixture:
    return Mixture([model.predict(table) for model in weights], list(weights.values()))


def common_classes(weights: Mapping[NewRows, float]) -> Classes | None:
    return next(iter(weights)).classes if all(model.classes for model in weights) else None


def tails(level: float) -> list[float]:
    """The shares that lie below the two ends of a central interval."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    return [(1 - level) / 2, (1 + level) / 2]


def intervals(weights: Mapping[NewRows, float], table: pd.DataFrame, level: float, seed: int) -> pd.DataFrame:
    ends = tails(level)
    if classes := common_classes(weights):
        return _by_class(weights, table, classes)
    rng = np.random.default_rng(seed)
    values = np.empty((len(table), 6))
    for start in range(0, len(table), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        values[rows] = _summaries(averaged(weights, table.iloc[rows]), ends, rng).T
    if not all(model.knows_its_error for model in weights):
        values[:, -2:] = np.nan
    return pd.DataFrame(values, table.index, ["mean", "median", "low", "high", "mean_low", "mean_high"])


def _summaries(mixture: Mixture, ends: list[float], rng: np.random.Generator) -> Floats:
    if len(mixture.parts) == 1:
        with suppress(Lacking):
            spread, mean = mixture.parts[0].quantiles([0.5, *ends]), mixture.parts[0].mean()
            return np.vstack([mean, spread, mean, mean])
    means, responses = mixture.draws(DRAWS, rng)
    # Quantiles that are draws themselves, so that counts stay whole.
    spread = np.quantile(responses, [0.5, *ends], axis=0, method="inverted_cdf")
    return np.vstack([means.mean(0), spread, np.quantile(means, ends, axis=0)])


def _by_class(weights: Mapping[NewRows, float], table: pd.DataFrame, classes: Classes) -> pd.DataFrame:
    chances = np.zeros((len(table), len(classes.labels)))
    for model, weight in weights.items():
        assert model.classes is not None
        order = model.classes.positions(classes.values)
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            chances[rows] += (
                weight / sum(weights.values()) * model.predict(table.iloc[rows]).chances()[:, order]
            )
    found = pd.DataFrame(chances, table.index, [f"p[{label}]" for label in classes.labels])
    found.insert(0, "class", pd.Index(classes.labels)[chances.argmax(1)])
    return found
