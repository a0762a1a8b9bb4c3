"""What the user asks of a search, and the plan that answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import EXTENDED_BIC
from whichmodel.engine.rows import CommonRows
from whichmodel.engine.search.criterion import SearchBasis
from whichmodel.engine.search.found import Searcher


@dataclass(frozen=True)
class Request:
    """`held_out` has the arguments of `common_rows`."""

    text: str
    keep: Sequence[str]
    families: Sequence[str]
    basis: str | None
    seed: int
    held_out: Mapping[str, Any]

    def basis_for(self, factors: Sequence[str], is_plain: bool) -> SearchBasis:
        """A likelihood takes the rows to be independent, but for the `factors` that it has group terms for.

        Extended BIC can add the groups' intercepts to a plain formula.
        """
        group, time = self.held_out["group"], self.held_out["time"]
        has_term = isinstance(group, str) and group.casefold() in map(str.casefold, factors)
        allowed_for = group is None or has_term or (is_plain and self.basis in (None, EXTENDED_BIC))
        dependent = time is not None or not allowed_for
        basis = SearchBasis(self.basis or ("cv" if dependent else EXTENDED_BIC))
        if dependent and basis.quantity.ranks.single_rows:
            raise InputError(
                f"The basis {basis.name} is about single rows, so it cannot test a group or the future. "
                "Leave the basis out."
            )
        return basis


@dataclass(frozen=True, eq=False)
class Plan:
    """`left_out` gives the reason for each column that a search from the response alone does not use."""

    searcher: Searcher
    rows: CommonRows
    findings: Sequence[Finding] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
