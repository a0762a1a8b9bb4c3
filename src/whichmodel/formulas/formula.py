"""A parsed formula, and its names matched to a table's columns."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Needs
from whichmodel.core.wording import listed
from whichmodel.formulas.censoring import event_code, read_bounds
from whichmodel.formulas.design import Design
from whichmodel.formulas.factors import Factor, Levels, Smooth, read_factor
from whichmodel.formulas.groups import GroupDesign, GroupTerm
from whichmodel.formulas.outline import Outline
from whichmodel.formulas.recipe import RightSide
from whichmodel.formulas.response import Response, read_response, read_trials, response_parts
from whichmodel.formulas.sides import group_terms, right_side
from whichmodel.formulas.syntax import Node, column_node, read_sides
from whichmodel.formulas.terms import TermExpansion, has_dot
from whichmodel.tables.columns import find_column
from whichmodel.tables.conventions import conventions_of
from whichmodel.tables.dates import FULL_DATE

_KEYWORDS_OF_COLUMNS = ("by", "time", "event", "lower", "upper")


class Side(NamedTuple):
    right: RightSide
    groups: Sequence[GroupTerm]


@dataclass(frozen=True)
class _Bound:
    """A formula in the spelling of one set of columns. The mean's side is under ""."""

    response: Node
    sides: Mapping[str, Side]
    predictors: tuple[str, ...]
    needs: Needs


class PlainTerm(NamedTuple):
    """A term that is a column as it stands, or as a category."""

    column: str
    as_category: bool


