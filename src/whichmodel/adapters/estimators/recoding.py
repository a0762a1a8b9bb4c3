"""Other ways to write a table, for an estimator that cannot take the user's own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from whichmodel.core.obstacles import Obstacle, Unpredictable
from whichmodel.core.wording import suggestion
from whichmodel.formulas.categories import Category
from whichmodel.formulas.design import refuse_identifier
from whichmodel.formulas.scope import in_days

Text = Literal["own", "categories", "indicators"]


@dataclass(frozen=True)
class Coding:
    """How text is written, whether the names are made plain, and whether classes are numbered from 0."""

    text: Text = "own"
    renamed: bool = False
    numbered: bool = False


def codings(x: Any, indicators_first: bool, may_number: bool) -> list[Coding]:
    """Those that differ for these features, the nearest to the user's own first."""
    texts: list[Text] = ["own"]
    renamed = [False]
    if isinstance(x, pd.DataFrame):
        kinds = [kind for kind in x.dtypes if kind.kind not in "fiub"]
        categories = [kind for kind in kinds if isinstance(kind, pd.CategoricalDtype)]
        texts += ["categories"] if len(categories) < len(kinds) else []
        if kinds:
            texts.insert(0 if indicators_first else len(texts), "indicators")
        names = list(map(str, x.columns))
        renamed += [True] if plain_names(names) != list(x.columns) else []
    numbered = [False, True] if may_number else [False]
    return [Coding(text, plain, number) for text in texts for plain in renamed for number in numbered]


class Recoder:
    """It learns each column's levels from the training rows."""

    def __init__(self, coding: Coding, train: Any) -> None:
        self._coding, self._levels = coding, dict[Any, pd.Series]()
        for name, kind in train.dtypes.items() if isinstance(train, pd.DataFrame) else ():
            if isinstance(kind, pd.CategoricalDtype) or (coding.text != "own" and kind.kind not in "fiubMm"):
                column = train[name]
                self._levels[name] = column.value_counts(normalize=True, sort=False).sort_index()
                if coding.text == "indicators":
                    refuse_identifier(Category.of(str(name), column.dropna()))

    def __call__(self, x: Any) -> Any:
        if not isinstance(x, pd.DataFrame) or (self._coding == Coding() and not self._levels):
            return x
        columns: dict[Any, Any] = {}
        for name, column in x.items():
            if name in self._levels and self._coding.text == "indicators":
                columns |= _indicators(column, self._levels[name], [*columns, *x.columns])
            elif name in self._levels:
                columns[name] = _as_category(column, self._levels[name].index)
            else:
                is_time = column.dtype.kind in "Mm" and self._coding.text != "own"
                columns[name] = in_days(column) if is_time else column.array
        recoded = pd.DataFrame(columns, x.index)
        return recoded.set_axis(plain_names(map(str, columns)), axis=1) if self._coding.renamed else recoded

    def require_known(self, x: Any) -> None:
        """In new rows, an unknown level is likelier a slip than one to average."""
        for name, shares in self._levels.items() if self._coding.text != "own" else ():
            if len(rows := np.flatnonzero(x[name].notna() & ~x[name].isin(shares.index))):
                unknown = x[name].iloc[rows].tolist()
                hint = suggestion(str(unknown[0]), map(str, shares.index[:1000]))
                obstacle = Obstacle("new_level", name, rows, list(map(str, unknown)), hint)
                raise Unpredictable(f"{name} is never {unknown[0]!r} in the fitted rows. {hint}", obstacle)


def plain_names(names: Iterable[str], taken: Collection[Any] = ()) -> list[str]:
    """Boosting libraries refuse brackets, commas and colons.

    >>> plain_names(["poly(x, 2)[1]", "g[<5]", "g[5]"])
    ['poly_x_2_1', 'g_5', 'g_5_']
    """
    used, plain = set(taken), []
    for name in names:
        free = re.sub(r"\W+", "_", name).strip("_") or "x"
        while free in used:
            free += "_"
        used.add(free)
        plain.append(free)
    return plain


def might_be_amounts(kind: Any) -> bool:
    """Whether it is a category whose levels can be read as numbers."""
    return isinstance(kind, pd.CategoricalDtype) and bool(
        pd.to_numeric(kind.categories.astype(object), errors="coerce").notna().all()
    )


def _as_category(column: pd.Series, levels: pd.Index) -> Any:
    kind = levels.dtype if isinstance(levels, pd.CategoricalIndex) else pd.CategoricalDtype(levels)
    if column.dtype == kind:
        return column.array
    return pd.Categorical.from_codes(kind.categories.get_indexer(column), dtype=kind)


def _indicators(column: pd.Series, shares: pd.Series, taken: Collection[Any]) -> dict[str, Any]:
    """As in a formula: the first level is the reference, and one never seen is the average of the rest."""
    shares = shares[shares > 0]
    codes, levels = pd.factorize(column)
    known = pd.Index(shares.index.tolist()).get_indexer(levels.tolist())
    rows = np.where(known[:, None] < 0, shares.to_numpy(), known[:, None] == np.arange(len(shares)))
    by_level = np.vstack([rows, np.full(len(shares), np.nan)]).T  # A gap has the code −1.
    names = plain_names((f"{column.name}[{level}]" for level in shares.index), taken)
    return {name: values[codes] for name, values in list(zip(names, by_level, strict=True))[len(names) > 1 :]}
