"""The order in which groups of coefficients are eliminated.

Nested terms are eliminated group by group, from the inside out, at a cost that is linear in the groups. Terms
that cross them join the dense columns, and that rest is factored whole (Bates et al. 2015).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.numerics.mixed.pattern import Pattern


@dataclass(frozen=True, eq=False)
class Grouped:
    """A term: each row's group among `count`, and its `loadings` on that group's effects."""

    codes: Ints
    count: int
    loadings: Floats

    @property
    def width(self) -> int:
        return self.loadings.shape[1]

    def take(self, rows: Rows) -> "Grouped":
        return Grouped(self.codes[rows], self.count, self.loadings[rows])

    def parents_in(self, outer: "Grouped") -> Ints | None:
        """The outer group that each of these lies in. None unless they are nested."""
        parents = np.zeros(self.count, np.intp)
        parents[self.codes] = outer.codes
        return parents if (parents[self.codes] == outer.codes).all() else None


@dataclass(frozen=True, eq=False)
class Stage:
    """A nested term. `parents` and `parent_entries` lead to the next, and are None for the outermost."""

    width: int
    pattern: Pattern
    parents: Ints | None
    parent_entries: Ints | None


def elimination_order(terms: Sequence[Grouped]) -> tuple[list[int], int]:
    """And how many of them are nested. Of terms with as many groups, the earlier goes first."""
    nested, crossed = list[int](), list[int]()
    for index in sorted(range(len(terms)), key=lambda index: -terms[index].count):
        inside = not nested or terms[nested[-1]].parents_in(terms[index]) is not None
        (nested if inside else crossed).append(index)
    return nested + crossed, len(nested)


class Structure:
    """The first so many `terms` are `nested`. A vector of coefficients has each term's, then the dense ones.

    A term's are its effects × groups. The `rest` are all but the nested ones.
    """

    def __init__(self, terms: Sequence[Grouped], nested: int) -> None:
        self.terms, self.nested = terms, nested
        ends = np.cumsum([0, *(term.width * term.count for term in terms)]).tolist()
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.rest, self.dense = slice(ends[nested], None), slice(ends[-1], None)
        self.crossed_width = ends[-1] - ends[nested]
        self._stages: dict[int, list[Stage]] = {}

    def columns(self, index: int, rows: Rows) -> Ints:
        """Rows × effects of the coefficients that a term gives them."""
        term = self.terms[index]
        return self.spans[index].start + term.codes[rows, None] + term.count * np.arange(term.width)

    @cached_property
    def crossed_columns(self) -> Ints:
        """Rows × effects, counted from the start of the rest."""
        own = [self.columns(index, slice(None)) for index in range(self.nested, len(self.terms))]
        return np.hstack(own) - self.rest.start

    def stages(self, dense: int) -> list[Stage]:
        """Beside so many dense columns."""
        if dense not in self._stages:
            terms = self.terms[: self.nested]
            patterns = [self._pattern(index, dense) for index in range(self.nested)]
            stages = [
                Stage(term.width, pattern, None, None) for term, pattern in zip(terms, patterns, strict=True)
            ]
            for index, (inner, outer) in enumerate(pairwise(patterns)):
                parents = terms[index].parents_in(terms[index + 1])
                assert parents is not None
                entries = outer.places(parents[inner.group], inner.column)
                stages[index] = Stage(terms[index].width, inner, parents, entries)
            self._stages[dense] = stages
        return self._stages[dense]

    def links(self, index: int) -> tuple[Ints, Ints]:
        """The distinct pairs of a group and a crossed column, and rows × effects of each row's own."""
        return self._links[index]

    @cached_property
    def _links(self) -> list[tuple[Ints, Ints]]:
        found = []
        for term in self.terms[: self.nested]:
            crossed = self.crossed_columns if self.crossed_width else np.empty((len(term.codes), 0), np.intp)
            pairs, own = np.unique(term.codes[:, None] * self.crossed_width + crossed, return_inverse=True)
            found.append((pairs, own.reshape(crossed.shape)))
        return found

    def _pattern(self, index: int, dense: int) -> Pattern:
        groups, columns = np.divmod(self.links(index)[0], max(self.crossed_width, 1))
        width = self.crossed_width + dense
        return Pattern(self.terms[index].count, width, groups * width + columns, dense)