class Formula:
    """Made by `parse`. It holds no data, so one formula serves any number of tables.

    `parameters` are those besides the mean that it gives a predictor.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._left, self._rights, self._split = read_sides(text)
        self.parameters = tuple(self._rights)[1:]
        expansions = [TermExpansion(right) for right in self._rights.values()]
        response_parts(self._left)
        sides = [Side(right_side(each), group_terms(each)) for each in expansions]
        factors = [*(read_factor(node) for each in expansions for node in each.factors), *_factors(sides)]
        read = [name for node in (self._left, *(f.inner for f in factors)) for name in node.columns()]
        self.names = tuple(dict.fromkeys([*read, *_grouping_columns(sides)]))
        self.has_groups = any(side.groups for side in sides)
        self.is_multilevel = self.has_groups or any(isinstance(factor, Smooth) for factor in factors)
        self._subtracted = {name for each in expansions for name in each.subtracted}
        self._has_dot = any(map(has_dot, self._rights.values()))
        self.is_censored = self._left.calls("Surv", "censored")
        self.has_offset = bool(expansions[0].offsets)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self.text,)

    def plus(self, term: str) -> str:
        """The text, with one more term for the mean."""
        return f"{self.text[: self._split].strip()} + {term}{self.text[self._split :].strip()}"

    def outline(self, table: pd.DataFrame) -> Outline:
        """The terms of the mean, with any dot spelled out."""
        bound = self._bind(table)
        return Outline.of(bound.response.text, *bound.sides[""], self.text[self._split :].strip())

    def needs(self, table: pd.DataFrame) -> Needs:
        """The columns to keep, response first. The other methods work on a table cut down to them."""
        return self._bind(table, whole=True).needs

    def predictors(self, table: pd.DataFrame) -> list[str]:
        """The columns that the right side reads, with those of offsets, but not those that only group."""
        return list(self._bind(table).predictors)

    def amounts(self, table: pd.DataFrame) -> list[str]:
        """The predictors that are no mere labels, and that have a coefficient, as an offset does not."""
        bound = self._bind(table)
        factors = (f for side in bound.sides.values() for right in _rights(side) for f in right.factors)
        read = dict.fromkeys(name for factor in factors for name in factor.inner.columns())
        return [name for name in read if name not in bound.needs.labels]

    def plain_terms(self, table: pd.DataFrame) -> dict[str, PlainTerm | None]:
        """Each term by its text, with None for one that has to be worked out."""
        terms = self._bind(table).sides[""].right.terms
        return {
            ":".join(f.node.text for f in term): None if term[1:] else _plain(term[0].node) for term in terms
        }

    def only_plain(self, table: pd.DataFrame) -> frozenset[str]:
        """The columns that enter only as plain terms."""
        terms = self._bind(table).sides[""].right.terms
        worked = (f for term in terms for f in term if term[1:] or not _plain(f.node))
        return frozenset(self.predictors(table)) - {name for f in worked for name in f.inner.columns()}

    def response_column(self, table: pd.DataFrame) -> str | None:
        """None where the response has to be worked out."""
        response = self._bind(table).response
        plain = _plain(response_parts(response)[0] if response.calls("ordered") else response)
        return plain.column if plain else None

    def response_columns(self, table: pd.DataFrame) -> list[str]:
        return list(self._bind(table).response.columns())

    def response(self, table: pd.DataFrame) -> Response:
        return read_response(self._bind(table).response, _with_rows(table))

    def bounds(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        """Where a censored response is cut off, in new rows that need not have the response."""
        return read_bounds(self._left, table)

    def counts(self, table: pd.DataFrame) -> list[str]:
        """The columns that give the trials, if there are any."""
        return self.response_columns(table) if self._left.calls("cbind") else []

    def trials(self, table: pd.DataFrame) -> Floats:
        """Of new rows. A table without the counts has one for each, so that the mean is the probability."""
        return read_trials(self._left, table)

    def event_code(self, table: pd.DataFrame) -> int:
        """Which status of a survival time is the event in these rows: 1 or 2."""
        return event_code(self._bind(table).response, table)

    def design(self, table: pd.DataFrame, parameter: str = "") -> Design:
        return Design(self._bind(table).sides[parameter].right, _with_rows(table))

    def grouping_columns(self, table: pd.DataFrame) -> list[str]:
        return _grouping_columns(self._bind(table).sides.values())

    def group_designs(self, table: pd.DataFrame, parameter: str = "") -> list[GroupDesign]:
        return [GroupDesign(term, table) for term in self._bind(table).sides[parameter].groups]

    def columns_read(self, table: pd.DataFrame) -> list[str]:
        """In the table's order. A table of these alone gives the formula the same terms."""
        needed = set(self._bind(table).needs.columns)
        return [name for name in table.columns if name in needed]

    def side(self, columns: Sequence[str], parameter: str = "") -> Side:
        """Its terms, on a table with these columns."""
        return self._bind(pd.DataFrame(columns=columns)).sides[parameter]

    def _bind(self, table: pd.DataFrame, whole: bool = False) -> _Bound:
        found = tuple([self._find(table, name, whole) for name in self.names])
        if not self._has_dot:
            return _bound(self, found, ())
        guides = conventions_of(table).guides
        return _bound(self, found, tuple(name for name in table.columns.tolist() if name not in guides))

    def _find(self, table: pd.DataFrame, name: str, whole: bool) -> str | None:
        """The table's spelling, or None for the number pi."""
        try:
            column = find_column(table, name)
        except InputError:
            if name == "pi":
                return None
            # A table that was cut down lacks the columns that the formula only removes.
            if not whole and name.casefold() in self._subtracted:
                return name.casefold()
            raise
        if name == "pi" != column:
            raise InputError(f"pi could be the number or a column. Write np.pi or {column}.")
        return column


@lru_cache(maxsize=2048)
def parse(text: str) -> Formula:
    """Check a formula as far as that can be done without a table.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"y": [1.0, 3, 2, 5], "Dose": [1, 2, 3, 4], "site": list("abab")})
    >>> parse("log(y) ~ dose * site").design(table).names
    ['Dose', 'site[b]', 'Dose:site[b]']
    """
    return Formula(text)


