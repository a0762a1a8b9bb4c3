"""The things that a term multiplies together: a column, an expression, a category, a curve."""

import math
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.wording import counted, listed
from whichmodel.formulas.categories import Category
from whichmodel.formulas.expressions import check_expression, is_constant, level_named, literal
from whichmodel.formulas.limits import MAX_DEGREE, MAX_SMOOTH_LEVELS, MAX_SPLINE_COLUMNS
from whichmodel.formulas.polynomials import OrthogonalPolynomials
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.smooths import FEWEST_KNOTS, Smoother, SmoothShape
from whichmodel.formulas.splines import Spline, place_knots
from whichmodel.formulas.syntax import Node

_OPTIONS = {
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree"),
    "ns": ("df", "knots"),
    "s": ("by", "k"),
    "C": ("ref",),
    "offset": (),
}
_MAX_SPLINE_DEGREE = 10


@dataclass(frozen=True, eq=False)
class Factor:
    """`node` is the factor as written and `inner` the expression that it reads. This is one column."""

    node: Node
    inner: Node
    width: int = 1

    def is_category(self, scope: Scope) -> bool:
        return scope.holds_levels(self.node)

    def category(self, scope: Scope) -> Category:
        return scope.category(self.inner)

    def numbers(self, scope: Scope) -> Floats:
        """Rows × width."""
        return scope.numbers(self.inner, self.node)[:, None]

    def names(self) -> list[str]:
        if self.inner is self.node:
            return [self.node.text]
        return [f"{self.node.text}[{index + 1}]" for index in range(self.width)]

    def _varied(self, scope: Scope) -> Floats:
        """The inner values, which must be enough to tell the columns and the intercept apart."""
        x = scope.numbers(self.inner, self.node)
        if scope.new or len(set(x[: 2 * self.width + 2].tolist())) > self.width:
            return x
        if (distinct := len(np.unique(x))) <= self.width:
            raise InputError(
                f"{self.node} needs at least {self.width + 1} distinct values, but {self.inner} has "
                f"{distinct}. Ask for a simpler curve."
            )
        return x


@dataclass(frozen=True, eq=False)
class Levels(Factor):
    reference: str | None = None

    def is_category(self, scope: Scope) -> bool:
        return True

    def category(self, scope: Scope) -> Category:
        category = scope.category(self.inner)
        if self.reference is None or scope.new:
            return category
        levels = list(category.levels)
        levels.insert(0, levels.pop(category.position(self.reference)))
        return category.recoded(levels, scope.table.index)


@dataclass(frozen=True, eq=False)
class _Polynomial(Factor):
    raw: bool = False

    def numbers(self, scope: Scope) -> Floats:
        x = self._varied(scope)
        if self.raw:
            columns = x[:, None] ** np.arange(1.0, self.width + 1)
        elif scope.new:
            columns = scope.memory[self.node.text](x)
        else:
            basis = scope.memory[self.node.text] = OrthogonalPolynomials(x, self.width, str(self.node))
            return basis.fitted()
        scope.check_finite(columns, self.node)
        return columns


@dataclass(frozen=True, eq=False)
class _Spline(Factor):
    degree: int = 3
    knots: tuple[float, ...] = ()

    def numbers(self, scope: Scope) -> Floats:
        x = self._varied(scope)
        columns = scope.learn(self.node.text, lambda: self._fit(x))(x)
        scope.check_finite(columns, self.node)
        return columns

    def _fit(self, x: Floats) -> Spline:
        natural = self.node.name == "ns"
        low, high = x.min(), x.max()
        if self.knots and not low < self.knots[0] <= self.knots[-1] < high:
            raise InputError(f"The knots of {self.node} must lie inside the data, from {low:g} to {high:g}.")
        inner = self.width - (1 if natural else self.degree)
        knots = np.array([low, *self.knots, high]) if self.knots else place_knots(x, inner)
        if not (np.diff((knots - low) / (high - low)) > 1e-14).all():
            raise InputError(f"The knots of {self.node} fall together. Use fewer, or take a log first.")
        return Spline(knots, self.degree, natural)


@dataclass(frozen=True, eq=False)
class Smooth(Factor):
    """Its one column is the straight part of the curve, which stays level beyond the data."""

    by: Node | None = None
    most_knots: int | None = None

    def numbers(self, scope: Scope) -> Floats:
        return self.places(scope)[0][:, None]

    def places(self, scope: Scope) -> tuple[Floats, Ints]:
        """Each row's value, and the number of its curve."""
        if not scope.new:
            return self.smoother(scope).x, self.smoother(scope).levels
        shape, levels = self.shape(scope), np.zeros(scope.rows, np.intp)
        if self.by is not None:
            levels = scope.category(self.by).recoded(shape.levels, scope.table.index).codes
        return scope.numbers(self.inner, self.node).clip(*shape.ends[:, levels]), levels

    def smoother(self, scope: Scope) -> Smoother:
        """Of the fitted rows."""
        return scope.learn(self.node.text, lambda: self._fit(scope))

    def shape(self, scope: Scope) -> SmoothShape:
        """For new rows."""
        return scope.memory[self.node.text]

    def names(self) -> list[str]:
        return [self.node.text]

    def _fit(self, scope: Scope) -> Smoother:
        x, by = scope.numbers(self.inner, self.node), None if self.by is None else scope.category(self.by)
        if (distinct := len(np.unique(x))) < FEWEST_KNOTS:
            raise InputError(
                f"{self.node} needs at least {FEWEST_KNOTS} distinct values, but {self.inner} has "
                f"{distinct}. Write {self.inner} alone."
            )
        amounts = (
            None if self.by is None or scope.holds_levels(self.by) else scope.numbers(self.by, self.node)
        )
        if amounts is not None and (amounts % 1).any():
            raise InputError(
                f"In {self.node}, by must be a category, but {self.by} holds fractions. For a slope in "
                f"{self.by} that changes along {self.inner}, write ns({self.inner}, df=4) * {self.by}."
            )
        if by is not None and len(by.levels) > MAX_SMOOTH_LEVELS:
            raise InputError(
                f"In {self.node}, {self.by} has {len(by.levels):,} levels, past the limit of "
                f"{MAX_SMOOTH_LEVELS}. For many groups write s({self.inner}) + ({self.inner}|{self.by})."
            )
        return Smoother(self.node.text, self.inner.text, x, by, self.most_knots)


