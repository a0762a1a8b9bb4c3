"""The algebra of terms, after Wilkinson and Rogers: + - : * / ** %in% and the dot."""

from collections.abc import Collection, Iterable, Sequence

from whichmodel.core.errors import InputError
from whichmodel.formulas.functions import BARS
from whichmodel.formulas.limits import MAX_ORDER, MAX_TERMS
from whichmodel.formulas.syntax import Node, column_node

# A term is a set of factors, by their numbers. A dict serves as an ordered set of terms.
Term = frozenset[int]
Terms = dict[Term, None]

# Bounds the time spent on a formula that makes the same terms again and again.
_MAX_STEPS = 300_000


class TermExpansion:
    """The right side of a formula, multiplied out. `others` are the columns that a dot stands for.

    `terms` come in R's order: main effects, then pairs, and so on. `idle` holds what was subtracted without
    being there, and `nestings` each use of / with the factors on its left. `groups` are the terms with a bar.
    """

    def __init__(self, right: Node, others: Sequence[str] = ()) -> None:
        self.intercept = True
        self.offsets: dict[Node, None] = {}
        self.groups: dict[Node, None] = {}
        self.subtracted: set[str] = set()
        self.idle: list[Node] = []
        self.nestings: list[tuple[Node, Term]] = []
        self._numbers: dict[Node, int] = {}
        self._others = others
        self._dot: list[Term] = []
        self._steps = 0
        self.terms = sorted(self._expand(right, sign=1), key=len)
        self.factors = list(self._numbers)

    def _expand(self, node: Node, sign: int) -> Terms:
        """`sign` is 1 where the node is added to the model, -1 where subtracted, and 0 inside a product."""
        if node.kind == "dot":
            self._dot = self._dot or [self._term(column_node(name)) for name in self._others]
            return self._join({}, self._dot)
        if node.kind == "number" and sign and node.value in (0, 1):
            self.intercept = (node.value == 1) == (sign == 1)
            return {}
        if node.calls("offset"):
            if sign != 1:
                raise InputError(f"{node} can only be added to a formula, as in y ~ x + offset(log(time)).")
            self.offsets[node] = None
            return {}
        if is_group_term(node):
            if sign != 1:
                raise InputError(f"({node}) can only be added to a formula, as in y ~ x + (1|g).")
            self.groups[node] = None
            return {}
        if node.kind == "prefix" and node.name != "!":
            return self._sum([(node.name, node.args[0])], sign)
        if node.kind == "infix" and node.signs[0] in "+-":
            return self._sum(zip(("+", *node.signs), node.args, strict=True), sign)
        if node.kind == "infix" and set(node.signs) <= {"*", ":", "/", "%in%", "**"}:
            return self._power(node) if node.signs == ("**",) else self._product(node)
        if node.kind not in ("column", "call"):
            raise InputError(_not_a_term(node))
        return {self._term(node): None}

    def _term(self, factor: Node) -> Term:
        return frozenset([self._numbers.setdefault(factor, len(self._numbers))])

    def _sum(self, parts: Iterable[tuple[str, Node]], sign: int) -> Terms:
        terms: Terms = {}
        for operator, part in parts:
            if operator == "+":
                self._join(terms, self._expand(part, sign))
                continue
            self.subtracted.update(name.casefold() for name in part.columns())
            removed = self._expand(part, -sign)
            if removed and terms.keys().isdisjoint(removed):
                self.idle.append(part)
            for term in removed:
                terms.pop(term, None)
        return terms

    def _product(self, node: Node) -> Terms:
        if any(arg.kind == "number" for arg in node.args):
            raise InputError(f"In {node} the signs combine terms. For arithmetic write I({node}).")
        terms, dotted = self._expand(node.args[0], 0), has_dot(node)
        for operator, part in zip(node.signs, node.args[1:], strict=True):
            other = self._expand(part, 0)
            if len(other) == 1 and other == terms and not dotted:
                raise InputError(_not_a_power(node, part, "2"))
            if operator == ":":
                terms = self._pairs(terms, other)
            elif operator == "*":
                pairs = self._pairs(terms, other)
                terms = self._join(self._join(terms, other), pairs)
            elif operator == "/":
                self.nestings.append((node, outer := self._whole(terms)))
                terms = self._join(terms, self._pairs([outer], other))
            else:
                terms = self._pairs(terms, [self._whole(other)])
        return terms

    def _power(self, node: Node) -> Terms:
        base, exponent = node.args
        single = self._expand(base, 0) if base.kind != "number" else {}
        if len(single) < 2 and not has_dot(base):
            raise InputError(_not_a_power(node, base, str(exponent)))
        if exponent.kind != "number" or not exponent.value.is_integer() or exponent.value < 1:
            raise InputError(
                f"{node} means all interactions up to that order, which must be a whole number. "
                f"For a power write I({node})."
            )
        terms, newest = dict(single), list(single)
        for _ in range(min(int(exponent.value), len(single)) - 1):
            newest = [term for term in self._pairs(single, newest) if term not in terms]
            self._join(terms, newest)
        return terms

    def _whole(self, terms: Terms) -> Term:
        self._spend(len(terms))
        return frozenset().union(*terms)

    def _pairs(self, left: Collection[Term], right: Collection[Term]) -> Terms:
        pairs: Terms = {}
        for term in left:
            made = [term | other for other in right]
            if max(map(len, made), default=0) > MAX_ORDER:
                raise InputError(f"An interaction has more than the limit of {MAX_ORDER} factors. Use fewer.")
            self._join(pairs, made)
        return pairs

    def _join(self, terms: Terms, more: Collection[Term]) -> Terms:
        self._spend(len(more))
        terms.update(dict.fromkeys(more))
        if len(terms) > MAX_TERMS:
            raise InputError(
                f"The formula has more than the limit of {MAX_TERMS:,} terms. "
                "Use fewer columns, or only low interactions, as in (a + b + c)**2."
            )
        return terms

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise InputError("Multiplying the formula out passes the limit on work. Use fewer interactions.")


def is_group_term(node: Node) -> bool:
    return node.kind == "infix" and node.signs[0] in BARS


def has_dot(node: Node) -> bool:
    return any(part.kind == "dot" for part in node.walk())


def _not_a_power(node: Node, base: Node, exponent: str) -> str:
    inner = f"({base})" if base.kind == "infix" else base
    curve = f"poly({base}, {exponent}) for a polynomial, or " if exponent.isdecimal() else ""
    return f"In a formula {node} is not a power. Write {curve}I({inner}**{exponent}) for that power alone."


def _not_a_term(node: Node) -> str:
    if node.kind == "number":
        return (
            f"The number {node} is not a term here: 1 adds the intercept and 0 removes it. "
            f"Put arithmetic in I(), or write `{node}` for a column of that name."
        )
    if node.kind == "string":
        return f"{node} is text, not a term. A column's name goes in backticks: `{node.name[:60]}`."
    if node.kind == "list":
        return f"{node} is a list, not a term. Join terms with +, and write C(x) for a category."
    return f"{node} is a calculation, not a term. Write I({node})."