@lru_cache(maxsize=2048)
def _bound(formula: Formula, found: tuple[str | None, ...], available: tuple[str, ...]) -> _Bound:
    spellings = dict(zip(formula.names, found, strict=True))
    left = _respelled(formula._left, spellings)
    rights = {name: _respelled(right, spellings) for name, right in formula._rights.items()}
    groups = {
        n: group_terms(TermExpansion(right)) if formula.has_groups else [] for n, right in rights.items()
    }
    responses = left.columns()
    grouping = list(dict.fromkeys(name for terms in groups.values() for t in terms for name in t.columns))
    others, sides = [name for name in available if name not in (*responses, *grouping)], {}
    for parameter, right in rights.items():
        expansion = TermExpansion(right, others)
        if expansion.idle and not has_dot(right):
            raise InputError(
                f"The formula removes {expansion.idle[0]}, which is not among the terms before it. "
                "For a difference write I(a - b)."
            )
        sides[parameter] = Side(right_side(expansion), groups[parameter])
    factors = _factors(sides.values())
    predictors = tuple(dict.fromkeys(name for factor in factors for name in factor.inner.columns()))
    for part in response_parts(left):
        if part.columns() and set(part.columns()) <= {*predictors, *grouping}:
            raise InputError(
                f"The response is among its own predictors. Remove {listed(part.columns(), last='or')} "
                "from the right of ~."
            )
    # Were a removed X cut from the table, the formula's X would come to mean a kept x.
    read = [*responses, *predictors, *grouping]
    kept = {name.casefold() for name in read}
    twins = [name for name in found if name is not None and name.casefold() in kept]
    uses = {*_uses_as_response(left), *(use for factor in factors for use in _uses_in(factor))}
    uses |= {(name, True) for name in grouping}
    labels = frozenset(name for name, _ in uses if (name, False) not in uses)
    return _Bound(left, sides, predictors, Needs(tuple(dict.fromkeys([*read, *twins])), labels))


def _factors(sides: Iterable[Side]) -> list[Factor]:
    return [f for side in sides for right in _rights(side) for f in (*right.factors, *right.offsets)]


def _rights(side: Side) -> list[RightSide]:
    return [side.right, *(term.effects for term in side.groups)]


def _grouping_columns(sides: Iterable[Side]) -> list[str]:
    return list(dict.fromkeys(column for side in sides for term in side.groups for column in term.columns))


def _plain(node: Node) -> PlainTerm | None:
    inner = node.args[0] if node.calls("C") and len(node.args) == 1 else node
    return PlainTerm(inner.name, inner is not node) if inner.kind == "column" else None


def _uses_as_response(node: Node) -> Iterable[tuple[str, bool]]:
    by_name = node.calls("ordered") and any(part.kind == "string" for part in node.walk())
    return [(name, True) for name in node.columns()] if by_name else _uses(node)


def _uses_in(factor: Factor) -> Iterable[tuple[str, bool]]:
    if isinstance(factor, Levels) and factor.inner.kind == "column":
        return [(factor.inner.name, True)]
    return _uses(factor.inner if isinstance(factor, Smooth) else factor.node)


def _uses(node: Node) -> Iterator[tuple[str, bool]]:
    """Each mention of a column, and whether it takes the values as labels: C(x), x == "a", x %in% c("a")."""
    if node.kind == "column":
        yield node.name, False
        return
    is_match = node.signs in (("==",), ("!=",), ("%in%",)) and any(
        part.kind == "string" and not FULL_DATE.fullmatch(part.name)
        for arg in node.args
        for part in (arg.args if arg.kind == "list" else (arg,))
    )
    for arg in node.args:
        if arg.kind == "column" and (is_match or node.calls("C")):
            yield arg.name, True
        else:
            yield from _uses(arg)


def _respelled(node: Node, spellings: Mapping[str, str | None]) -> Node:
    if node.kind == "keyword" and node.name not in _KEYWORDS_OF_COLUMNS:
        return node
    if node.kind != "column" or node.name not in spellings:
        return replace(node, args=tuple(_respelled(arg, spellings) for arg in node.args))
    name = spellings[node.name]
    return Node("number", value=math.pi, text=node.text) if name is None else column_node(name)


def _with_rows(table: pd.DataFrame) -> pd.DataFrame:
    if not len(table):
        raise InputError("The table has no rows.")
    return table
