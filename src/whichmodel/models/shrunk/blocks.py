"""Sets of columns whose coefficients share a variance. Each has a mean square near 1 over the rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.formulas.smooths import Bends
from whichmodel.models.shrunk.inputs import Values

_SLOPE_AT_EDGE = 2.0  # About that of a curve with sd 1, for each sd of its column.
_CENTRES = 120
_REACH = 1.1  # The surface's inputs together have this sd, in units of its length scale.
_FAVOUR = 0.7  # The power of a column's strength that sets its share of that.


class Block(ABC):
    """The variances of one `kind` are pooled. `columns` are the table's that it reads."""

    kind: str
    columns: tuple[str, ...] = ()

    @abstractmethod
    def __call__(self, values: Values) -> Floats: ...

    def unknown(self, values: Values) -> Floats | float:
        """How much of its variance each row has from a new group."""
        return 0.0

    def doubt(self, values: Values) -> Floats | float:
        """How much of its variance each row has from lying where it was held level."""
        return 0.0


class Given(Block):
    """Columns that are known on the training rows alone."""

    def __init__(self, kind: str, matrix: Floats) -> None:
        self.kind, self._matrix = kind, matrix

    def __call__(self, values: Values) -> Floats:
        return self._matrix


class Line(Block):
    kind = "line"

    def __init__(self, column: str) -> None:
        self.columns = (column,)

    def __call__(self, values: Values) -> Floats:
        return values.plain[self.columns[0]]


class Evened(Line):
    """It lets the effect of a skewed amount level off, as a log would."""

    kind = "evened"

    def __call__(self, values: Values) -> Floats:
        return values.evened[self.columns[0]]


class Curve(Block):
    kind = "curve"

    def __init__(self, column: str, training: Values, knots: int) -> None:
        self.columns, self._bends = (column,), Bends(training.evened[column][:, 0], knots)

    def __call__(self, values: Values) -> Floats:
        return self._bends(values.evened[self.columns[0]][:, 0])

    def doubt(self, values: Values) -> Floats:
        return (_SLOPE_AT_EDGE * values.beyond[self.columns[0]]) ** 2


class Product(Block):
    kind = "product"

    def __init__(self, first: str, second: str) -> None:
        self.columns = first, second

    def __call__(self, values: Values) -> Floats:
        first, second = (values.evened[name] for name in self.columns)
        return (first[:, :, None] * second[:, None]).reshape(values.rows, first.shape[1] * second.shape[1])


class Surface(Block):
    """A smooth function of all the columns at once: a Gaussian process with a Matérn 3/2 covariance.

    It is reduced to its values at some of the training rows (Rasmussen and Williams 2006, section 8.3).
    """

    kind = "surface"

    def __init__(self, strengths: Mapping[str, float], training: Values, rng: np.random.Generator) -> None:
        scales = np.array(list(strengths.values())) ** _FAVOUR + 1e-100
        self._scales = dict(zip(strengths, _REACH * scales / np.linalg.norm(scales), strict=True))
        places = self._places(training)
        self._centres = places[rng.permutation(training.rows)[:_CENTRES]]
        variances, axes = np.linalg.eigh(self._covariances(self._centres))
        kept = variances > 1e-8 * variances.max()
        self._whiten = axes[:, kept] / np.sqrt(variances[kept])
        self._whiten /= np.sqrt((self._covariances(self._centres) @ self._whiten).var(0).sum()) or 1

    def __call__(self, values: Values) -> Floats:
        return self._covariances(self._places(values)) @ self._whiten

    def _places(self, values: Values) -> Floats:
        return np.hstack([scale * values.evened[name] for name, scale in self._scales.items()])

    def _covariances(self, places: Floats) -> Floats:
        squares = (places**2).sum(1)[:, None] + (self._centres**2).sum(1) - 2 * places @ self._centres.T
        distances = np.sqrt(3 * np.maximum(squares, 0))
        return (1 + distances) * np.exp(-distances)


class Components(Block):
    """Ridge regression on very many columns, through the leading principal components of them all."""

    kind = "components"

    def __init__(self, columns: Sequence[str], training: Values, most: int) -> None:
        self._columns = columns
        _, sizes, axes = np.linalg.svd(self._joined(training), full_matrices=False)
        self._axes = axes[:most].T * np.sqrt(training.rows) / np.linalg.norm(sizes[:most])

    def __call__(self, values: Values) -> Floats:
        return self._joined(values) @ self._axes

    def _joined(self, values: Values) -> Floats:
        return np.hstack([values.plain[name] for name in self._columns])


@dataclass(frozen=True)
class GroupEffects(Block):
    """An intercept for each of so many groups, or their `slope` in an amount."""

    group: str
    count: int
    slope: str | None = None

    @property
    def kind(self) -> str:  # type: ignore[override]
        return f"({self.slope or 1}|{self.group})"

    def __call__(self, values: Values) -> Floats:
        return (values.groups[self.group][:, None] == np.arange(self.count)) * self._loadings(values)

    def unknown(self, values: Values) -> Floats:
        return (values.groups[self.group] < 0) * self._loadings(values)[:, 0] ** 2

    def _loadings(self, values: Values) -> Floats:
        return np.ones((1, 1)) if self.slope is None else values.plain[self.slope]
