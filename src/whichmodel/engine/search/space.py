"""The models that a search may choose: each subset of the free terms in which marginality holds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import gammaln

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.formulas.coding import Term
from whichmodel.formulas.design import Design
from whichmodel.formulas.formula import parse
from whichmodel.formulas.outline import Outline, WrittenTerm
from whichmodel.formulas.recipe import RightSide


@dataclass(frozen=True, eq=False)
class Space:
    """A subset has a boolean for each `free` term. `parents` are the free terms that each cannot lack."""

    outline: Outline
    free: Sequence[WrittenTerm]
    parents: Sequence[Sequence[int]]

    @classmethod
    def of(cls, outline: Outline, keep: Collection[WrittenTerm] = ()) -> "Space":
        """A term that is kept keeps its parents too."""
        free = [term for term in outline.terms if not any(term.parts <= kept.parts for kept in keep)]
        parents = [
            [place for place, other in enumerate(free) if other.parts < term.parts]
            if len(term.parts) > 1
            else []
            for term in free
        ]
        return cls(outline, free, parents)

    def __len__(self) -> int:
        return len(self.free)

    @property
    def nothing(self) -> Bools:
        return np.zeros(len(self), bool)

    @cached_property
    def is_plain(self) -> bool:
        """Whether no model has a group term or a smooth."""
        return not parse(self.formula(~self.nothing)).is_multilevel

    def terms(self, subset: Bools) -> list[str]:
        """With those that are kept, in the formula's order."""
        absent = set(compress(self.free, ~subset))
        return [term.text for term in self.outline.terms if term not in absent]

    def readable(self, subset: Bools) -> list[str]:
        """The terms as the user is given them."""
        return self.terms(subset)

    def names(self, winner: Bools) -> list[str]:
        """Of all the terms, free or kept, spelled as they are in the winner."""
        return [term.text for term in self.outline.terms]

    def formula(self, subset: Bools) -> str:
        return self.outline.formula(self.terms(subset))

    @cached_property
    def is_higher(self) -> Bools:
        """Whether each free term is built on others, as an interaction is."""
        return np.array([len(term.parts) > 1 for term in self.free], bool)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.free]
        for term, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(term)
        return children

    def adding(self, subset: Bools, terms: Ints) -> Bools:
        """With their parents."""
        larger = subset.copy()
        larger[[each for term in terms for each in (term, *self.parents[term])]] = True
        return larger

    def dropping(self, subset: Bools, terms: Ints) -> Bools:
        """With their children."""
        smaller = subset.copy()
        smaller[[each for term in terms for each in (term, *self.children[term])]] = False
        return smaller

    def every(self) -> Bools:
        subsets = self.nothing[None]
        for term in sorted(range(len(self)), key=lambda term: len(self.parents[term])):
            larger = subsets[subsets[:, self.parents[term]].all(1)]
            larger[:, term] = True
            subsets = np.vstack([subsets, larger])
        return subsets

    def count(self) -> int:
        """Of its subsets. It is quick for the few dozen terms that a search can cover."""

        @cache
        def among(terms: frozenset[int]) -> int:
            offspring = {term: terms.intersection(self.children[term]) for term in terms}
            if not any(offspring.values()):
                return 2 ** len(terms)
            term = max(terms, key=lambda term: len(offspring[term]))
            return among(terms - {term, *offspring[term]}) + among(terms - {term, *self.parents[term]})

        return among(frozenset(range(len(self))))

    def log_rivals(self, subsets: Bools) -> Floats:
        """For each subset: the log of how many ways there are to pick no more terms than it has."""
        return sum(
            (_log_choices(count)[sizes] for count, sizes in self._picks(subsets)), np.zeros(len(subsets))
        )

    def log_alternatives(self, subsets: Bools) -> Floats:
        """The same with each pick counted against all the terms (Foster and George 1994).

        It is as steep for the last term as for the first, which a score that charges little for size needs.
        """
        return sum(
            (np.log1p(2 * count) * sizes for count, sizes in self._picks(subsets)), np.zeros(len(subsets))
        )

    def _picks(self, subsets: Bools) -> Iterator[tuple[int, Ints]]:
        """How many there are and how many each subset has, of main effects and then of higher terms.

        They are counted apart, so that offering interactions does not make main effects dearer.
        """
        higher = self.is_higher
        for own in (~higher, higher) if higher.any() else (~higher,):
            yield (
                int(own.sum()),
                np.einsum("st,t->s", subsets.view(np.uint8), own.astype(np.min_scalar_type(len(own)))),
            )

    def columns(self, table: pd.DataFrame) -> tuple[Floats, Ints]:
        """Those of the free terms, and the term that each belongs to. A smooth has its straight part."""
        whole = parse(self.formula(~self.nothing)).design(table)
        blocks = [
            _in_full(term.factors, table)
            if self._lacks_a_margin(term, whole)
            else whole.matrix[:, whole.spans.get(frozenset(f.node for f in term.factors), slice(0))]
            for term in self.free
        ]
        owners = np.repeat(np.arange(len(self)), [block.shape[1] for block in blocks])
        return np.hstack([np.empty((len(table), 0)), *blocks]), owners

    def _lacks_a_margin(self, term: WrittenTerm, whole: Design) -> bool:
        """Its coding then depends on which other terms there are."""
        margins = (term.parts - {f.node} for f in term.factors if f.node in whole.categories)
        return not term.is_latent and any(margin not in self._margins for margin in margins)

    @cached_property
    def _margins(self) -> set[frozenset[object]]:
        return {term.parts for term in self.outline.terms} | (
            {frozenset()} if self.outline.intercept else set()
        )


@lru_cache(maxsize=16)
def _log_choices(count: int) -> Floats:
    """Of up to 0, 1, 2 and so on out of so many things."""
    sizes = np.arange(count + 1)
    return np.logaddexp.accumulate(gammaln(count + 1) - gammaln(sizes + 1) - gammaln(sizes[::-1] + 1))


def _in_full(factors: Term, table: pd.DataFrame) -> Floats:
    """A column for every level."""
    return Design(RightSide([factors], False, (), ()), table).matrix
