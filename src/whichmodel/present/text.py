"""Wording that every medium shares."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed

Format = Literal["table", "json", "csv", "markdown", "latex"]

# Control characters, line separators, marks that reverse reading order, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    r"""One line in which control characters are spelled out, so that a name cannot drive the terminal.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def shared_response(names: Iterable[str]) -> str:
    """What the formulas among these names all have before their ~, or nothing if that differs."""
    lefts = {name.partition("~")[0] for name in names if "~" in name}
    return lefts.pop() if len(lefts) == 1 else ""


def printable_lines(text: str) -> list[str]:
    """The same for our own prose, whose line breaks are meant."""
    return [printable(line) for line in text.split("\n") if line]


@dataclass(frozen=True)
class Remark:
    """One message as it is shown, for every model that has it."""

    severity: str
    models: str
    message: str
    remedy: str

    def __str__(self) -> str:
        subject = f" ({self.models})" if self.models else ""
        return f"{self.severity.capitalize()}{subject}: {self.message} {self.remedy}".rstrip()


def remarks(findings: Iterable[Finding], call: Callable[[str], str] = str) -> list[Remark]:
    """Warnings first, and each message once. `call` says how to refer to a model."""
    models: dict[tuple[str, str, str], dict[str, None]] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity != "warning"):
        named = models.setdefault((finding.severity, finding.message, finding.remedy), {})
        if finding.model is not None:
            named[finding.model] = None
    return [
        Remark(severity, printable(listed(map(call, named))), printable(message), printable(remedy))
        for (severity, message, remedy), named in models.items()
    ]
