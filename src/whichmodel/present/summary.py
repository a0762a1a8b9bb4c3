"""What any result shows, apart from the medium that shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from whichmodel.core.findings import Finding


@dataclass(frozen=True)
class Table:
    """Unrounded values with their headings. The index names the rows; a missing value is an empty cell.

    Each column is shown at one precision: that in `decimals`, or else one that suits its values. `marks`
    puts a sign before some rows' names, and `caption` explains the signs and headings. `bounds` are
    the two ends of each value's 95% interval, shown under it. In the columns named by `p_values`, a value
    that would round to zero is shown as "<0.001". Those in `by_row` share units that differ from row to row,
    so each row has a precision of its own.
    """

    values: pd.DataFrame
    decimals: dict[str, int] | None = None
    marks: dict[str, str] | None = None
    caption: str = ""
    title: str = ""
    bounds: tuple[pd.DataFrame, pd.DataFrame] | None = None
    p_values: tuple[str, ...] = ()
    by_row: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    """`routine` findings are shown in the report alone. `estimates` come after the verdict.

    `narrower` gives the same with a column fewer in the first table, and no word of that column.
    """

    heading: str
    tables: Sequence[Table]
    verdict: str
    findings: Sequence[Finding]
    routine: Sequence[Finding] = ()
    narrower: Callable[[], "Summary"] | None = None
    estimates: Sequence[Table] = ()

    def with_estimates(self, tables: Sequence[Table]) -> "Summary":
        narrower = self.narrower
        return replace(
            self, estimates=tables, narrower=narrower and (lambda: narrower().with_estimates(tables))
        )
