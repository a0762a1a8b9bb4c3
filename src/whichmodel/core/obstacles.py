"""Why some new rows get no prediction, or one that needs a word of caution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.wording import named_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Seen:
    """The `ranges` of the fitted rows' amounts. Those of `dates` and of durations are in days.

    `counts` are the columns that give a binomial's trials.
    """

    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    dates: Sequence[str] = ()
    counts: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Obstacle:
    """The `subject` is a column or a term, `rows` are positions, and `levels` are their unknown ones."""

    code: Literal[
        "gap",
        "new_level",
        "not_finite",
        "new_group",
        "no_groups",
        "extrapolation",
        "not_estimable",
        "one_trial",
    ]
    subject: str
    rows: Ints
    levels: Sequence[str] = ()
    hint: str = ""


class Unpredictable(InputError):
    """Some rows cannot be read. A prediction goes on without them."""

    def __init__(self, message: str, obstacle: Obstacle | None = None) -> None:
        super().__init__(message)
        self.obstacle = obstacle


def refuse_gaps(table: "pd.DataFrame") -> None:
    for name, column in table.items():
        if len(rows := np.flatnonzero(column.isna())):
            message = f"{name} has no value in {named_rows(table.index[rows])}. Fill in or drop such rows."
            raise Unpredictable(message, Obstacle("gap", str(name), rows))
