"""A summary as Markdown."""

import re

from whichmodel.present.cells import Cells, cells
from whichmodel.present.summary import Summary, Table
from whichmodel.present.text import printable_lines, remarks

# A spaced ~ or * and an underscore inside a word mean nothing in Markdown, so formulas stay readable.
_MARKUP = re.compile(r"[\\`\[\]|$#]|(?<! )[*~]|[*~](?! )|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^([-+*>=~])|^(\d+)([.)])(?= |$)")


def as_markdown(summary: Summary) -> str:
    blocks = [f"**{line}**" for line in _paragraphs(summary.heading)]
    first = next(iter(summary.tables), None)
    for table in summary.tables:
        blocks += _titled(table, first)
    blocks += _paragraphs(summary.verdict)
    for table in summary.estimates:
        blocks += _titled(table, first)
    if shown := remarks(summary.findings, cells(first).labels.quoted if first else str):
        blocks.append("\n".join(f"- {_escaped(str(remark))}" for remark in shown))
    return "\n\n".join(blocks)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")


def _paragraphs(text: str) -> list[str]:
    return [_BLOCK_START.sub(r"\2\\\1\3", _escaped(line.strip())) for line in printable_lines(text)]


def _titled(table: Table, first: Table | None) -> list[str]:
    content = cells(table, first).aligned(" ", " ")
    return [
        *_paragraphs(table.title),
        _table(content),
        *_paragraphs(f"{content.labels.key} {table.caption}".strip()),
    ]


def _table(content: Cells) -> str:
    rows = [[content.corner, *content.headings]]
    rows += [[f"{row.mark} {row.name}".strip(), *row.cells] for row in content.rows]
    rows = [[_escaped(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    layout = list(zip(widths, [False, *content.numeric], strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in layout])
    padded = [
        [
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(row, layout, strict=True)
        ]
        for row in rows
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)
