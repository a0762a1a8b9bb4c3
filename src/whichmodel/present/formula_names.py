"""A model's name taken apart, where it is a formula. Any text may be a name, so none is refused."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from whichmodel.formulas.syntax import NAME, NUMBER, QUOTED

_ENCLOSED = re.compile(rf"{QUOTED}|[(\[{{]|[)\]}}]")
# The patterns below read a name whose quotes and brackets have been filled with underscores.
_FORMULA = re.compile(r"([^~;]*[^~;\s])\s*~([^~;]+?)(;.*|(?: \[_*\])?(?: #\d+)?)")
_SIGN = re.compile(r"(?<![*^/:])(?<![*^/:] )(?<![0-9.][eE])[+-]")
_EXPANDS = re.compile(r"[*^/%]|^\(|:\s*[(.]|^\.\s*:")
_GROUP_TERM = re.compile(r"\([^|]*\|+[^|()/*+]*\)")


@dataclass(frozen=True)
class FormulaName:
    """`terms` are as written, and one that is taken away starts with "- ".

    `rest` is whatever follows them: other parameters' predictors, the family or the priors.
    """

    response: str
    terms: tuple[str, ...]
    rest: str

    @cached_property
    def subtracts(self) -> bool:
        """Then the order of the terms matters."""
        return any(term.startswith("- ") and term != "- 1" for term in self.terms)


def take_apart(name: str) -> FormulaName | None:
    """
    >>> take_apart("log(y + 1) ~ a+(1 + a|g) - 1 [student]")
    FormulaName(response='log(y + 1)', terms=('a', '(1 + a|g)', '- 1'), rest=' [student]')
    """
    outer = _outer(name)
    if "…" in name or not (match := _FORMULA.fullmatch(outer)):
        return None
    start, end = match.span(2)
    cuts = [start, *(sign.start() for sign in _SIGN.finditer(outer, start, end)), end]
    pieces = filter(None, (name[left:right].strip() for left, right in pairwise(cuts)))
    terms = tuple("- " * piece.startswith("-") + piece.lstrip("+-").strip() for piece in pieces)
    return FormulaName(name[: match.end(1)], terms, name[end:]) if terms and all(terms) else None


def summed(terms: Iterable[str]) -> str:
    return " ".join(term if term.startswith(("- ", "− ")) else f"+ {term}" for term in terms).removeprefix(
        "+ "
    )


def may_overlap(first: Collection[str], second: Collection[str]) -> bool:
    """Whether two sets of terms, once multiplied out, could have one in common, as a*b and a do."""
    if not any(map(_expands, [*first, *second])):
        return False
    return any(
        (_expands(one) or _expands(other))
        and (_words(one) & _words(other) or "." in _words(one) | _words(other))
        for one in first
        for other in second
    )


@lru_cache(maxsize=1024)
def _expands(term: str) -> bool:
    return term == "." or (not _GROUP_TERM.fullmatch(term) and bool(_EXPANDS.search(_outer(term))))


@lru_cache(maxsize=1024)
def _words(term: str) -> set[str]:
    return {word.strip("`") for word in re.findall(rf"{QUOTED}|{NAME}|{NUMBER}|\.", term)}


def _outer(text: str) -> str:
    """The same length, with what is inside quotes and brackets hidden. Empty if the brackets do not pair."""
    letters, depth, opened = list(text), 0, 0
    for match in _ENCLOSED.finditer(text):
        if match[0] in "([{":
            opened, depth = opened if depth else match.start(), depth + 1
            continue
        closes = match[0] in ")]}"
        if (depth := depth - closes) < 0:
            return ""
        if not depth:
            first, last = (opened if closes else match.start()) + 1, match.end() - 1
            letters[first:last] = "_" * (last - first)
    return "" if depth else "".join(letters)
