"""A formula's right side as numbers."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.wording import listed
from whichmodel.formulas.categories import Category
from whichmodel.formulas.coding import check_cells
from whichmodel.formulas.factors import Smooth
from whichmodel.formulas.recipe import Recipe, RightSide
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.smooths import Smoother
from whichmodel.formulas.syntax import Node

# A category with more levels than this, nearly one for each row, is taken for an identifier.
_MANY_LEVELS = 200


class Design(Recipe):
    """`matrix` is rows × columns, column-major, without the intercept. `offset` is the sum of any offsets."""

    def __init__(self, right: RightSide, table: pd.DataFrame) -> None:
        scope = Scope(table)
        check_cells(scope.rows, right.widths)
        categories = {f: f.category(scope) for f in right.factors if f.is_category(scope)}
        for category in categories.values():
            refuse_identifier(category)
        super().__init__(right, scope.memory, categories)
        self._table = table
        self.with_ones, self.offset, numbers = self._evaluate(scope, self._categories)
        # Held-out rows are built anew only in terms that have a category.
        self._numbers = {f: numbers[f] for block in self._blocks if block.categorical for f in block.numeric}
        self._smoothers = {f: f.smoother(scope) for f in right.factors if isinstance(f, Smooth)}
        self.findings = self._findings(scope)

    @cached_property
    def with_ones(self) -> Floats:
        """`matrix` after a column of ones. Only one that was released is made again."""
        return self._evaluate(Scope(self._table), self._categories)[0]

    @property
    def matrix(self) -> Floats:
        return self.with_ones[:, 1:]

    @property
    def is_constant(self) -> bool:
        """Whether it is an intercept alone."""
        return self.intercept and not self._blocks and self.offset is None

    def release(self) -> None:
        vars(self).pop("with_ones", None)

    @cached_property
    def names(self) -> list[str]:
        return [name for block in self._blocks for name in block.names(self._categories)]

    @cached_property
    def terms(self) -> dict[str, slice]:
        return {block.text: block.columns for block in self._blocks}

    @cached_property
    def spans(self) -> dict[frozenset[Hashable], slice]:
        """Each term's columns, by its factors in any order or spelling."""
        return {frozenset(f.node for f in block.factors): block.columns for block in self._blocks}

    @cached_property
    def categories(self) -> set[Node]:
        return {factor.node for factor in self._categories}

    def columns_of(self, name: str) -> list[int]:
        """The columns of a term, or one column, by the closest spelling of its name. May be empty."""
        known = {text: [index] for index, text in enumerate(self.names)}
        known |= {text: list(range(part.start, part.stop)) for text, part in self.terms.items()}
        spellings: list[Callable[[str], object]] = [str, _loose, lambda text: _loose(text.casefold())]
        for spelling in spellings:
            wanted = spelling(name)
            matches = [text for text in known if spelling(text) == wanted]
            if len(matches) > 1:
                raise InputError(f"{name!r} could mean {listed(matches, last='or')}. Spell it exactly.")
            if matches:
                return known[matches[0]]
        return []

    def held_out(self, split: Split) -> Floats:
        """The split's test rows. A level that its training rows lack becomes their average level.

        A smooth stays level beyond them.
        """
        matrix = self.matrix[split.test]
        categories = {factor: category.held_out(split) for factor, category in self._categories.items()}
        for block in self._blocks if categories or self._smoothers else ():
            if isinstance(first := block.factors[0], Smooth):
                block.fill(matrix, [self._smoothers[first].held_out(split)[0][:, None]], categories)
            elif any(categories[factor].average is not None for factor in block.categorical):
                block.fill(matrix, [self._numbers[f][split.test] for f in block.numeric], categories)
        return matrix

    @property
    def smoothers(self) -> list[Smoother]:
        return list(self._smoothers.values())

    def slope_of(self, smoother: Smoother, level: int) -> int:
        """The column of the straight part of one curve."""
        factor = next(factor for factor, own in self._smoothers.items() if own is smoother)
        block = next(block for block in self._blocks if block.factors[0] == factor)
        if smoother.by is None:
            return block.columns.start
        return block.columns.start + self._categories[block.factors[1]].position(smoother.by.levels[level])

    def unseen(self, split: Split) -> list[str]:
        """The levels that `held_out` replaces, such as "site = north"."""
        names = (
            f"{category.name} = {category.levels[code]}"
            for category in self._categories.values()
            for code in np.unique(category.codes[split.test][category.held_out(split).codes < 0])
        )
        return list(dict.fromkeys(names))

    def _findings(self, scope: Scope) -> list[Finding]:
        findings = []
        for category in {category.name: category for category in self._categories.values()}.values():
            findings += category.findings(scope.table.index)
        if scope.dates:
            message = f"Time in {listed(scope.dates)} is counted in days, and dates from 1 January 1970."
            findings.append(Finding("time_in_days", message))
        for node, outer in self._right.nestings:
            if self._categories.keys().isdisjoint(outer):
                message = f"In a formula {node} is not a ratio: a/b stands for a + a:b."
                findings.append(
                    Finding("not_a_ratio", message, "warning", remedy=f"To divide, write I({node}).")
                )
        return findings


def refuse_identifier(category: Category) -> None:
    levels, rows = len(category.levels), len(category.codes)
    if levels > max(_MANY_LEVELS, 0.9 * rows):
        raise InputError(
            f"{category.name} has {levels:,} levels in {rows:,} rows: it is an identifier, past the limit "
            "for a category. Drop it from the formula."
        )


def _loose(name: str) -> list[str]:
    """A name without spaces, backticks, synonyms or the order of an interaction's factors."""
    bare = "".join(name.split()).replace("`", "").replace("^", "**").replace("np.", "")
    return sorted(bare.split(":"))
