"""Which rows are held out from which."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Ints


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions to test on. The rest train, but for any in `unused`, such as the far future."""

    test: Ints
    rows: int
    unused: Ints | None = None

    @property
    def left_out(self) -> Ints:
        return self.test if self.unused is None else np.concatenate([self.test, self.unused])

    @property
    def train(self) -> Ints:
        kept = np.ones(self.rows, bool)
        kept[self.left_out] = False
        return np.flatnonzero(kept)


class Refit(Split):
    """Rows that train may be predicted too, which gives training errors and fitted curves."""

    @classmethod
    def on(cls, train: Ints, rows: int) -> "Refit":
        return cls(np.arange(rows), rows, np.delete(np.arange(rows), train))

    @property
    def left_out(self) -> Ints:
        assert self.unused is not None
        return self.unused


@dataclass(frozen=True, eq=False)
class Folds:
    """The splits that all candidates share, and what they stand for.

    `units` numbers each row's group, or its time in ascending order. Errors are computed over these units.
    """

    splits: Sequence[Split]
    predicts: Literal["row", "group", "future", "given"]
    description: str
    units: Ints | None = None
    unit_names: pd.Index | None = None

    @property
    def task(self) -> str:
        """What is being predicted, in words."""
        tasks = {"row": "a new row", "group": "a new group", "future": "the future"}
        return tasks.get(self.predicts, "the held-out rows")
