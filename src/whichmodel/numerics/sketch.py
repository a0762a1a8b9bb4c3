"""Long columns as short ones that have the same linear relations, so that spans are cheap to compare."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats

# Two columns that differ in one row each can meet in a bucket, but hardly in all of these.
_COPIES = 3
_BUCKETS = 1000
_OUTSIDE = 1e-6  # A smaller share of a column is rounding.


class Sketch:
    """Each row is added to a few buckets, with random weights (Nelson and Nguyen 2013)."""

    def __init__(self, rows: int, widest: int) -> None:
        rng, buckets, self._sums = np.random.default_rng(0), max(_BUCKETS, 2 * widest), None
        if rows > _COPIES * buckets:
            from scipy.sparse import csc_array

            places = rng.integers(buckets, size=(rows, _COPIES)) + buckets * np.arange(_COPIES)
            entries = rng.standard_normal(places.size), places.ravel(), _COPIES * np.arange(rows + 1)
            self._sums = csc_array(entries, (_COPIES * buckets, rows))

    def __call__(self, columns: Floats) -> Floats:
        return np.array(columns) if self._sums is None else self._sums @ columns


@dataclass(frozen=True, eq=False)
class Span:
    """Orthonormal `axes`. The `probe` is a random mix of them, so a space that holds it holds them all."""

    axes: Floats
    probe: Floats

    @classmethod
    def of(cls, independent: Floats) -> "Span":
        axes = np.linalg.qr(independent)[0]
        return cls(axes, axes @ np.random.default_rng(1).uniform(1, 2, axes.shape[1]))

    @property
    def rank(self) -> int:
        return self.axes.shape[1]

    def holds(self, column: Floats, size: float | None = None) -> bool:
        """`size` is that of whatever the column is a difference of."""
        outside = column - self.axes @ (column @ self.axes)
        return bool(np.linalg.norm(outside) <= _OUTSIDE * (size or np.linalg.norm(column)))

    def contains(self, other: "Span") -> bool:
        return other.rank <= self.rank and self.holds(other.probe)

    def beyond(self, inner: "Span") -> Floats:
        """Axes of what it has that one which it contains lacks."""
        return self.axes @ np.linalg.qr(self.axes.T @ inner.axes, "complete")[0][:, inner.rank :]