def read_factor(node: Node) -> Factor:
    """Check everything about a factor that does not depend on the table."""
    if node.calls("ordered"):
        raise InputError(
            f"ordered() is for a response. For a predictor write C({node.args[0] if node.args else 'x'})."
        )
    if node.calls("cbind"):
        raise InputError(f"{node} belongs on the left of ~, as the response of a binomial model.")
    inner, options = _arguments(node) if node.calls(*_OPTIONS) else (node, {})
    check_expression(inner)
    if not inner.columns() and not node.calls("offset"):
        raise InputError(f"{node} uses no column, so it is the same in every row. Drop it.")
    if node.calls("poly"):
        raw = options.get("raw")
        if raw and raw.text not in ("True", "TRUE", "T", "False", "FALSE", "F"):
            raise InputError(f"In {node}, raw must be True or False.")
        degree = _whole(node, options, "degree", 1, MAX_DEGREE)
        return _Polynomial(node, inner, degree, raw is not None and raw.text[0] == "T")
    if node.calls("bs", "ns"):
        return _read_spline(node, inner, options)
    if node.calls("s"):
        return _read_smooth(node, inner, options)
    if node.calls("C"):
        reference = options.get("ref")
        if reference and not is_constant(reference):
            raise InputError(f'In {node}, the reference must be a level, as in C(site, ref="north").')
        return Levels(node, inner, reference=level_named(reference) if reference else None)
    return Factor(node, inner)


def _arguments(node: Node) -> tuple[Node, dict[str, Node]]:
    allowed = _OPTIONS[node.name]
    unnamed = [arg for arg in node.args if arg.kind != "keyword"]
    options = dict(zip(allowed, unnamed[1:], strict=False))
    options |= {arg.name: arg.args[0] for arg in node.args if arg.kind == "keyword" and arg.name in allowed}
    if not unnamed or len(options) != len(node.args) - 1:
        then = f", then at most {listed(allowed)}" if allowed else ""
        raise InputError(f"{node} has the wrong arguments. It takes one column or expression{then}.")
    return unnamed[0], options


def _whole(node: Node, options: dict[str, Node], name: str, default: int, most: int, least: int = 1) -> int:
    if name not in options:
        return default
    value = literal(options[name])
    if value is None or not value.is_integer() or not least <= value <= most:
        hint = " To try several, write a range such as 1..5." if value is None else ""
        raise InputError(
            f"In {node}, {name} must be a whole number from {least} to the limit of {most}.{hint}"
        )
    return int(value)


def _read_smooth(node: Node, inner: Node, options: dict[str, Node]) -> Factor:
    if sum(arg.kind != "keyword" for arg in node.args) > 1:
        raise InputError(f"{node} can smooth only one column. Write s(a) + s(b), or s(a, by=g).")
    by = options.get("by")
    by = by.args[0] if by and by.calls("C") and len(by.args) == 1 else by
    if by is not None and by.kind != "column":
        raise InputError(f"In {node}, by must be a column of categories, with no quotes.")
    most_knots = _whole(node, options, "k", 0, MAX_SPLINE_COLUMNS, FEWEST_KNOTS)
    return Smooth(node, inner, by=by, most_knots=most_knots or None)


def _read_spline(node: Node, inner: Node, options: dict[str, Node]) -> Factor:
    degree = _whole(node, options, "degree", 3, _MAX_SPLINE_DEGREE)
    least = 1 if node.name == "ns" else degree
    if "knots" not in options:
        if node.name == "ns" and "df" not in options:
            raise InputError(f"{node} needs df or knots. Try df=4.")
        return _Spline(node, inner, _whole(node, options, "df", least, MAX_SPLINE_COLUMNS, least), degree)
    given = options["knots"].args if options["knots"].kind == "list" else [options["knots"]]
    knots = sorted({knot for knot in map(literal, given) if knot is not None and math.isfinite(knot)})
    if "df" in options or not knots or len(knots) != len(given):
        raise InputError(f"{node} needs either df, or knots that are distinct numbers, as in knots=[2, 5].")
    if (width := least + len(knots)) > MAX_SPLINE_COLUMNS:
        raise InputError(f"{node} has {counted(width, 'column')}, past the limit of {MAX_SPLINE_COLUMNS}.")
    return _Spline(node, inner, width, degree, tuple(knots))
