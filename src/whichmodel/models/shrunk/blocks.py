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


@dataclass(frozen=True, eq=False)
class _OfColumn(Block):
    column: str

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.column,)


class Line(_OfColumn):
    kind = "line"

    def __call__(self, values: Values) -> Floats:
        return values.plain[self.column]


class Evened(Line):
    """It lets the effect of a skewed amount level off, as a log would."""

    kind = "evened"

    def __call__(self, values: Values) -> Floats:
        return values.evened[self.column]


@dataclass(frozen=True, eq=False)
class Curve(_OfColumn):
    bends: Bends
    kind = "curve"

    @classmethod
    def of(cls, column: str, training: Values, knots: int) -> "Curve":
        return cls(column, Bends.of(training.evened[column][:, 0], knots))

    def __call__(self, values: Values) -> Floats:
        return self.bends(values.evened[self.column][:, 0])

    def doubt(self, values: Values) -> Floats:
        return (_SLOPE_AT_EDGE * values.beyond[self.column]) ** 2


@dataclass(frozen=True, eq=False)
class Product(Block):
    first: str
    second: str
    kind = "product"

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.first, self.second

    def __call__(self, values: Values) -> Floats:
        first, second = values.evened[self.first], values.evened[self.second]
        return (first[:, :, None] * second[:, None]).reshape(values.rows, first.shape[1] * second.shape[1])


@dataclass(frozen=True, eq=False)
class Surface(Block):
    """A smooth function of all the columns at once: a Gaussian process with a Matérn 3/2 covariance.

    It is reduced to its values at some of the training rows (Rasmussen and Williams 2006, section 8.3).
    """

    scales: Mapping[str, float]
    centres: Floats
    whiten: Floats
    kind = "surface"

    @classmethod
    def of(cls, strengths: Mapping[str, float], training: Values, rng: np.random.Generator) -> "Surface":
        sizes = np.array(list(strengths.values())) ** _FAVOUR + 1e-100
        scales = dict(zip(strengths, (_REACH * sizes / np.linalg.norm(sizes)).tolist(), strict=True))
        centres = _places(training, scales)[rng.permutation(training.rows)[:_CENTRES]]
        variances, axes = np.linalg.eigh(covariances := _covariances(centres, centres))
        kept = variances > 1e-8 * variances.max()
        whiten = axes[:, kept] / np.sqrt(variances[kept])
        return cls(scales, centres, whiten / (np.sqrt((covariances @ whiten).var(0).sum()) or 1))

    def __call__(self, values: Values) -> Floats:
        return _covariances(_places(values, self.scales), self.centres) @ self.whiten


def _places(values: Values, scales: Mapping[str, float]) -> Floats:
    return np.hstack([scale * values.evened[name] for name, scale in scales.items()])


def _covariances(places: Floats, centres: Floats) -> Floats:
    squares = (places**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * places @ centres.T
    distances = np.sqrt(3 * np.maximum(squares, 0))
    return (1 + distances) * np.exp(-distances)


@dataclass(frozen=True, eq=False)
class Components(Block):
    """Ridge regression on very many columns, through the leading principal components of them all."""

    names: Sequence[str]
    axes: Floats
    kind = "components"

    @classmethod
    def of(cls, names: Sequence[str], training: Values, most: int) -> "Components":
        _, sizes, axes = np.linalg.svd(_joined(training, names), full_matrices=False)
        return cls(names, axes[:most].T * np.sqrt(training.rows) / np.linalg.norm(sizes[:most]))

    def __call__(self, values: Values) -> Floats:
        return _joined(values, self.names) @ self.axes


def _joined(values: Values, names: Sequence[str]) -> Floats:
    return np.hstack([values.plain[name] for name in names])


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
