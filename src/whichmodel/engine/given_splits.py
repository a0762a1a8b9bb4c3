"""A list of training and test rows, as scikit-learn's `cv` takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError


@dataclass(frozen=True, eq=False)
class GivenSplits:
    """Each pair holds positions or a mask, of the training rows and then of the test rows."""

    pairs: Sequence[tuple[Any, Any]]

    def split(self, rows: int) -> list[tuple[Ints, Ints]]:
        return [(_positions(train, rows), _positions(test, rows)) for train, test in self.pairs]

    def among(self, kept: Ints, rows: int) -> Self:
        """The same splits, once only the `kept` ones of so many rows are left."""
        if len(kept) == rows:
            return self
        place = np.full(rows, -1)
        place[kept] = np.arange(len(kept))
        pairs = [(place[train], place[test]) for train, test in self.split(rows)]
        return type(self)([(train[train >= 0], test[test >= 0]) for train, test in pairs if test.max() >= 0])

    def repeated(self, sources: Ints) -> Self:
        """Each copy goes where its row does. `sources` gives the row of each."""
        pairs = self.split(int(sources[-1]) + 1)
        return type(self)([(np.isin(sources, train), np.isin(sources, test)) for train, test in pairs])


def as_positions(cv: Any) -> Any:
    """A `PredefinedSplit` is a list of the table's own positions in disguise. Anything else stays."""
    return list(cv.split()) if hasattr(cv, "test_fold") else cv


def as_splits(cv: Any) -> Any:
    """Anything else is returned as it is."""
    cv = list(cv) if isinstance(cv, Iterator) else cv
    if not (isinstance(cv, list | tuple) and all(isinstance(pair, list | tuple | np.ndarray) for pair in cv)):
        return cv
    if not cv or any(len(pair) != 2 or np.ndim(pair[0]) != 1 or np.ndim(pair[1]) != 1 for pair in cv):
        raise InputError("Give splits as a list of pairs: [(training rows, test rows), ...].")
    return GivenSplits([(train, test) for train, test in cv])


def _positions(given: Any, rows: int) -> Ints:
    values = np.asarray(given)
    if values.dtype == bool and len(values) == rows:
        return np.flatnonzero(values)
    if not len(values):
        raise InputError("A split has no training rows or no test rows. Leave it out.")
    if values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= rows:
        raise InputError(
            f"A split must hold positions from 0 to {rows - 1:,}, or a mask of the {rows:,} rows."
        )
    if np.bincount(values).max() > 1:
        raise InputError("A split names a row twice. Give each row once.")
    return values.astype(np.intp)
