"""A pointwise log-likelihood that is never held whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichmodel.core.arrays import Floats, Ints

_BLOCK_ROWS = 256


@dataclass(frozen=True)
class LogLikelihood:
    """log p(row | draw), read a block of rows at a time.

    `block(rows)` gives draws × rows in float32 or float64, one chain after another. It may be called from
    several threads, and its result is never written to. `draws` counts all chains. `r_eff` is the draws'
    relative efficiency; None estimates it for each row from the chains. `scored` is what to score where
    that is not the likelihood that was fitted: the probability of y ± ½ under a fitted density.
    """

    block: Callable[[slice], NDArray[np.floating[Any]]]
    draws: int
    rows: int
    chains: int = 1
    r_eff: float | None = 1.0
    scored: Callable[[slice], NDArray[np.floating[Any]]] | None = None

    def take(self, rows: Ints) -> Floats:
        """Draws × any rows."""
        values, blocks = np.empty((self.draws, len(rows))), rows // _BLOCK_ROWS
        for number in np.unique(blocks):
            some = rows[blocks == number]
            values[:, blocks == number] = self.block(slice(some.min(), some.max() + 1))[:, some - some.min()]
        return values
