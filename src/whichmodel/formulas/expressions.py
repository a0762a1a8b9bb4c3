"""What may be written inside a function or as a response."""

from whichmodel.core.errors import InputError
from whichmodel.core.wording import listed
from whichmodel.formulas.categories import label
from whichmodel.formulas.functions import (
    COMPARISONS,
    LOGIC,
    OUTERMOST,
    RESPONSES,
    ROW_WISE,
)
from whichmodel.formulas.limits import MAX_EXPONENT
from whichmodel.formulas.syntax import Node


def check_expression(node: Node) -> None:
    """Refuse whatever could not be evaluated on any table."""
    if "%in%" in node.signs:
        items = node.args[1].args if len(node.args) == 2 and node.args[1].kind == "list" else ()
        if not items or not all(map(is_constant, items)):
            raise InputError(f'{node} needs a list of values on its right, as in site %in% c("a", "b").')
        check_expression(node.args[0])
        return
    if fault := _fault(node):
        raise InputError(fault)
    for part in node.args:
        if part.kind != "string" or not _compares(node):
            check_expression(part)


def _fault(node: Node) -> str | None:
    if node.calls(*RESPONSES):
        return f"{node} is a response, so it must stand on its own, left of ~."
    if node.calls(*OUTERMOST):
        return f"{node} must stand on its own, and cannot be part of a calculation."
    if node.kind == "call":
        counts = list(ROW_WISE.get(node.name, [1]))
        if len(node.args) not in counts or any(arg.kind == "keyword" for arg in node.args):
            hint = f" For each row's own, write p{node.name}(a, b)." if node.name in ("min", "max") else ""
            plural = "" if counts == [1] else "s"
            return f"In {node}, {node.name} takes {listed(counts, last='or')} unnamed argument{plural}.{hint}"
    if node.kind == "string":
        return f"The text {node} can only be compared with a column. A column's name goes in `backticks`."
    if node.kind in ("dot", "list", "keyword"):
        return f"{str(node)!r} cannot be part of a calculation. Use columns, numbers and functions."
    if ":" in node.signs:
        return f"In {node}, a colon has no meaning inside a function. Multiply with *."
    if _compares(node) and len(node.args) > 2:
        return f"{node} chains comparisons. Join them with &, as in I(x > 0 & x < 1)."
    if node.signs == ("**",) and abs(literal(node.args[1]) or 0) > MAX_EXPONENT:
        return f"The exponent in {node} is past the limit of {MAX_EXPONENT}. Use a smaller one."
    return None


def literal(node: Node) -> float | None:
    """The value of a plain number, with or without a minus."""
    if node.kind == "prefix" and node.name == "-" and node.args[0].kind == "number":
        return -node.args[0].value
    return node.value if node.kind == "number" else None


def unwrapped(node: Node) -> Node:
    return unwrapped(node.args[0]) if node.calls("I") else node


def is_test(node: Node) -> bool:
    """Whether the value is true or false."""
    node = unwrapped(node)
    return _compares(node) or bool(LOGIC.keys() & node.signs) or (node.kind, node.name) == ("prefix", "!")


def _compares(node: Node) -> bool:
    return any(sign in COMPARISONS or sign == "%in%" for sign in node.signs)


def is_constant(node: Node) -> bool:
    return node.kind == "string" or literal(node) is not None


def level_named(node: Node) -> str:
    """The level that a string, a number or True stands for."""
    if node.kind == "string":
        return node.name
    return node.text.title() if node.text.isalpha() else label(literal(node))
