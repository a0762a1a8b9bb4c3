"""What every command takes: files to read, and the options that say how the result is shown."""

import io
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, Token

from whichmodel.core.errors import InputError
from whichmodel.present.text import Format, printable, remarks

if TYPE_CHECKING:
    from whichmodel.api.result import Result

# The type of a positional argument. Unlike an option's value it cannot start with a dash, or a mistyped
# option would pass for a file.
File = Annotated[str, Parameter(allow_leading_hyphen=False)]


def _whole(_: object, tokens: Sequence[Token]) -> int:
    """The parser's own conversion would round 2.5 to 2."""
    word = tokens[0].value
    if not word.removeprefix("-").isdecimal():
        raise ValueError("Give a whole number.")
    return int(word)


WHOLE = Parameter(converter=_whole, metavar="N")


@Parameter(name="*")
@dataclass(frozen=True)
class Output:
    """A command declares `*, output: Output = PLAIN`, calls `check` before its work and `show` after it."""

    format: Format = "table"
    "How to print the result. JSON and CSV are unrounded."

    report: Annotated[Path | None, Parameter(metavar="FILE.html")] = None
    "Also write a self-contained page with figures."

    def check(self, inputs: Sequence[str | Path]) -> None:
        """Refuse a report that cannot be written, or would replace an input, before any time is spent."""
        if self.report is not None:
            from whichmodel.tables.write import check_writable

            check_writable(self.report, [Path(source) for source in inputs])

    def show(self, result: "Result") -> None:
        try:
            print(self._text(result), flush=True)
        except BrokenPipeError:
            self._write(result)  # `| head` should not cost the files
            raise
        if self.format == "csv":
            for remark in remarks(result.beside_csv()):
                print(remark, file=sys.stderr)
        self._write(result)

    def _text(self, result: "Result") -> str:
        if self.format == "table" and sys.stdout.isatty():
            from whichmodel.present.terminal import as_text

            styled = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
            return as_text(result.summary(), shutil.get_terminal_size().columns, styled)
        if self.format != "table" and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # a saved file keeps every name, whatever the locale
        return result.render(self.format)

    def _write(self, result: "Result") -> None:
        if self.report is not None:
            result.report(self.report)
            print(f"Wrote {printable(self.report)}", file=sys.stderr)


@Parameter(name="*")
@dataclass(frozen=True)
class SavedOutput(Output):
    """For a command whose result can be saved."""

    save: Annotated[Path | None, Parameter(metavar="FILE.wm")] = None
    "Also save the result, for the commands predict and show."

    def check(self, inputs: Sequence[str | Path]) -> None:
        super().check(inputs)
        if self.save is not None:
            from whichmodel.tables.write import check_writable

            check_writable(self.save, [Path(source) for source in inputs])
            if self.report is not None and self.report.resolve() == self.save.resolve():
                raise InputError(f"--save and --report both name {self.save}. Give each a file of its own.")

    def _write(self, result: Any) -> None:
        if self.save is not None:
            result.save(self.save)
            print(f"Saved {printable(self.save)}", file=sys.stderr)
        super()._write(result)


PLAIN, UNSAVED = Output(), SavedOutput()
