"""A formula's terms one by one, as text from which other formulas can be written."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from whichmodel.formulas.coding import Term
from whichmodel.formulas.factors import Smooth
from whichmodel.formulas.groups import GroupTerm
from whichmodel.formulas.recipe import RightSide


@dataclass(frozen=True, eq=False)
class WrittenTerm:
    """One is marginal to another whose `parts` include all of its own. A group term has no `factors`."""

    text: str
    parts: frozenset[Hashable]
    factors: Term = ()

    @property
    def is_latent(self) -> bool:
        """Whether it has a variance."""
        return not self.factors or isinstance(self.factors[0], Smooth)


@dataclass(frozen=True, eq=False)
class Outline:
    """`tail` is any predictor of another parameter, from its semicolon on."""

    response: str
    terms: Sequence[WrittenTerm]
    intercept: bool
    offsets: Sequence[str]
    tail: str

    @classmethod
    def of(cls, response: str, right: RightSide, groups: Sequence[GroupTerm], tail: str) -> "Outline":
        terms = [*map(_fixed, right.terms), *map(_grouped, groups)]
        return cls(response, terms, right.intercept, [offset.node.text for offset in right.offsets], tail)

    def formula(self, terms: Iterable[str]) -> str:
        parts = [*["0"] * (not self.intercept), *terms, *self.offsets]
        return f"{self.response} ~ {' + '.join(parts) or '1'}{self.tail}"


def _fixed(term: Term) -> WrittenTerm:
    written = term[:1] if isinstance(term[0], Smooth) else term
    return WrittenTerm(":".join(f.node.text for f in written), frozenset(f.node for f in term), term)


def _grouped(term: GroupTerm) -> WrittenTerm:
    """A slope that varies includes the fixed slope, and (1|a:b) includes (1|a)."""
    parts: list[Hashable] = [*term.columns, *(factor.node for factor in term.effects.factors)]
    if not term.effects.intercept or not term.correlated:
        parts.append((term.effects.intercept, term.correlated))
    return WrittenTerm(term.text, frozenset(parts))
