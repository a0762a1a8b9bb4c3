"""What every result can do: print itself, export itself and write a report."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.version import VERSION
from whichmodel.core.wording import suggestion
from whichmodel.present.export import as_csv, as_json
from whichmodel.present.latex import as_latex
from whichmodel.present.markdown import as_markdown
from whichmodel.present.report import Panel, Picture, as_fragment, as_page, drawn
from whichmodel.present.summary import Summary, Table
from whichmodel.present.text import Format
from whichmodel.tables.write import check_writable, write_atomically


class Result(ABC):
    """A subclass that is a dataclass needs `repr=False`, or it loses the readable `repr`.

    `table` is never rounded. `inputs` are the files that the result came from, which a report never replaces.
    """

    table: pd.DataFrame
    findings: Sequence[Finding]
    inputs: Sequence[Path] = ()

    @abstractmethod
    def summary(self) -> Summary:
        """What a person is shown."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the JSON holds."""

    @abstractmethod
    def panels(self) -> Iterable[Panel]:
        """The figures that suit this result."""

    @abstractmethod
    def provenance(self) -> dict[str, str]:
        """What is needed to reproduce it."""

    def details(self) -> Sequence[Table]:
        """Longer tables, which the report shows after its figures."""
        return ()

    def beside_csv(self) -> Sequence[Finding]:
        """The findings that the command prints apart, since a CSV has no place for them."""
        return [finding for finding in self.findings if finding.severity == "warning"]

    def pictures(self) -> Sequence[Picture]:
        return self._pictures

    @cached_property
    def _pictures(self) -> list[Picture]:
        return drawn(self.panels())

    def full_provenance(self) -> dict[str, str]:
        """With the version that did the work."""
        known = self.provenance()
        return {**known, "Version": known.get("Version", f"whichmodel {VERSION}")}

    def render(self, format: Format = "table") -> str:
        """The result as text, with no final line break. JSON and CSV are unrounded."""
        match format:
            case "table":
                from whichmodel.present.terminal import as_text  # Rich takes a while to load

                return as_text(self.summary())
            case "json":
                return as_json(self.to_dict())
            case "csv":
                return as_csv(self.table)
            case "markdown":
                return as_markdown(self.summary())
            case "latex":
                return as_latex(self.summary())
        hint = suggestion(str(format), get_args(Format))
        raise InputError(f"There is no format {format!r}. {hint}")

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: verdict, tables, findings, figures and provenance."""
        check_writable(Path(path), self.inputs)
        page = as_page(self.summary(), self.pictures(), self.full_provenance(), self.details())
        write_atomically(Path(path), page, inputs=self.inputs)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return as_fragment(self.summary())


def files_among(*sources: object) -> tuple[Path, ...]:
    """The sources that are paths, made absolute because the working directory may change before a report."""
    return tuple(
        Path(source).expanduser().absolute() for source in sources if isinstance(source, str | os.PathLike)
    )
