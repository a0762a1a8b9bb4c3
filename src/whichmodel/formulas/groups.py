"""Group terms such as (x|g), as in lme4 (Bates et al. 2015)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.formulas.categories import label, positions_among
from whichmodel.formulas.design import Design
from whichmodel.formulas.limits import MAX_GROUP_EFFECTS
from whichmodel.formulas.recipe import Learned, RightSide
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.syntax import column_node
from whichmodel.tables.columns import find_column, only_column


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """The `effects` that vary between the groups of some `columns`, before any rows are seen."""

    effects: RightSide
    columns: tuple[str, ...]
    correlated: bool
    written: str  # What stands left of the bar.

    @property
    def factor(self) -> str:
        return ":".join(self.columns)

    @property
    def text(self) -> str:
        grouping = ":".join(column_node(column).text for column in self.columns)
        return f"({self.written}{'|' if self.correlated else '||'}{grouping})"


@dataclass(frozen=True, eq=False)
class Grouping:
    """The fitted groups. `cells` is columns × groups, of positions among each column's `levels`."""

    levels: Mapping[str, Sequence[str]]
    cells: Ints

    @property
    def count(self) -> int:
        return self.cells.shape[1]

    def codes(self, table: pd.DataFrame) -> Ints:
        """Of new rows. Those from `count` on are new groups.

        A row with no label, or from a table with no such column, is a new group of its own.
        """
        parts = [_recoded(table, name, known) for name, known in self.levels.items()]
        codes = self._index.get_indexer(pd.MultiIndex.from_arrays(parts))
        codes[codes < 0] = self.count + _numbered([part[codes < 0] for part in parts])[0]
        return codes

    @cached_property
    def _index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(self.cells)


class GroupDesign:
    """A term on a table. `codes` number each row's group, and `matrix` is rows × `effects`."""

    def __init__(self, term: GroupTerm, table: pd.DataFrame) -> None:
        self.term, self._design, scope = term, Design(term.effects, table), Scope(table)
        self._parts = [scope.category(column_node(column)) for column in term.columns]
        self.codes, self._first_rows = _numbered([part.codes for part in self._parts])
        self.count, self._skipped = len(self._first_rows), int(not term.effects.intercept)
        self.effects = ["1", *self._design.names][self._skipped :]
        self.matrix = self._design.with_ones[:, self._skipped :]
        if len(self.effects) > MAX_GROUP_EFFECTS:
            raise InputError(
                f"{term.text} has {len(self.effects):,} effects for each group, past the limit of "
                f"{MAX_GROUP_EFFECTS}. For a category a, write (1|g/a): one variance for all its levels."
            )

    @cached_property
    def levels(self) -> list[str]:
        labels = [np.array(part.levels, object)[part.codes[self._first_rows]] for part in self._parts]
        return [":".join(parts) for parts in zip(*labels, strict=True)]

    @property
    def learned(self) -> Learned:
        return self._design.learned

    @cached_property
    def grouping(self) -> Grouping:
        cells = np.array([part.codes[self._first_rows] for part in self._parts])
        return Grouping({part.name: part.levels for part in self._parts}, cells)


def _numbered(parts: Sequence[Ints]) -> tuple[Ints, Ints]:
    """Each row's number among the combinations that occur, in sorted order, and a row that has each."""
    codes = pd.factorize(parts[0], sort=True)[0]
    for part in parts[1:]:
        codes = pd.factorize(codes * (part.max(initial=0) + 1) + part, sort=True)[0]
    rows = np.empty(codes.max(initial=-1) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, rows


def _recoded(table: pd.DataFrame, name: str, known: Sequence[str]) -> Ints:
    """Positions among the `known` labels, and after them for any other."""
    try:
        own = find_column(table, name)
    except InputError:
        own = None
    codes, values = pd.factorize(pd.Series(np.nan, table.index) if own is None else only_column(table, own))
    places = positions_among([label(value) for value in values.tolist()], known)
    places = np.where(places < 0, len(known) + np.arange(len(places)), places)
    return np.where(codes < 0, len(known) + len(places) + np.arange(len(codes)), np.append(places, 0)[codes])
