"""A table's columns on a common scale."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.obstacles import Seen
from whichmodel.formulas.categories import positions_among
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.groups import GroupDesign, Grouping, GroupTerm
from whichmodel.formulas.recipe import Learned, Recipe, RightSide
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.syntax import column_node
from whichmodel.prediction.extent import seen_in

_SKEWED = 1.0
_QUANTILES = np.linspace(0, 1, 41)
_INTERCEPT = RightSide((), True, (), ())


@dataclass(frozen=True, eq=False)
class Amount:
    """A number, with mean 0 and sd 1. Its `evened` form stays at the `ends` of the training rows beyond them.

    There a skewed one is also taken halfway to its rank, by the knots and heights of its `evening`.
    """

    mean: float
    sd: float
    distinct: int
    ends: Floats
    evening: Floats | None

    @classmethod
    def of(cls, x: Floats) -> "Amount":
        values, distinct = (x - x.mean()) / x.std(), len(np.unique(x))
        is_skewed = distinct > 2 and abs((values**3).mean()) > _SKEWED
        return cls(
            x.mean(), x.std(), distinct, np.quantile(values, [0, 1]), _evening(values) if is_skewed else None
        )

    @property
    def is_skewed(self) -> bool:
        return self.evening is not None

    def standard(self, x: Floats) -> Floats:
        return (x - self.mean) / self.sd

    def evened(self, standard: Floats) -> Floats:
        return standard.clip(*self.ends) if self.evening is None else np.interp(standard, *self.evening)

    def beyond(self, standard: Floats) -> Floats:
        """How far outside the training rows, in sds."""
        return np.abs(standard - standard.clip(*self.ends))


def _evening(values: Floats) -> Floats:
    knots, tied = np.unique(np.quantile(values, _QUANTILES), return_inverse=True)
    ranks = np.bincount(tied, _QUANTILES) / np.bincount(tied)
    heights = knots + ranks / np.interp(values, knots, ranks).std()
    own = np.interp(values, knots, heights)
    return np.array([knots, (heights - own.mean()) / own.std()])


@dataclass(frozen=True, eq=False)
class Values:
    """Some rows. A column is rows × width, as it is (`plain`) and `evened`. A new group has the code −1."""

    rows: int
    plain: Mapping[str, Floats]
    evened: Mapping[str, Floats]
    groups: Mapping[str, Ints]
    offset: Floats
    beyond: Mapping[str, Floats] = field(default_factory=dict)

    def codes(self, group: str | None) -> Ints:
        """With no group, all the rows are in one."""
        return np.zeros(self.rows, np.intp) if group is None else self.groups[group]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The `columns` that vary in the table: `amounts`, and categories with the `shares` of their levels.

    `memory` is that of a scope. The `base` formula has the response and any offset, in `base_columns`.
    """

    columns: Sequence[str]
    amounts: Mapping[str, Amount]
    shares: Mapping[str, Mapping[str, float]]
    groups: Mapping[str, Grouping]
    seen: Seen
    memory: dict[str, Any]
    base: Formula
    base_columns: Sequence[str]
    base_learned: Learned

    @classmethod
    def of(
        cls, table: pd.DataFrame, columns: Collection[str], groups: Collection[str], base: Formula
    ) -> "Inputs":
        scope, amounts, shares = Scope(table), {}, {}
        for name in columns:
            if scope.holds_levels(node := column_node(name)):
                if len((category := scope.category(node)).levels) > 1:
                    shares[name] = dict(
                        zip(category.levels, (category.counts / len(table)).tolist(), strict=True)
                    )
            elif np.ptp(x := scope.numbers(node, node)) > 1e-14 * np.abs(x).max():
                amounts[name] = Amount.of(x)
        designs = {name: GroupDesign(GroupTerm(_INTERCEPT, (name,), True, "1"), table) for name in groups}
        groupings = {name: own.grouping for name, own in designs.items() if 1 < own.count < len(table)}
        varying = [name for name in columns if name in amounts or name in shares]
        seen = seen_in(table[list(amounts)], base.counts(table))
        of_base = base, base.columns_read(table), base.design(table).learned
        return cls(varying, amounts, shares, groupings, seen, scope.memory, *of_base)

    def read(self, table: pd.DataFrame, any_level: bool = False) -> Values:
        """A level that the training rows lack is an error, or with `any_level` their average."""
        scope, plain, evened = Scope(table, self.memory), {}, {}
        for name in self.columns:
            if amount := self.amounts.get(name):
                plain[name] = amount.standard(scope.numbers(node := column_node(name), node))[:, None]
                evened[name] = amount.evened(plain[name])
            else:
                plain[name] = evened[name] = self._indicators(name, scope, any_level)
        codes = {name: grouping.codes(table) for name, grouping in self.groups.items()}
        groups = {name: np.where(own < self.groups[name].count, own, -1) for name, own in codes.items()}
        beyond = {name: amount.beyond(plain[name][:, 0]) for name, amount in self.amounts.items()}
        offset = Recipe.recalled(self.base.side(self.base_columns).right, self.base_learned).offset_of(table)
        return Values(
            len(table), plain, evened, groups, np.zeros(len(table)) if offset is None else offset, beyond
        )

    def _indicators(self, name: str, scope: Scope, any_level: bool) -> Floats:
        known, category = list(self.shares[name]), scope.category(column_node(name))
        if not any_level:
            category = category.recoded(known, scope.table.index)
        shares = np.array(list(self.shares[name].values()))
        hits = positions_among(category.levels, known)[:, None] == np.arange(len(shares))
        centred = (hits - shares) * hits.any(1, keepdims=True) / np.sqrt(shares @ (1 - shares))
        return centred[category.codes] if len(shares) > 2 else np.sqrt(2) * centred[category.codes, 1:]
