"""A summary as HTML: a fragment for notebooks, and one self-contained page with figures."""

import base64
import hashlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

import pandas as pd

from whichmodel.core.progress import track
from whichmodel.present.cells import cells
from whichmodel.present.summary import Summary, Table
from whichmodel.present.text import printable_lines, remarks
from whichmodel.tables.frequencies import Frequencies, rows_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST_SVG = 120_000  # bytes; a denser figure goes in as pixels


@dataclass(frozen=True)
class Panel:
    """One figure of a report, drawn only when the report is written."""

    title: str
    how_to_read: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Picture:
    """A panel once it is drawn. `kind` is the subtype of the image, such as "png"."""

    title: str
    how_to_read: str
    kind: str
    content: bytes

    @property
    def address(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.content).decode()}"


def fingerprint(table: pd.DataFrame) -> str:
    """The same column names and values, in the same order, give the same fingerprint."""
    digest = hashlib.sha256(ascii([str(name) for name in table.columns]).encode())
    digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return f"{len(table):,} rows × {table.shape[1]:,} columns, fingerprint {digest.hexdigest()[:16]}"


def weights_used(frequencies: Frequencies | None) -> dict[str, str]:
    """The line of the provenance, if there were any."""
    return {"Weights": rows_in_words(frequencies.total, frequencies)} if frequencies else {}


def as_fragment(summary: Summary) -> str:
    return _filled("notebook.html", summary=summary)


def as_page(
    summary: Summary,
    pictures: Iterable[Picture],
    provenance: Mapping[str, str],
    details: Sequence[Table] = (),
) -> str:
    figures = [(picture, picture.address) for picture in pictures]
    return _filled("report.html", summary=summary, figures=figures, provenance=provenance, details=details)


def _filled(template: str, **values: object) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("whichmodel.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cells=cells, remarks=remarks, lines=printable_lines)
    return environment.get_template(template).render(values)


def drawn(panels: Iterable[Panel]) -> list[Picture]:
    return [_picture(panel) for panel in track(list(panels), "Drawing figures")]


def _picture(panel: Panel) -> Picture:
    """Neither the user's Matplotlib settings nor the clock affect its bytes."""
    from matplotlib import style

    with (
        style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": "whichmodel"}]),
        warnings.catch_warnings(),
    ):
        # The browser draws the text, in fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = panel.draw()
        kind, content = "svg+xml", BytesIO()
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        if content.tell() > _LARGEST_SVG:
            kind, content = "png", BytesIO()
            figure.savefig(content, format="png", dpi=150, metadata={"Software": None})
    return Picture(panel.title, panel.how_to_read, kind, content.getvalue())
