"""A formula with draws of its coefficients."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.facets import NewRows
from whichmodel.core.obstacles import Obstacle, Seen
from whichmodel.core.target import Classes
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.groups import Grouping
from whichmodel.formulas.recipe import Learned, Recipe
from whichmodel.models.equation.coefficients import Coefficients, GroupEffects, GroupRows
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.equation.rows import EquationRows
from whichmodel.models.predictor import Predictor
from whichmodel.prediction.extent import new_groups

_ROUNDING = 1e-4  # As a share of a column's size.


@dataclass(frozen=True, eq=False)
class GroupTermFit:
    """The group term at this `place` among those of one `side` of the formula."""

    side: str
    place: int
    learned: Learned
    grouping: Grouping
    effects: GroupEffects


@dataclass(frozen=True, eq=False)
class Equation(NewRows):
    """The `formula` was read on a table with these `columns`. Its `sides` are by parameter, with the mean's
    under "". The mean's columns of [1, x] are counted from their `origin`.

    `draws` are draws × columns for each of the family's predictors: of [1, x], and then of any bends.
    For a term that has `redundant` columns, the mean's [1, x] times this matrix was 0 in every fitted row.
    """

    formula: Formula
    columns: Sequence[str]
    seen: Seen
    response: ResponseForm
    sides: Mapping[str, Learned]
    origin: Floats
    draws: Sequence[Floats]
    redundant: Mapping[str, Floats]
    groups: Sequence[GroupTermFit] = ()

    @property
    def classes(self) -> Classes | None:  # type: ignore[override]
        return self.response.classes

    def as_plain_data(self) -> "Equation":
        return self

    def has_seen(self) -> Seen:
        return self.seen

    def cautions(self, table: pd.DataFrame) -> Iterator[Obstacle]:
        yield from new_groups([term.grouping for term in self.groups], table)
        if self.redundant:
            matrix = self._predictor("", table).matrix[:, : len(self.origin)]
            for term, relations in self.redundant.items():
                if len(rows := np.flatnonzero((np.abs(matrix @ relations) > _ROUNDING).any(1))):
                    yield Obstacle("not_estimable", term, rows)

    def predict(self, table: pd.DataFrame) -> EquationRows:
        family, constant = self.response.family, Predictor.intercept_only(len(table))
        by_side = {side: self._predictor(side, table) for side in self.sides}
        extras = (by_side.get(extra.name, constant) for extra in family.extras)
        groups = [
            self._group_rows(*pair, table) for pair in zip(self.groups, self._group_recipes, strict=True)
        ]
        observations = self.response.rows(self.formula, table)
        return EquationRows(
            observations, [*[by_side[""]] * family.locations, *extras], groups, self._coefficients
        )

    def _predictor(self, side: str, table: pd.DataFrame) -> Predictor:
        x, offset = self._recipes[side].apply(table)
        matrix = np.column_stack([np.ones(len(table)), x, *self._recipes[side].bends(table)])
        if not side and self.origin.any():
            matrix[:, : len(self.origin)] -= self.origin
        return Predictor(matrix, np.broadcast_to(0.0, len(table)) if offset is None else offset)

    def _group_rows(self, term: GroupTermFit, recipe: Recipe, table: pd.DataFrame) -> GroupRows:
        matrix = np.column_stack([np.ones((len(table), int(recipe.intercept))), recipe.apply(table)[0]])
        return GroupRows(term.effects, matrix, term.grouping.codes(table))

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients(self.draws, self.response.family.gaussian and not self.response.censored)

    @cached_property
    def _recipes(self) -> dict[str, Recipe]:
        return {
            side: Recipe.recalled(self.formula.side(self.columns, side).right, learned)
            for side, learned in self.sides.items()
        }

    @cached_property
    def _group_recipes(self) -> list[Recipe]:
        return [
            Recipe.recalled(
                self.formula.side(self.columns, term.side).groups[term.place].effects, term.learned
            )
            for term in self.groups
        ]
