"""A summary as LaTeX to paste in a paper. It needs only booktabs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from whichmodel.present.cells import Cells, Row, cells, column_blocks
from whichmodel.present.latex_text import escaped
from whichmodel.present.summary import Summary, Table
from whichmodel.present.text import printable_lines, remarks

# Widths are in em, judged from the number of characters. The page is the article class's, which is narrow.
_PAGE = {"": 33.0, r"\footnotesize": 39.0}
_GAP, _MARK, _NARROWEST_NAMES, _WIDEST_TEXT = 1.0, 1.0, 11.0, 14.0
_MOST_LINES = 36  # A float cannot run on to the next page. A multiple of 3 keeps intervals with their values.


def as_latex(summary: Summary) -> str:
    """The heading is the first table's caption, unless that has a title."""
    tables, blocks = list(summary.tables), [r"% Needs \usepackage{booktabs}."]
    first = next(iter(tables), None)
    if first is None or first.title:
        blocks += _paragraphs(summary.heading)
    else:
        tables[0] = replace(first, title=". ".join(printable_lines(summary.heading)))
    blocks += [each for table in tables for each in _floats(table, first)]
    blocks += _paragraphs(summary.verdict)
    blocks += [each for table in summary.estimates for each in _floats(table, first)]
    # A float may land pages away, so the findings cannot lean on its key to the labels.
    if shown := remarks(summary.findings):
        items = [rf"\item {escaped(str(remark))}" for remark in shown]
        blocks.append("\n".join([r"\begin{itemize}", *items, r"\end{itemize}"]))
    return "\n\n".join(blocks)


def _paragraphs(text: str) -> list[str]:
    return [escaped(line) for line in printable_lines(text)]


def _floats(table: Table, first: Table | None) -> Iterator[str]:
    content = cells(table, first).aligned()
    names = max(_width(text) for text in [content.corner, *(row.name for row in content.rows)])
    names += _MARK * any(row.mark for row in content.rows)
    widths = [_column_width(content, column) + _GAP for column in range(len(content.headings))]
    size = next((size for size, page in _PAGE.items() if names + sum(widths) <= page), r"\footnotesize")
    room = _PAGE[size] - min(names, _NARROWEST_NAMES)
    blocks = list(column_blocks(widths, room))
    spare = [_PAGE[size] - sum(widths[column] for column in block) for block in blocks]
    lines_per_row = sum(-(-names // max(each, 1)) for each in spare)
    step = 3 * max(int(_MOST_LINES / max(lines_per_row, 1) / 3), 1)
    title = " ".join(_paragraphs(table.title)) or escaped(content.corner.capitalize())
    notes = " ".join(_paragraphs(f"{content.labels.key} {table.caption}".strip()))
    for start in range(0, max(len(content.rows), 1), step):
        lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{title}{' (continued)' * bool(start)}}}"]
        lines.append(rf"\smallskip{size}\setlength{{\tabcolsep}}{{{_GAP / 2:g}em}}")
        for block, own in zip(blocks, spare, strict=True):
            # Names that wrap get whatever the numbers leave of the real page.
            wrapped = rf"p{{\dimexpr\linewidth-{_PAGE[size] - own:.1f}em\relax}}" if names > own else ""
            lines += [
                *_tabular(content, content.rows[start : start + step], block, wrapped),
                r"\par\smallskip",
            ]
        lines += [rf"\parbox{{\linewidth}}{{\footnotesize\raggedright {notes}}}"] * bool(notes)
        yield "\n".join([*lines, r"\end{table}"])


def _tabular(content: Cells, rows: Sequence[Row], columns: Sequence[int], wrapped: str) -> Iterator[str]:
    marked = any(row.mark for row in content.rows)

    def line(row: Row) -> str:
        name = rf"\quad\emph{{{escaped(row.name)}}}" if row.minor else escaped(row.name)
        if marked:
            name = rf"\makebox[{_MARK:g}em][l]{{{escaped(row.mark)}}}{name}"
        if wrapped:
            name = rf"\raggedright\hangindent={1 + _MARK * marked:g}em {name}"
        return " & ".join([name, *(escaped(row.cells[column]) for column in columns)]) + r" \\"

    kinds = "".join(_kind(content, column) for column in columns)
    yield from [rf"\begin{{tabular}}{{@{{}}{wrapped or 'l'}{kinds}@{{}}}}", r"\toprule"]
    yield from [line(Row("", content.corner, content.headings)), r"\midrule", *map(line, rows)]
    yield from [r"\bottomrule", r"\end{tabular}"]


def _kind(content: Cells, column: int) -> str:
    if content.numeric[column]:
        return "r"
    return f"p{{{_WIDEST_TEXT:g}em}}" if _column_width(content, column) == _WIDEST_TEXT else "l"


def _column_width(content: Cells, column: int) -> float:
    widest = max(map(_width, [content.headings[column], *(row.cells[column] for row in content.rows)]))
    return widest if content.numeric[column] else min(widest, _WIDEST_TEXT)


def _width(text: str) -> float:
    """On the generous side, for Computer Modern."""
    narrow = sum(letter in " .,:;()[]|ilftjr\u2008" for letter in text)
    wide = sum(letter.isupper() or letter in "mw+-−<>~±×%…" for letter in text)
    return 0.52 * len(text) - 0.17 * narrow + 0.3 * wide + 1.0 * ("e-" in text or "e+" in text)
