"""The table of predictions for new rows, from one fit or from an average."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whichmodel.core.arrays import Ints
from whichmodel.core.findings import Finding
from whichmodel.core.intervals import DRAWS, tails
from whichmodel.core.obstacles import Obstacle, Unpredictable
from whichmodel.core.predictive import Mixture
from whichmodel.core.target import Classes
from whichmodel.numerics.blocks import blas_threads
from whichmodel.prediction.extent import beyond, column_of, jointly
from whichmodel.prediction.remarks import remarks
from whichmodel.prediction.summaries import DRAWN_ROWS, Amounts, Chances, Summaries, Weights, averaged
from whichmodel.tables.conventions import conventions_of

_BLOCK_ROWS = 32_768


@dataclass(frozen=True, eq=False)
class Predicted:
    """`table` has the rows that were given, in their order. One that cannot be predicted has gaps."""

    table: pd.DataFrame
    findings: Sequence[Finding]

    def told(self) -> pd.DataFrame:
        """For the user of a method that returns the table alone."""
        warn_of(self.findings, depth=3)
        self.table.attrs = {"notes": [finding.message for finding in self.findings]}
        return self.table


def amounts(weights: Weights, table: pd.DataFrame, level: float, seed: int) -> pd.DataFrame:
    """The response as a number, even if it has classes."""
    return _predicted(weights, table, [Amounts(weights, level)], seed).table


def predict(
    weights: Weights,
    table: pd.DataFrame,
    level: float,
    seed: int,
    times: Sequence[float] = (),
    also_classes: Classes | None = None,
) -> Predicted:
    """With `also_classes`, some candidates take whole numbers for these classes, and others for amounts."""
    tails(level)
    classes = also_classes or _common_classes(weights)
    kinds: list[Summaries] = [Amounts(weights, level, times)] if also_classes or not classes else []
    if not classes:
        return _predicted(weights, table, kinds, seed)
    found = _predicted(weights, table, [*kinds, by_class := Chances(weights, classes)], seed)
    chances = found.table[by_class.columns].to_numpy()
    likeliest = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(1))
    place = len(found.table.columns) - len(by_class.columns)
    found.table.insert(place, "class", pd.Series(classes.labels).reindex(likeliest).array)
    return found


def predict_draws(weights: Weights, table: pd.DataFrame, seed: int) -> tuple[NDArray[Any], list[Finding]]:
    """Draws × rows of new responses, shuffled so that any subset is a sample of the mixture."""
    rng, reading = np.random.default_rng(seed), _Reading(weights, table)
    drawn = np.full((DRAWS, len(table)), np.nan)
    mixture, rows, _ = reading.of(slice(None))
    if mixture:
        drawn[:, rows] = rng.permutation(mixture.draws(DRAWS, rng)[1])
    if (classes := _common_classes(weights)) is None:
        return drawn, reading.findings()
    labels = (
        np.array(classes.labels) if len(rows) == len(table) else np.array([*classes.labels, None], object)
    )
    return labels[classes.positions(drawn)], reading.findings()


def _predicted(weights: Weights, table: pd.DataFrame, kinds: Sequence[Summaries], seed: int) -> Predicted:
    rng, reading = np.random.default_rng(seed), _Reading(weights, table)
    columns = [column for kind in kinds for column in kind.columns]
    values = np.full((len(table), len(columns)), np.nan)
    are_plain = all(model.as_plain_data() for model in weights)
    size = _BLOCK_ROWS if are_plain else DRAWN_ROWS
    with blas_threads(1) if are_plain else nullcontext():  # The blocks have threads of their own.
        for start in range(0, len(table), size):
            mixture, rows, some = reading.of(slice(start, start + size))
            if mixture:
                values[rows] = np.hstack([kind.of(mixture, some, rng) for kind in kinds])
    return Predicted(pd.DataFrame(values, table.index, columns), reading.findings())


class _Reading:
    """New rows, some at a time, with all that kept any from being read."""

    def __init__(self, weights: Weights, table: pd.DataFrame) -> None:
        self._weights, self._seen = weights, jointly([model.has_seen() for model in weights])
        counts = (column for name in self._seen.counts if (column := column_of(table, name)) is not None)
        # A response that is yet to be observed gives no trials.
        self.table = table.drop(columns=list({column.name for column in counts if column.isna().all()}))
        self._obstacles, self._refusal, self._read = list[Obstacle](), "", 0

    def of(self, block: slice) -> tuple[Mixture | None, Ints, pd.DataFrame]:
        """With those of the rows that it is of, by position and as a table."""
        rows, some = np.arange(*block.indices(len(self.table))), self.table.iloc[block]
        while len(rows):
            try:
                with np.errstate(over="ignore", invalid="ignore"):
                    mixture = averaged(self._weights, some)
            except Unpredictable as error:
                assert error.obstacle is not None
                self._obstacles.append(replace(error.obstacle, rows=rows[error.obstacle.rows]))
                self._refusal = self._refusal or str(error) * (error.obstacle.code != "gap")
                rows = np.delete(rows, error.obstacle.rows)
                some = self.table.iloc[rows]
            else:
                cautions = [
                    *beyond(self._seen, some),
                    *(c for model in self._weights for c in model.cautions(some)),
                ]
                self._obstacles += [replace(each, rows=rows[each.rows]) for each in cautions]
                self._read += len(rows)
                return mixture, rows, some
        return None, rows, some

    def findings(self) -> list[Finding]:
        """A table with no row to predict, and not for its gaps alone, is refused."""
        if self._refusal and not self._read:
            raise Unpredictable(self._refusal)
        return [*conventions_of(self.table).findings, *remarks(self._obstacles, self.table.index)]


def _common_classes(weights: Weights) -> Classes | None:
    return next(iter(weights)).classes if all(model.classes for model in weights) else None


def warn_of(findings: Sequence[Finding], depth: int) -> None:
    """The user's call is so many levels above this one."""
    if told := [f"{each.message} {each.remedy}".rstrip() for each in findings if each.severity == "warning"]:
        warnings.warn("\n".join(told), UserWarning, stacklevel=1 + depth)
