"""A formula's left side as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.wording import counted, listed, named_rows
from whichmodel.formulas.categories import Category, label
from whichmodel.formulas.expressions import check_expression, is_test, unwrapped
from whichmodel.formulas.functions import BARS
from whichmodel.formulas.scope import Scope
from whichmodel.formulas.syntax import Node, column_node, spelled
from whichmodel.formulas.transform import Transform, read_transform
from whichmodel.tables.labels import plain_event


@dataclass(frozen=True, eq=False)
class Response:
    """`values` are on the original scale, before any `transform`.

    With `trials` they are the successes. Where the response is text, or true and false, they are 1 for the
    level `event` and 0 for the other.
    """

    name: str
    values: Floats
    rows: pd.Index
    trials: Floats | None = None
    transform: Transform | None = None
    event: str | None = None

    @property
    def numeric(self) -> bool:
        return self.event is None

    @cached_property
    def two_valued(self) -> bool:
        """Whether to take it for a binary response. One that the formula transforms or counts is not."""
        if self.trials is not None or self.transform is not None or not self.numeric:
            return not self.numeric
        return len(set(self.values[:8].tolist())) <= 2 and len(np.unique(self.values)) == 2

    def events(self) -> tuple[Floats, str]:
        """The response as 0 and 1, and the value that became 1: of two numbers, the larger."""
        if self.event is not None:
            return self.values, self.event
        other = (self.values != 0) & (self.values != 1)
        if not other.any():
            return self.values, "1"
        if not self.two_valued:
            raise InputError(
                f"{self.name} is not a response with two values: it is {label(self.values[other][0])} in "
                f"{named_rows(self.rows[other][:1])}. Choose another family, or a test such as I(y > 0)."
            )
        event = self.values.max()
        return (self.values == event).astype(np.float64), label(event)


def response_parts(node: Node) -> tuple[Node, ...]:
    """The checked expressions that a response reads: one, or the successes and the failures."""
    if node.calls("cbind") and (len(node.args) != 2 or any(arg.kind == "keyword" for arg in node.args)):
        raise InputError(f"{node} needs two counts: cbind(successes, failures).")
    if not node.columns():
        raise InputError(f"The response {node} uses no column. Put an unusual name in `backticks`.")
    if "+" in node.signs and len(node.columns()) > 1:
        raise InputError(f"A formula has one response, not {node}. For the sum write I({node}).")
    if set(BARS) & set(node.signs):
        raise InputError(f"The response {node} has a |. For counts write cbind(successes, failures).")
    parts = node.args if node.calls("cbind") or (node.calls("C") and len(node.args) == 1) else (node,)
    for part in parts:
        check_expression(part)
    return parts


def read_response(node: Node, table: pd.DataFrame) -> Response:
    scope = Scope(table)
    if node.calls("cbind"):
        successes, failures = (_counts(part, node, scope) for part in node.args)
        return Response(_name(node.args[0]), successes, table.index, trials=successes + failures)
    if node.calls("C"):
        return _binary(_name(node.args[0]), scope.category(node.args[0]), table.index)
    inner = unwrapped(node)
    kind = scope.column(inner.name).dtype.kind if inner.kind == "column" else None
    if kind in ("M", "m"):
        raise InputError(f"The response {node} holds dates or times. Make a column of numbers from it.")
    if scope.holds_levels(inner):
        return _binary(inner.name, scope.category(inner), table.index)
    test = kind == "b" or (kind is None and is_test(inner))
    if kind or test or len(node.columns()) > 1:
        values = scope.numbers(inner, node).copy()
        return Response(_name(inner), values, table.index, event="True" if test else None)
    column = next(part for part in node.walk() if part.kind == "column")
    transform = read_transform(node, column, scope)
    return Response(column.name, scope.numbers(column, column).copy(), table.index, transform=transform)


def _name(node: Node) -> str:
    """A column's own name, or one spelling of an expression, so that equal responses are seen to be equal."""
    node = unwrapped(node)
    if node.kind == "column":
        return node.name
    return spelled(node) if node.kind == "call" else f"I({spelled(node)})"


def _counts(part: Node, whole: Node, scope: Scope) -> Floats:
    values = scope.numbers(part, part)
    counts = np.round(values) + 0.0
    # The tolerance lets in a share times a total, such as 0.07 * 100.
    if (bad := (counts < 0) | (np.abs(values - counts) > 1e-12 * np.maximum(counts, 1e3))).any():
        raise InputError(
            f"{whole} needs whole counts of 0 or more, but {part} is {label(values[bad][0])} in "
            f"{named_rows(scope.table.index[bad][:1])}. Write it as cbind(successes, failures)."
        )
    return counts


def _binary(name: str, category: Category, rows: pd.Index) -> Response:
    levels = category.levels
    if len(levels) != 2:
        test = f"I({column_node(name)} == {levels[0]!r})"
        raise InputError(
            f"The response {name} has {counted(len(levels), 'level')}: {listed(map(repr, levels))}. It must "
            "be numbers or have two levels."
            + (f" For one against the rest, write {test}." if levels[1:] else "")
        )
    event = plain_event(levels) or levels[1]
    return Response(name, (category.codes == levels.index(event)).astype(np.float64), rows, event=event)
