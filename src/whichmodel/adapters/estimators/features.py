"""The predictors that an estimator trains and is tested on, in the user's own types."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators.recoding import plain_names
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.folds import Split
from whichmodel.formulas.design import Design
from whichmodel.formulas.formula import Formula
from whichmodel.tables.columns import select
from whichmodel.tables.matrices import like, rows_of


class Features(ABC):
    """`whole` has every row."""

    whole: Any

    @abstractmethod
    def of(self, split: Split) -> tuple[Any, Any]:
        """The training rows and the test rows."""

    @abstractmethod
    def new(self, table: pd.DataFrame) -> Any: ...


@dataclass(eq=False)
class GivenFeatures(Features):
    """A `pairwise` matrix has a column for each row."""

    whole: Any
    pairwise: bool = False

    def of(self, split: Split) -> tuple[Any, Any]:
        train = split.train
        both = rows_of(self.whole, train), rows_of(self.whole, split.test)
        return (both[0][:, train], both[1][:, train]) if self.pairwise else both

    def new(self, table: pd.DataFrame) -> Any:
        return like(self.whole, table)


class FormulaFeatures(Features):
    """A term that is a column is handed over as it is. The others are made by the formula's design."""

    def __init__(self, formula: Formula, table: pd.DataFrame) -> None:
        self._formula, self._terms = formula, formula.plain_terms(table)
        self._needs, self._predictors = formula.needs(table), formula.predictors(table)
        self._only_plain = formula.only_plain(table)
        categories = [term.column for term in self._terms.values() if term and term.as_category]
        self._table = table[list(self._needs.columns)].astype(dict.fromkeys(categories, "category"))
        self._designed = None if all(self._terms.values()) else self._for_design(table)
        self._design = None if self._designed is None else formula.design(self._designed)
        self.whole = self._framed(self._table, self._design, self._design and self._design.matrix)

    def of(self, split: Split) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Means, scales and knots are learned from the training rows."""
        train, test = split.train, split.test
        if self._design is None or self._designed is None:
            return self.whole.take(train), self.whole.take(test)
        # Only the design of all rows can give a new level the average of the others.
        if (design := self._design).unseen(split):
            matrices = design.matrix[train], design.held_out(split)
        else:
            design = self._formula.design(self._designed.take(train))
            matrices = design.matrix, design.apply(self._designed.take(test))[0]
        return (
            self._framed(self._table.take(train), design, matrices[0]),
            self._framed(self._table.take(test), design, matrices[1]),
        )

    def new(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = self._predictors
        read = select(table, columns, self._needs.labels & set(columns), optional=columns).table
        read = read.set_axis(columns, axis=1)
        matrix = self._design and self._design.apply(self._for_design(read))[0]
        return self._framed(read, self._design, matrix)

    def _for_design(self, table: pd.DataFrame) -> pd.DataFrame:
        """The design's copies of the plain columns are never used, and it could not take their gaps."""
        return table.assign(**dict.fromkeys(self._only_plain, 0.0))

    def _framed(self, rows: pd.DataFrame, design: Design | None, matrix: Any) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for text, term in self._terms.items():
            if term:
                columns[term.column] = rows[term.column].array
            elif design is not None and text in design.terms:
                columns |= _made_up(design, matrix, design.terms[text], [*columns, *rows.columns])
        return pd.DataFrame(columns or {"intercept": np.ones(len(rows))}, rows.index)


def _made_up(design: Design, matrix: Floats, span: slice, taken: list[str]) -> dict[str, Floats]:
    return dict(zip(plain_names(design.names[span], taken), matrix[:, span].T, strict=True))


def rows_with_gaps(x: Any) -> Ints:
    """Of a table or a dense matrix."""
    if isinstance(x, pd.DataFrame) or (isinstance(x, np.ndarray) and x.ndim == 2):
        return np.flatnonzero(np.asarray(pd.isna(x)).any(axis=1))
    return np.empty(0, np.intp)
