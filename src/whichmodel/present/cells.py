"""A table as text, for any medium to lay out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from whichmodel.present.digits import Writer, all_whole, column_writer, is_number, row_writer
from whichmodel.present.labels import LONGEST, Labels, labels_for
from whichmodel.present.summary import Table
from whichmodel.present.text import printable

# As wide as a digit and as a decimal point. They pad numbers on the right, so that the points line up.
DIGIT_SPACE, POINT_SPACE = "\u2007", "\u2008"
_ERRORS = ("se", "sd", "±")


@dataclass(frozen=True)
class Row:
    """A `minor` row holds one end of the intervals of the row above."""

    mark: str
    name: str
    cells: list[str]
    minor: bool = False


@dataclass(frozen=True)
class Cells:
    """`corner` heads the rows' names; `numeric` says which columns align to the right.

    `labels` stand in for any long formulas. The `ragged` columns have rows of differing precision.
    """

    corner: str
    headings: list[str]
    numeric: list[bool]
    rows: list[Row]
    labels: Labels
    ragged: list[int]

    def aligned(self, digit: str = DIGIT_SPACE, point: str = POINT_SPACE) -> "Cells":
        """With the decimal points of the ragged columns under one another, once they are flush right."""
        rows = [replace(row, cells=list(row.cells)) for row in self.rows]
        for column in self.ragged:
            plain = [row for row in rows if row.cells[column] and "e" not in row.cells[column]]
            places = [len(row.cells[column].partition(".")[2]) for row in plain]
            most = max(places, default=0)
            for row, own in zip(plain, places, strict=True):
                row.cells[column] += point * (own == 0 < most) + digit * (most - own)
        return replace(self, rows=rows)


def cells(table: Table, first: Table | None = None, most: float = LONGEST) -> Cells:
    """Models get labels if a formula has over `most` characters. They are as in the `first` table."""
    labels = _labels(table, first, most)
    columns = [(name, column.tolist()) for name, column in table.values.items()]
    ends = [end.to_numpy() for end in table.bounds or ()]
    by_column = []
    for at, (name, values) in enumerate(columns):
        # An accuracy of exactly 1 is no count: its interval needs decimals.
        shown = [*values, *(bound for end in ends for bound in end[:, at])] if all_whole(values) else values
        by_column.append(column_writer(shown, (table.decimals or {}).get(name), name in table.p_values))
    shared = {name: at for at, (name, _) in enumerate(columns) if name in table.by_row}
    rows = []
    for position, label in enumerate(table.values.index):
        values, writers = [column[position] for _, column in columns], by_column
        if shared:
            own = _row_writer({name: values[at] for name, at in shared.items()})
            writers = [own if at in shared.values() else write for at, write in enumerate(by_column)]
        name = _joined(labels.short.get(label, label))
        rows.append(Row((table.marks or {}).get(label, ""), name, _written(writers, values)))
        for name, end in zip(("95% from", "to"), ends, strict=False):
            rows.append(Row("", name, _written(writers, end[position]), minor=True))
    return Cells(
        _joined(tuple(name for name in table.values.index.names if name is not None)),
        [_joined(name) for name, _ in columns],
        [any(map(is_number, values)) for _, values in columns],
        rows,
        labels,
        list(shared.values()),
    )


def column_blocks(widths: Sequence[float], room: float) -> Iterator[list[int]]:
    """The columns in order, as many at a time as fit."""
    block: list[int] = []
    for column, width in enumerate(widths):
        if block and sum(widths[at] for at in block) + width > room:
            yield block
            block = []
        block.append(column)
    yield block


def _labels(table: Table, first: Table | None, most: float) -> Labels:
    """So "…" has one meaning in all the tables of a result, as far as it can."""
    if table.values.index.name != "model":
        return Labels()
    names = set(table.values.index)
    among = first.values.index if first and names <= set(first.values.index) else names
    return labels_for(among, most).only(names)


def _row_writer(values: dict[str, float]) -> Writer:
    """The first column is the estimate."""
    error = next((values[name] for name in _ERRORS if name in values), math.nan)
    estimate, *others = values.values()
    return row_writer(estimate, error, others)


def _written(writers: Sequence[Writer], values: Sequence[float]) -> list[str]:
    return [write(value) for write, value in zip(writers, values, strict=True)]


def _joined(label: object) -> str:
    return ", ".join(map(printable, label if isinstance(label, tuple) else (label,)))
