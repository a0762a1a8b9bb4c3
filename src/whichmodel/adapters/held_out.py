"""Log scores that were held out elsewhere."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from whichmodel.core.alignment import places_of
from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.facets import BringsRows, Fit, GivenScores
from whichmodel.core.target import Target
from whichmodel.core.wording import named_rows


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(BringsRows):
    """Each row's held-out log score, from anywhere: such as `loo(fit)$pointwise[, "elpd_loo"]` in R.

    Higher is better. A Series is matched to the other models' rows by its labels, and anything else by
    position. NaN marks a row that was never held out.

    >>> import numpy as np, whichmodel as wm
    >>> a, b = np.random.default_rng(0).normal(-1, 0.5, (2, 200))
    >>> wm.compare({"a": wm.HeldOut(a), "b": wm.HeldOut(b - 0.3)}).verdict.contenders
    ('a',)
    """

    scores: Any
    _labelled: bool = field(init=False)

    def __post_init__(self) -> None:
        given = self.scores
        try:
            values = np.array(given, np.float64)
        except (TypeError, ValueError):
            raise InputError("HeldOut takes numbers: one held-out log score for each row.") from None
        if not values.ndim or values.shape[1:] not in ((), (1,)):
            raise InputError(
                f"HeldOut takes one log score for each row, not shape {values.shape}. Choose the column of "
                "pointwise elpd. A matrix of draws needs no wrapping."
            )
        labels = given.index if isinstance(given, pd.Series | pd.DataFrame) else None
        scores = pd.Series(values.ravel(), labels)
        if np.isposinf(scores).any():
            raise InputError(f"The log score is +∞ in {named_rows(scores.index[scores == np.inf])}. Mend it.")
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "_labelled", labels is not None)

    def __repr__(self) -> str:
        return f"<HeldOut: {self.describe()}>"

    def places(self, table: pd.DataFrame) -> Ints | None:
        return next(places_of(table.index, self.scores.index, self._labelled), None)

    def take(self, rows: Ints, labels: pd.Index) -> Self:
        return type(self)(self.scores.take(rows).set_axis(labels))

    def bind(self, table: pd.DataFrame | None, seed: int) -> Fit:
        fit = Fit()
        fit.kind, fit.target = "held-out", Target(self.scores.index, labelled=self._labelled, opaque=True)
        fit.given_scores = _Scores(self.scores)
        return fit

    def describe(self) -> str:
        return f"held-out log scores of {len(self.scores):,} rows"


@dataclass(frozen=True, eq=False)
class _Scores(GivenScores):
    scores: pd.Series

    @property
    def known(self) -> Bools:
        return self.scores.notna().to_numpy()

    def of(self, tested: Bools) -> Floats:
        if len(rows := self.scores.index[tested & ~self.known]):
            raise InputError(
                f"It has no score in {named_rows(rows)}, which other models have. Score every model on the "
                "same rows, or pass the splits that you used as cv."
            )
        return np.where(tested, self.scores, np.nan)
