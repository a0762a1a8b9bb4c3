"""The numbers in a table of predictions: by quadrature where that is accurate, and else from draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Lacking
from whichmodel.core.facets import NewRows
from whichmodel.core.intervals import DRAWS, tails
from whichmodel.core.predictive import Integrated, Mixture, Predictive
from whichmodel.core.target import Classes
from whichmodel.numerics.blocks import map_blocks
from whichmodel.prediction import quantiles

DRAWN_ROWS = 1000
_INTEGRATED_ROWS = 8192
_MOST_TIMES = 5
_HIGHEST_LEVEL = 0.99
_MOST_ROUGH = 0.05  # The share of an average that quadrature may predict only roughly.

Weights = Mapping[NewRows, float]


def averaged(weights: Weights, table: pd.DataFrame) -> Mixture:
    return Mixture([model.predict(table) for model in weights], list(weights.values()))


class Summaries(ABC):
    """Each method gives rows × `columns`."""

    weights: Weights

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @abstractmethod
    def integrated(self, parts: Sequence[Integrated], shares: Floats) -> Floats:
        """A row that has failed has NaN in its second column."""

    @abstractmethod
    def drawn(self, mixture: Mixture, rng: np.random.Generator) -> Floats: ...

    def of(self, mixture: Mixture, table: pd.DataFrame, rng: np.random.Generator) -> Floats:
        """`mixture` is that of the table's rows."""
        values = np.full((len(table), len(self.columns)), np.nan)
        with suppress(Lacking), np.errstate(all="ignore"):
            parts, shares = zip(*mixture.integrated(), strict=True)
            blocks = map_blocks(
                lambda rows: self._where_accurate(parts, np.array(shares), rows), len(table), _INTEGRATED_ROWS
            )
            values = np.vstack(blocks)
        left = np.flatnonzero(np.isnan(values[:, 1]))
        streams = rng.spawn(1 + len(left) // DRAWN_ROWS)

        def draw(some: slice) -> None:
            rows = left[some]
            own = mixture if len(rows) == len(table) else averaged(self.weights, table.iloc[rows])
            values[rows] = self.drawn(own, streams[some.start // DRAWN_ROWS])

        with np.errstate(all="ignore"):
            map_blocks(draw, len(left), DRAWN_ROWS)
        return values

    def _where_accurate(self, every: Sequence[Integrated], shares: Floats, rows: slice) -> Floats:
        parts = [part.take(rows) for part in every]
        is_rough = shares @ [part.is_rough() for part in parts] > _MOST_ROUGH
        values = np.full((len(is_rough), len(self.columns)), np.nan)
        if len(kept := np.flatnonzero(~is_rough)):
            values[kept] = self.integrated(
                [part.take(kept) for part in parts] if is_rough.any() else parts, shares
            )
        return values


@dataclass(frozen=True, eq=False)
class Amounts(Summaries):
    """The response as a number, even if it has classes, and the chance of outlasting each of the `times`."""

    weights: Weights
    level: float
    times: Sequence[float] = ()

    @property
    def columns(self) -> list[str]:
        survival = (f"survival[{time:.12g}]" for time in self.times)
        return ["mean", "median", "low", "high", "mean_low", "mean_high", *survival]

    def integrated(self, parts: Sequence[Integrated], shares: Floats) -> Floats:
        if any(model.classes and (model.classes.values % 1).any() for model in self.weights):
            raise Lacking("Its classes are no whole numbers.")
        if self.level > _HIGHEST_LEVEL:
            raise Lacking("Three moments say too little of such far tails.")
        ends, spreads = tails(self.level), [part.spread for part in parts]
        mean, z = shares @ [part.mean() for part in parts], float(ndtri(ends[1]))
        of_mean = quantiles.of_mean(np.array([part.mean_range(z) for part in parts]), shares, z)
        of_response, every = quantiles.of_response(spreads, shares, [0.5, *ends]), np.arange(len(mean))
        of_response[:, ~np.isfinite(of_response).all(0)] = np.nan
        at = (np.full(len(mean), time) for time in self.times)
        survival = (1 - shares @ [each.cdf(time, every) for each in spreads] for time in at)
        has_mean = np.where(np.isfinite(mean), 1, np.nan)
        return np.column_stack([mean * has_mean, *of_response, *of_mean * has_mean, *survival])

    def drawn(self, mixture: Mixture, rng: np.random.Generator) -> Floats:
        values = _summaries(mixture, tails(self.level), rng)
        if not all(model.knows_its_error for model in self.weights):
            values[4:] = np.nan
        if self.times:
            values = np.vstack(
                [values, _survival(mixture, np.outer(self.times, np.ones(values.shape[1])), rng)]
            )
        return values.T


@dataclass(frozen=True, eq=False)
class Chances(Summaries):
    """Of each of the `classes`. A model of amounts may leave some probability to other values."""

    weights: Weights
    classes: Classes

    @property
    def columns(self) -> list[str]:
        return [f"p[{label}]" for label in self.classes.labels]

    def integrated(self, parts: Sequence[Integrated], shares: Floats) -> Floats:
        return np.tensordot(shares, [part.chances(self.classes) for part in parts], 1)

    def drawn(self, mixture: Mixture, rng: np.random.Generator) -> Floats:
        chances = [self._chances(*pair) for pair in zip(self.weights, mixture.parts, strict=True)]
        return np.average(chances, axis=0, weights=mixture.weights)

    def _chances(self, model: NewRows, predicted: Predictive) -> Floats:
        if model.classes:
            return predicted.chances()[:, model.classes.positions(self.classes.values)]
        alone, values = Mixture([predicted], [1.0]), self.classes.values[:, None]
        above = [_survival(alone, values + half, np.random.default_rng(0)) for half in (-0.5, 0.5)]
        return (above[0] - above[1]).T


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
