"""The table of predictions for new rows, from one fit or from an average."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Lacking
from whichmodel.core.facets import NewRows
from whichmodel.core.predictive import Mixture
from whichmodel.core.target import Classes, Target

DRAWS = 4000
LEAST_WEIGHT = 0.5 / DRAWS  # A model with less would get none of the draws.
_BLOCK_ROWS = 1000
_MOST_TIMES = 5


def averaged(weights: Mapping[NewRows, float], table: pd.DataFrame) -> Mixture:
    return Mixture([model.predict(table) for model in weights], list(weights.values()))


def common_classes(weights: Mapping[NewRows, float]) -> Classes | None:
    return next(iter(weights)).classes if all(model.classes for model in weights) else None


def tails(level: float) -> list[float]:
    """The shares that lie below the two ends of a central interval."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    return [(1 - level) / 2, (1 + level) / 2]


def survival_times(target: Target, times: ArrayLike | None) -> list[float]:
    """Those given, or a few round ones that span most of the observed times. None for another response."""
    if not target.survival:
        if times is not None:
            raise InputError("times are for a response such as Surv(time, status). Leave them out.")
        return []
    if times is None:
        last = np.quantile(np.abs(np.asarray(target.values, float)), 0.95) or 1.0
        steps = 10 ** np.floor(np.log10(last / _MOST_TIMES)) * np.array([1, 2, 5, 10])
        step = steps[last // steps <= _MOST_TIMES][0]
        return [float(f"{k * step:.2g}") for k in range(1, int(last // step) + 1)]
    with suppress(ValueError):  # Lists of unequal lengths.
        given = np.atleast_1d(times)
        if given.ndim == 1 and given.dtype.kind in "iuf" and (np.isfinite(given) & (given >= 0)).all():
            return list(dict.fromkeys(given.astype(float).tolist()))
    raise InputError("times must be numbers of 0 or more, in the units of the response, such as [30, 365].")


def intervals(
    weights: Mapping[NewRows, float],
    table: pd.DataFrame,
    level: float,
    seed: int,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    tails(level)
    if classes := common_classes(weights):
        return _by_class(weights, table, classes)
    return amounts(weights, table, level, seed, times)


def amounts(
    weights: Mapping[NewRows, float],
    table: pd.DataFrame,
    level: float,
    seed: int,
    times: Sequence[float] = (),
) -> pd.DataFrame:
    """The response as a number, even if it has classes, and the chance of outlasting each of the `times`."""
    ends, rng = tails(level), np.random.default_rng(seed)
    values = np.empty((len(table), 6 + len(times)))
    for start in range(0, len(table), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        mixture = averaged(weights, table.iloc[start : start + _BLOCK_ROWS])
        block[:, :6] = _summaries(mixture, ends, rng).T
        if times:
            block[:, 6:] = _survival(mixture, np.outer(times, np.ones(len(block))), rng).T
    if not all(model.knows_its_error for model in weights):
        values[:, 4:6] = np.nan
    columns = ["mean", "median", "low", "high", "mean_low", "mean_high"]
    return pd.DataFrame(values, table.index, columns + [f"survival[{time:.12g}]" for time in times])


def _summaries(mixture: Mixture, ends: list[float], rng: np.random.Generator) -> Floats:
    if len(mixture.parts) == 1:
        with suppress(Lacking):
            spread, mean = mixture.parts[0].quantiles([0.5, *ends]), mixture.parts[0].mean()
            return np.vstack([mean, spread, mean, mean])
    means, responses = mixture.draws(DRAWS, rng)
    means = np.where(np.isfinite(means), means, np.nan)  # One infinite draw leaves no mean.
    # Quantiles that are draws themselves, so that counts stay whole.
    spread = np.quantile(responses, [0.5, *ends], axis=0, method="inverted_cdf")
    return np.vstack([(means / len(means)).sum(0), spread, np.quantile(means, ends, axis=0)])


def _survival(mixture: Mixture, times: Floats, rng: np.random.Generator) -> Floats:
    """`times` is times × rows."""
    with suppress(Lacking):
        # A few times at once, since each takes draws × rows.
        return 1 - np.vstack(
            [mixture.cdf(times[k : k + _MOST_TIMES]) for k in range(0, len(times), _MOST_TIMES)]
        )
    responses = mixture.draws(DRAWS, rng)[1]
    return np.array([(responses > time).mean(0) for time in times])


def amounts_and_classes(
    weights: Mapping[NewRows, float], table: pd.DataFrame, level: float, seed: int, classes: Classes
) -> pd.DataFrame:
    """Where some candidates take whole numbers for classes, and others for amounts."""
    return pd.concat([amounts(weights, table, level, seed), _by_class(weights, table, classes)], axis=1)


def _chances(model: NewRows, table: pd.DataFrame, classes: Classes) -> Floats:
    """A model of amounts may leave some probability to other values."""
    predicted = model.predict(table)
    if model.classes:
        return predicted.chances()[:, model.classes.positions(classes.values)]
    alone, values = Mixture([predicted], [1.0]), np.outer(classes.values, np.ones(len(table)))
    above = [_survival(alone, values + half, np.random.default_rng(0)) for half in (-0.5, 0.5)]
    return (above[0] - above[1]).T


def _by_class(weights: Mapping[NewRows, float], table: pd.DataFrame, classes: Classes) -> pd.DataFrame:
    chances = np.zeros((len(table), len(classes.labels)))
    for model, weight in weights.items():
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            chances[rows] += weight / sum(weights.values()) * _chances(model, table.iloc[rows], classes)
    found = pd.DataFrame(chances, table.index, [f"p[{label}]" for label in classes.labels])
    found.insert(0, "class", pd.Index(classes.labels)[chances.argmax(1)])
    return found
