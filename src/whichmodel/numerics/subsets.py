"""Least squares on subsets of terms, where a term owns some columns. A subset is a row of booleans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lstsq, orth, svdvals

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.numerics.least_squares import root_by_blocks

# Of columns of length 1: a singular value under the first is rounding. Cross products square them, and can
# tell them from rounding only above the second.
_ROUNDING, _SQUARABLE = 1e-11, 1e-3
_LEAST_PIVOT = _SQUARABLE**2 / 100


@dataclass(frozen=True, eq=False)
class TermColumns:
    """Columns of length 1, or 0 where the kept terms determine them. `owners` are their terms."""

    matrix: Floats
    owners: Ints
    terms: int

    @classmethod
    def beyond(cls, held: Floats, matrix: Floats, owners: Ints, terms: int) -> "TermColumns":
        """What the `matrix` adds to the orthonormal columns `held`."""
        # The second pass removes what rounding left of the first.
        rest = residuals_of(held, residuals_of(held, matrix))
        lengths = np.linalg.norm(rest, axis=0)
        lengths[lengths <= 1e-14 * np.linalg.norm(matrix, axis=0)] = np.inf
        return cls(rest / lengths, owners, terms)

    @cached_property
    def widths(self) -> Ints:
        return np.bincount(self.owners, minlength=self.terms)

    def by_term(self, of_columns: Floats) -> Floats:
        return np.bincount(self.owners, of_columns, self.terms).astype(float)


def residuals_of(orthonormal: Floats, matrix: Floats) -> Floats:
    return matrix - orthonormal @ (orthonormal.T @ matrix)


class SubsetSquares:
    """Regressions of a `response` on subsets of the `columns`, from one root of them all."""

    def __init__(self, columns: TermColumns, response: Floats) -> None:
        self.columns, (rows, width) = columns, columns.matrix.shape
        root = root_by_blocks(
            lambda some: np.column_stack([columns.matrix[some], response[some]]), (rows, width + 1)
        )
        self.root, self._response = root[:, :-1], root[:, -1]
        self.total = float(self._response @ self._response)

    def of(self, subset: Bools) -> tuple[float, int]:
        """The residual sum of squares, and the rank."""
        if not (root := self.root[:, subset[self.columns.owners]]).size:
            return self.total, 0
        slopes, _, rank, _ = lstsq(root, self._response, _ROUNDING, check_finite=False, lapack_driver="gelsy")
        return float(((self._response - root @ slopes) ** 2).sum()), int(rank)

    @cached_property
    def _singular_values(self) -> Floats:
        return svdvals(self.root)

    @property
    def rank(self) -> int:
        return int((self._singular_values > _ROUNDING).sum())

    @property
    def can_square(self) -> bool:
        """Whether `every` is precise."""
        least = self._singular_values[: self.rank].min(initial=1)
        unexplained = self.of(np.ones(self.columns.terms, bool))[0]
        return least > _SQUARABLE and unexplained > _SQUARABLE**2 * self.total

    def every(self, parents: Sequence[Sequence[int]]) -> tuple[Bools, Floats, Ints]:
        """All subsets in which each term has its `parents`, with their sums of squares and ranks.

        Each term in turn doubles the subsets, and is swept out of the cross products of the later ones
        (Furnival 1971). Those shrink as the subsets multiply, so a subset costs a few operations.
        """
        owners, widths = self.columns.owners, self.columns.widths
        order = sweep_order(parents, widths)
        root = np.column_stack([*(self.root[:, owners == term] for term in order), self._response])
        products, codes, ranks = (root.T @ root)[..., None], np.zeros(1, "<u4"), np.zeros(1, np.intp)
        for term in order:
            needed, width = sum(1 << parent for parent in parents[term]), widths[term]
            allowed = codes & needed == needed if needed else slice(None)
            swept, gained = _swept(products[..., allowed], width)
            products = np.concatenate([products[width:, width:], swept], axis=2)
            codes = np.append(codes, codes[allowed] | 1 << term)
            ranks = np.append(ranks, ranks[allowed] + gained)
        bits = np.unpackbits(codes.view(np.uint8).reshape(-1, 4), 1, len(widths), bitorder="little")
        return bits.view(bool), products[0, 0], ranks

    def gains(self, subset: Bools, residuals: Floats | None = None) -> Floats:
        """About what each term would explain beside the subset: of the response, or of rows × `residuals`."""
        own = subset[self.columns.owners]
        rest = residuals_of(orth(self.root[:, own], _ROUNDING), self.root) if own.any() else self.root
        pulls = rest.T @ self._response[:, None] if residuals is None else self.columns.matrix.T @ residuals
        explained = (pulls**2).sum(1) / np.maximum((rest**2).sum(0), _LEAST_PIVOT)
        return self.columns.by_term(explained) / np.sqrt(np.maximum(self.columns.widths, 1))

    def losses(self, subset: Bools) -> Floats:
        """About what the subset would fail to explain without each of its terms."""
        own, lost = subset[self.columns.owners], np.zeros(len(self.columns.owners))
        inverse = np.linalg.pinv(self.root[:, own], _ROUNDING)
        lost[own] = (inverse @ self._response) ** 2 / np.maximum((inverse**2).sum(1), _LEAST_PIVOT)
        return self.columns.by_term(lost) / np.sqrt(np.maximum(self.columns.widths, 1))


def sweep_order(parents: Sequence[Sequence[int]], widths: Ints) -> list[int]:
    """Parents before their children. Wide terms go early, while the subsets are few."""
    return sorted(range(len(widths)), key=lambda term: (len(parents[term]), -widths[term]))


def _swept(products: Floats, width: int) -> tuple[Floats, Ints]:
    """Columns × columns × subsets, given the first `width` columns, and how many of those counted."""
    gained = np.zeros(products.shape[2], np.intp)
    for _ in range(width):
        counts = products[0, 0] > _LEAST_PIVOT
        slopes = products[0, 1:] / np.where(counts, products[0, 0], np.inf)
        products = products[1:, 1:] - products[1:, :1] * slopes
        gained += counts
    return products, gained
