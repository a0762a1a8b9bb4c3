"""From the terms of a right side, multiplied out, to its factors, smooths and group terms."""

from collections.abc import Iterator

from whichmodel.core.errors import InputError
from whichmodel.formulas.coding import Term
from whichmodel.formulas.factors import Factor, Levels, Smooth, read_factor
from whichmodel.formulas.groups import GroupTerm
from whichmodel.formulas.recipe import RightSide
from whichmodel.formulas.syntax import Node
from whichmodel.formulas.terms import TermExpansion, has_dot


def right_side(expansion: TermExpansion) -> RightSide:
    factors = [read_factor(node) for node in expansion.factors]
    by = {factor.by for factor in factors if isinstance(factor, Smooth)}
    factors = [Levels(factor.node, factor.node) if factor.node in by else factor for factor in factors]
    terms = [tuple(factors[number] for number in sorted(term)) for term in expansion.terms]
    return RightSide(
        terms=_with_smooths_spelled_out(terms),
        intercept=expansion.intercept,
        offsets=[read_factor(node) for node in expansion.offsets],
        nestings=[(node, tuple(factors[number] for number in outer)) for node, outer in expansion.nestings],
    )


def _with_smooths_spelled_out(terms: list[Term]) -> list[Term]:
    """Their straight parts come first, so that a term which repeats one is the redundant one.

    A smooth by a category has a height and a slope for each level.
    """
    smooths, others = list[Term](), list[Term]()
    for term in terms:
        if len(term) > 1 and (smooth := next((f for f in term if isinstance(f, Smooth)), None)):
            raise InputError(
                f"{smooth.node} cannot be part of an interaction. For a curve in each level of g, "
                f"write s({smooth.inner}, by=g)."
            )
        (smooths if isinstance(term[0], Smooth) else others).append(term)
    for position, (factor,) in enumerate(smooths):
        if isinstance(factor, Smooth) and factor.by is not None:
            levels = _levels_of(factor.by, others)
            smooths[position] = factor, levels
            others = others if (levels,) in others else [(levels,), *others]
    return smooths + others


def _levels_of(column: Node, terms: list[Term]) -> Factor:
    known = (factor for term in terms for factor in term if isinstance(factor, Levels))
    return next((factor for factor in known if factor.inner == column), Levels(column, column))


def group_terms(expansion: TermExpansion) -> list[GroupTerm]:
    """(x|a/b) is two terms: (x|a) and (x|a:b)."""
    return [term for node in expansion.groups for term in _group_terms(node)]


def _group_terms(node: Node) -> Iterator[GroupTerm]:
    if len(node.args) > 2 or has_dot(node):
        raise InputError(f"({node}) is not a group term. Write (1|g), or (x|g) for a slope in each group.")
    (left, right), correlated = node.args, node.signs == ("|",)
    effects = TermExpansion(left)
    if effects.groups or effects.offsets or any(factor.calls("s") for factor in effects.factors):
        raise InputError(
            f"In ({node}) only plain terms can vary by group. For a curve in each, write (ns(x, df=3)|g)."
        )
    if not (effects.terms or effects.intercept):
        raise InputError(f"In ({node}) nothing varies by group. Write (1|{right}).")
    plain = right.kind in ("column", "call") or (set(right.signs) <= set(":/*+") and right.kind == "infix")
    grouping = TermExpansion(right) if plain else None
    columns = [_grouping_column(factor) for factor in grouping.factors] if grouping else []
    if grouping is None or not columns or not all(columns):
        raise InputError(f"In ({node}) the groups must be columns, as in (1|g), (1|a/b) or (1|a:b).")
    side = right_side(effects)
    for term in grouping.terms:
        yield GroupTerm(side, tuple(columns[number] for number in sorted(term)), correlated, left.text)


def _grouping_column(node: Node) -> str:
    inner = node.args[0] if node.calls("C") and len(node.args) == 1 else node
    return inner.name if inner.kind == "column" else ""
