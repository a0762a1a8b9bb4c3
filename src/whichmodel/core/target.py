"""Which rows, and which response, a score is about."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Target:
    """Scores meet only when their targets agree.

    `rows` are the user's labels; where `labelled` is false they are mere positions. `values` is the response
    on its original scale, with 1 for the `event` of a binary one. `discrete` says whether the model gives the
    response a probability or a density. `trials` are what a count of successes is out of. What a fit does not
    reveal is None.
    """

    rows: pd.Index
    response: str | None = None
    values: NDArray[Any] | None = None
    discrete: bool | None = None
    labelled: bool = True
    trials: NDArray[Any] | None = None
    event: str | None = None

    def __len__(self) -> int:
        return len(self.rows)
