"""A summary as text for a terminal. Every string goes in as `Text`, so none is read as markup."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO
from math import inf

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from whichmodel.present.cells import Cells, cells, column_blocks
from whichmodel.present.summary import Summary, Table
from whichmodel.present.text import Remark, printable_lines, remarks, shared_response

_GAP = 2
_NARROWEST_NAMES = 18
_ROOMY_NAMES = 28  # Spare columns go before names get less than this.
_WIDEST_TEXT = 36
_WIDEST_PROSE = 100
# A rule under the headings alone, in ASCII so that any encoding can print it.
_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def as_text(summary: Summary, width: int = 80, styled: bool = False) -> str:
    width = max(width, 40)
    page = StringIO()
    console = Console(
        file=page, width=width, height=25, color_system="standard" if styled else None, force_jupyter=False
    )
    for part in _parts(summary, width):
        console.print(part, width=min(width, _WIDEST_PROSE) if isinstance(part, Text) else None)
    return "\n".join(line.rstrip() for line in page.getvalue().rstrip().split("\n"))


def _parts(summary: Summary, width: int) -> Iterator[RenderableType]:
    while summary.narrower and _layout(summary.tables[0], None, width, _ROOMY_NAMES).cramped:
        summary = summary.narrower()
    yield _prose(summary.heading, "bold")
    first, keys = next(iter(summary.tables), None), set[str]()
    for table in summary.tables:
        yield from _table(table, first, width, keys)
    for paragraph in printable_lines(summary.verdict):
        yield Text()
        yield Text(paragraph)
    for table in summary.estimates:
        yield from _table(table, first, width, keys)
    call = _layout(first, first, width, _NARROWEST_NAMES).content.labels.quoted if first else str
    if shown := remarks(summary.findings, call):
        yield Text()
        yield _remarks(shown, min(width, _WIDEST_PROSE))


def _prose(text: str, style: str = "") -> Text:
    return Text("\n".join(printable_lines(text)), style)


def _remarks(shown: list[Remark], width: int) -> RichTable:
    grid = RichTable.grid()
    grid.add_column(width=2)
    grid.add_column(width=width - 2, overflow="fold")
    for remark in shown:
        warns = remark.severity == "warning"
        text = Text(str(remark))
        text.stylize("bold yellow" if warns else "bold", 0, len(remark.severity))
        grid.add_row("!" if warns else "-", text)
    return grid


@dataclass(frozen=True)
class _Layout:
    """Widths: of the `marks`, of the `names` with them, and of the `columns`."""

    content: Cells
    marks: int
    names: int
    columns: list[int]
    cramped: bool


def _layout(table: Table, first: Table | None, width: int, narrowest_names: int) -> _Layout:
    """Names shorten and then wrap to make room for the numbers, unless that leaves them too `cramped`."""
    content = cells(table, most=inf)
    marks = max((cell_len(row.mark) + 1 for row in content.rows if row.mark), default=0)
    if content.ragged and marks + _longest_name(content) <= _room(content.aligned(" ", " "), width):
        content = content.aligned(" ", " ")
    widths, room = _widths(content, width), _room(content, width)
    if marks + _longest_name(content) > room:
        content = _with_response_as_heading(content)
    if marks + _longest_name(content) > room:
        labelled = cells(table, first, room - marks)
        content = labelled if any("…" in label for label in labelled.labels.short.values()) else content
    longest = marks + _longest_name(content)
    cramped = room < min(longest, max(narrowest_names, longest // 4))
    return _Layout(content, marks, min(longest, width * 2 // 5 if cramped else room), widths, cramped)


def _widths(content: Cells, width: int) -> list[int]:
    return [_column_width(content, column, width) for column in range(len(content.headings))]


def _room(content: Cells, width: int) -> int:
    return width - sum(_widths(content, width)) - _GAP * len(content.headings)


def _table(table: Table, first: Table | None, width: int, keys: set[str]) -> Iterator[RenderableType]:
    """Columns that do not fit continue in a second block. `keys` to labels have been printed already."""
    layout = _layout(table, first, width, _NARROWEST_NAMES)
    yield Text()
    if table.title:
        yield _prose(table.title, "bold")
    for number, block in enumerate(
        column_blocks([own + _GAP for own in layout.columns], width - layout.names)
    ):
        if number:
            yield Text()
        yield _block(layout.content, layout.marks, layout.names, {at: layout.columns[at] for at in block})
    if (key := layout.content.labels.key) and key not in keys:
        keys.add(key)
        yield _prose(key)
    if table.caption:
        yield _prose(table.caption, "dim")


def _longest_name(content: Cells) -> int:
    return max(map(cell_len, [content.corner, *("  " * row.minor + row.name for row in content.rows)]))


def _with_response_as_heading(content: Cells) -> Cells:
    """Where every name is a formula of one response, that is said once."""
    start = shared_response(row.name for row in content.rows) + "~"
    if not content.rows or not all(row.name.startswith(start) for row in content.rows):
        return content
    rows = [replace(row, name=row.name.removeprefix(start).strip()) for row in content.rows]
    return replace(content, corner=start, rows=rows)


def _column_width(content: Cells, column: int, width: int) -> int:
    values = max((cell_len(row.cells[column]) for row in content.rows), default=1)
    widest = min(_WIDEST_TEXT, width // 2)
    heading = min(cell_len(content.headings[column]), widest)
    return max(heading, values if content.numeric[column] else min(values, widest), 1)


def _block(content: Cells, marks: int, names: int, widths: dict[int, int]) -> RichTable:
    table = RichTable(box=_RULE, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    table.add_column(Text(" " * marks + content.corner), width=names, overflow="fold")
    for column, width in widths.items():
        heading = Text(content.headings[column])
        table.add_column(
            heading, width=width, justify="right" if content.numeric[column] else "left", overflow="fold"
        )
    for row in content.rows:
        name = RichTable.grid(expand=True)
        if marks:
            name.add_column(width=marks)
        name.add_column(ratio=1, overflow="fold", justify="right" if row.minor else "left")
        name.add_row(*([Text(row.mark)] if marks else []), Text(row.name))
        texts = (_cell(row.cells[at], width if content.numeric[at] else 0) for at, width in widths.items())
        table.add_row(name, *texts, style="dim" if row.minor else "")
    return table


def _cell(text: str, width: int) -> Text:
    """Rich would strip the spaces that align a decimal point."""
    return Text(text.rjust(width), justify="left")
