"""A table's columns on a common scale."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.formulas.categories import positions_among
from whichmodel.formulas.design import Design, RightSide
from whichmodel.formulas.groups import GroupDesign, GroupTerm
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.syntax import column_node

_SKEWED = 1.0
_QUANTILES = np.linspace(0, 1, 41)
_INTERCEPT = RightSide((), True, (), ())


class Amount:
    """A number, with mean 0 and sd 1. Its `evened` form stays at the ends of the training rows beyond them.

    There a skewed one is also taken halfway to its rank.
    """

    def __init__(self, x: Floats) -> None:
        self._mean, self._sd = x.mean(), x.std()
        self.values = self.standard(x)
        self.distinct = len(np.unique(x))
        self.is_skewed = self.distinct > 2 and abs((self.values**3).mean()) > _SKEWED

    def standard(self, x: Floats) -> Floats:
        return (x - self._mean) / self._sd

    def evened(self, standard: Floats) -> Floats:
        return np.interp(standard, *self._evening) if self.is_skewed else self._inside(standard)

    def beyond(self, standard: Floats) -> Floats:
        """How far outside the training rows, in sds."""
        return np.abs(standard - self._inside(standard))

    def _inside(self, standard: Floats) -> Floats:
        return standard.clip(self.values.min(), self.values.max())

    @cached_property
    def _evening(self) -> tuple[Floats, Floats]:
        knots, tied = np.unique(np.quantile(self.values, _QUANTILES), return_inverse=True)
        ranks = np.bincount(tied, _QUANTILES) / np.bincount(tied)
        heights = knots + ranks / np.interp(self.values, knots, ranks).std()
        own = np.interp(self.values, knots, heights)
        return knots, (heights - own.mean()) / own.std()


@dataclass(frozen=True, eq=False)
class Values:
    """Some rows. A column is rows × width, as it is (`plain`) and `evened`. A new group has the code −1."""

    rows: int
    plain: Mapping[str, Floats]
    evened: Mapping[str, Floats]
    groups: Mapping[str, Ints]
    offset: Floats
    beyond: Mapping[str, Floats] = field(default_factory=dict)


class Inputs:
    """The `columns` that vary in the table, and its `groups`. Any offset is that of the `base` design."""

    def __init__(
        self, table: pd.DataFrame, columns: Collection[str], groups: Collection[str], base: Design
    ) -> None:
        scope, self._base = Scope(table), base
        self.amounts: dict[str, Amount] = {}
        self._categories = {}
        for name in columns:
            if scope.holds_levels(node := column_node(name)):
                if len((category := scope.category(node)).levels) > 1:
                    self._categories[name] = category
            elif np.ptp(x := scope.numbers(node, node)) > 1e-14 * np.abs(x).max():
                self.amounts[name] = Amount(x)
        self.columns = [name for name in columns if name in self.amounts or name in self._categories]
        designs = {name: GroupDesign(GroupTerm(_INTERCEPT, (name,), True, "1"), table) for name in groups}
        self.groups = {name: design for name, design in designs.items() if 1 < design.count < len(table)}
        self._memory = scope.memory

    def read(self, table: pd.DataFrame, any_level: bool = False) -> Values:
        """A level that the training rows lack is an error, or with `any_level` their average."""
        scope, plain, evened = Scope(table, self._memory), {}, {}
        for name in self.columns:
            if amount := self.amounts.get(name):
                plain[name] = amount.standard(scope.numbers(node := column_node(name), node))[:, None]
                evened[name] = amount.evened(plain[name])
            else:
                plain[name] = evened[name] = self._indicators(name, scope, any_level)
        codes = {name: design.apply(table)[1] for name, design in self.groups.items()}
        groups = {name: np.where(own < self.groups[name].count, own, -1) for name, own in codes.items()}
        beyond = {name: amount.beyond(plain[name][:, 0]) for name, amount in self.amounts.items()}
        offset = self._base.offset_of(table)
        return Values(
            len(table), plain, evened, groups, np.zeros(len(table)) if offset is None else offset, beyond
        )

    def _indicators(self, name: str, scope: Scope, any_level: bool) -> Floats:
        known, category = self._categories[name], scope.category(column_node(name))
        if not any_level:
            category = category.recoded(known.levels, scope.table.index)
        shares = known.counts / known.counts.sum()
        hits = positions_among(category.levels, known.levels)[:, None] == np.arange(len(shares))
        centred = (hits - shares) * hits.any(1, keepdims=True) / np.sqrt(shares @ (1 - shares))
        return centred[category.codes] if len(shares) > 2 else np.sqrt(2) * centred[category.codes, 1:]
