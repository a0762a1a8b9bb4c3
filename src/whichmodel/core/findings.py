"""Diagnostics as data."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """Something that the reader of a result should know.

    A note explains a choice or an empty cell. A warning means that a number or a model should not be
    taken at face value. `message` does not repeat the name in `model`; `rows` are the user's own labels.
    """

    code: str
    message: str
    severity: Literal["note", "warning"] = "note"
    model: str | None = None
    rows: tuple[Hashable, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)
    remedy: str = ""

    def __post_init__(self) -> None:
        # The copies of a weighted row share its label.
        object.__setattr__(self, "rows", tuple(dict.fromkeys(self.rows)))


def jacobian_finding(jacobian: float, response: str | None) -> Finding:
    message = (
        f"The response is transformed, so the Jacobian ({jacobian:+,.1f}) is added to every log score. "
        f"All figures are for {response} itself."
    )
    return Finding("jacobian", message, numbers={"jacobian": jacobian})
