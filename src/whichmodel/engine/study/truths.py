"""Truths to simulate from, besides the user's own function."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from whichmodel.adapters.registry import library_of
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate
from whichmodel.engine.candidates import gather
from whichmodel.engine.rows import common_rows
from whichmodel.engine.study.recording import recorder
from whichmodel.formulas.formula import Formula, parse
from whichmodel.formulas.limits import MAX_DEGREE
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model
from whichmodel.tables.columns import find_column
from whichmodel.tables.frequencies import Frequencies, rows_in_words
from whichmodel.tables.read import as_table


@dataclass(frozen=True)
class Polynomial:
    """A truth for `study`: y is a polynomial in x, plus Gaussian noise and a few outliers.

    `coefficients` start with the constant. x is `"uniform"` over `x_range`, or on an even `"grid"`. The noise
    has this mean and variance (not sd). `outliers` random rows are moved by `outlier_size`, to the
    `outlier_side` "up", "down" or "both". On one side they shift the mean of y alike at every x.

    >>> import numpy as np, whichmodel as wm
    >>> cubic = wm.Polynomial([0, -2, 0, 0.5], x="grid", x_range=(-2, 2), noise_variance=0)
    >>> cubic(5, np.random.default_rng(0))["y"].tolist()
    [0.0, 1.5, 0.0, -1.5, 0.0]
    """

    coefficients: Sequence[float]
    _: KW_ONLY
    x: Literal["uniform", "grid"] = "uniform"
    x_range: tuple[float, float] = (-3.0, 3.0)
    noise_mean: float = 0.0
    noise_variance: float = 1.0
    outliers: int = 0
    outlier_size: float = 10.0
    outlier_side: Literal["both", "up", "down"] = "both"

    def __post_init__(self) -> None:
        if not (_finite(self.coefficients) and 1 <= len(self.coefficients) <= MAX_DEGREE + 1):
            raise InputError(f"Give 1 to {MAX_DEGREE + 1} numbers as coefficients, the constant first.")
        if self.x not in ("uniform", "grid"):
            raise InputError(f"x is 'uniform' or 'grid', not {self.x!r}.")
        if not (_finite(self.x_range) and len(self.x_range) == 2 and self.x_range[0] < self.x_range[1]):
            raise InputError(f"The range of x is a lower number and a higher one, not {self.x_range!r}.")
        if not _finite([self.noise_mean, self.noise_variance, self.outlier_size]) or self.noise_variance < 0:
            raise InputError("The noise and the outliers' size must be numbers, and the variance 0 or more.")
        if not (isinstance(self.outliers, Integral) and self.outliers >= 0):
            raise InputError(f"outliers is a number of rows, not {self.outliers!r}.")
        if self.outlier_side not in ("both", "up", "down"):
            raise InputError(f"outlier_side is 'both', 'up' or 'down', not {self.outlier_side!r}.")
        if self.outlier_side != "both" and self.outlier_size < 0:
            raise InputError("The outliers' side gives their direction, so make their size positive.")

    def __call__(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        if self.outliers > n:
            raise InputError(f"{self.outliers:,} outliers do not fit in {n:,} rows. Ask for fewer.")
        x = np.linspace(*self.x_range, n) if self.x == "grid" else rng.uniform(*self.x_range, n)
        y = np.polyval(self.coefficients[::-1], x) + rng.normal(self.noise_mean, self.noise_variance**0.5, n)
        if self.outliers:
            moved = rng.choice(n, self.outliers, replace=False)
            signs = rng.choice([-1, 1], self.outliers)  # Always drawn, so the side changes nothing else.
            ways = {"both": signs, "up": abs(signs), "down": -abs(signs)}
            y[moved] += self.outlier_size * ways[self.outlier_side]
        return pd.DataFrame({"x": x, "y": y})

    def __str__(self) -> str:
        powers = ["", " x", *(f" x^{power}" for power in range(2, len(self.coefficients)))]
        terms = " + ".join(f"{c:g}{power}" for c, power in zip(self.coefficients, powers, strict=False) if c)
        way = "by ±" if self.outlier_side == "both" else f"{self.outlier_side} by "
        outliers = f", with {self.outliers:,} of y moved {way}{self.outlier_size:g}" if self.outliers else ""
        return (
            f"y = {terms.replace('+ -', '- ') or 0} + noise of mean {self.noise_mean:g} and variance "
            f"{self.noise_variance:g}, x {'on a grid' if self.x == 'grid' else 'uniform'} from "
            f"{self.x_range[0]:g} to {self.x_range[1]:g}{outliers}"
        )

    def model(self, candidates: Mapping[str, Candidate]) -> Model | None:
        """With outliers no family is true, so there is a true model only if the family is not in question.

        It always has an intercept, which takes up the noise's mean and that of one-sided outliers.
        """
        families = {getattr(candidate, "family", None) or "normal" for candidate in candidates.values()}
        if self.outliers and len(families) > 1:
            return None
        degree = int(np.flatnonzero(self.coefficients).max(initial=0))
        formula = f"y ~ poly(x, {degree})" if degree else "y ~ 1"
        return Model(formula, families.pop() if len(families) == 1 else "normal")


class FittedTruth:
    """Rows drawn with replacement from a table, each with a new response from a fit at its posterior mean.

    With group terms, whole groups are drawn, and each gets new effects.
    """

    def __init__(
        self,
        fit: RegressionFit,
        table: pd.DataFrame,
        rivals: Sequence[Formula],
        frequencies: Frequencies | None = None,
    ) -> None:
        self.frequencies = frequencies
        self._formula, self._family, self._table = fit.formula, fit.kind, table.reset_index(drop=True)
        self.rows, self._fitted_rows = len(table), len(fit.target)
        self._new_rows = fit.new_rows
        self.target, self.event_code = fit.target, fit.formula.event_code(table)
        self._record = recorder(fit, table)
        self._groups, self._nested = _groups(table, fit.formula, rivals)

    def __call__(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        rows, labels = self._some_groups(n, rng) if self._groups else (rng.integers(self.rows, size=n), {})
        sample = self._table.take(rows).reset_index(drop=True).assign(**labels)
        return sample.assign(**self._record(rows, self._new_rows.simulate(sample, rng), rng))

    def _some_groups(self, n: int, rng: np.random.Generator) -> tuple[Ints, dict[str, Any]]:
        """The rows, and a label of its own for each time that a group is drawn, in each of its columns."""
        members, chosen, count = self._groups, list[Ints](), 0
        while count < n:
            chosen.append(members[rng.integers(len(members))])
            count += len(chosen[-1])
        rows, copies = (
            np.concatenate(chosen)[:n],
            np.repeat(np.arange(len(chosen)), [len(c) for c in chosen])[:n],
        )
        return rows, {
            name: pd.factorize(copies * self.rows + codes[rows])[0] + 1
            for name, codes in self._nested.items()
        }

    def __str__(self) -> str:
        # A fit that was given ready may have had other rows than the table.
        rows = rows_in_words(self._fitted_rows, self.frequencies if self._fitted_rows == self.rows else None)
        return f"{self._formula.text} ({self._family}), as fitted to {rows}"

    def model(self, candidates: Mapping[str, Candidate]) -> Model:
        return Model(self._formula.text, self._family)


def _groups(
    table: pd.DataFrame, truth: Formula, rivals: Sequence[Formula]
) -> tuple[list[Ints], dict[str, Ints]]:
    """The rows of each group to draw, and the codes of the grouping columns that are nested in those.

    The groups are of the truth's outermost factor or, among crossed ones, of that with the most groups.
    """
    formulas, fixed = [truth, *rivals], truth.predictors(table)
    columns = {name for each in formulas for name in each.grouping_columns(table) if name not in fixed}
    codes = {name: pd.factorize(table[name])[0] for name in sorted(columns)}
    inside = {
        outer: {
            n: own for n, own in codes.items() if pd.Series(codes[outer]).groupby(own).nunique().max() == 1
        }
        for outer in codes
        if outer in truth.grouping_columns(table)
    }
    if not inside:
        return [], {}
    drawn = max(inside, key=lambda name: (len(inside[name]), codes[name].max()))
    return list(pd.Series(codes[drawn]).groupby(codes[drawn]).indices.values()), inside[drawn]


def as_simulator(
    given: Any, data: Any, candidates: Mapping[str, Candidate], seed: int, weights: Any = None, **guides: Any
) -> Any:
    """A function of n and a random generator, from any truth that `study` takes."""
    if callable(given):
        if data is not None:
            raise InputError("A function makes its own rows, so it has no use for data. Leave data out.")
        return given
    if library_of(given) == "statsmodels":
        (refitted,) = gather([given]).values()
        given = refitted.bind(None, seed)
    if not isinstance(given, str | Model | RegressionFit):
        raise InputError(
            f"Cannot simulate from a {type(given).__name__}. Give a function of n and rng, a Polynomial, "
            "a fitted formula, or a formula with data."
        )
    if isinstance(given, RegressionFit):
        model, table = Model(given.formula.text), given.table if data is None else as_table(data)
    elif data is None:
        raise InputError("To simulate from a formula, pass the table to fit it to as data.")
    else:
        model, table = Model(given) if isinstance(given, str) else given, as_table(data)
    try:
        common = common_rows({**candidates, "": model}, table, weights=weights)
    except InputError as error:
        if data is None:
            raise InputError(f"{error} A fit keeps only its own columns: pass the table as data.") from None
        raise
    rows, whole = common.table, common.whole
    assert rows is not None and whole is not None
    named = [find_column(table, name) for name in guides.values() if name is not None]
    rows = rows.assign(**{name: whole[name].array for name in named if name not in rows})
    # Unused columns stay, blank, since a formula may name one in order to remove it.
    rows = rows.reindex(columns=table.columns.unique())
    rivals = [parse(each.formula) for each in candidates.values() if isinstance(each, Model)]
    fit = given if isinstance(given, RegressionFit) else model.fit(rows, seed)
    return FittedTruth(fit, rows, rivals, common.frequencies)


def _finite(values: Any) -> bool:
    return isinstance(values, Sequence | np.ndarray) and all(
        isinstance(value, Real) and np.isfinite(float(value)) for value in values
    )
