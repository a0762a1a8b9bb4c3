"""Would more data change the choice?"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan, nan
from typing import Literal

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.decide.units import Units

# In standard errors.
PROBABLY, PERHAPS = 2.0, 1.0


@dataclass(frozen=True)
class Outlook:
    """With unlimited data, `rival` is estimated to have an error lower than the winner's by `gain` ± `se`."""

    answer: Literal["probably", "perhaps", "no sign", "unknown"]
    rival: str | None = None
    gain: float = nan
    se: float = nan


def outlook(winner: str, limits: Mapping[str, Floats], units: Units) -> Outlook:
    """`limits` estimate each model's error in each row, were it trained on unlimited data."""
    with np.errstate(invalid="ignore"):
        gains = {
            name: units.mean_with_error(limits[winner] - limits[name]) for name in limits if name != winner
        }
    gains = {name: (gain, se) for name, (gain, se) in gains.items() if not isnan(gain + se)}
    if not gains:
        return Outlook("unknown")
    rounding = 1e-9 * float(np.nanmean(np.abs(limits[winner])))
    scores = {name: gain / (se + rounding) if gain > rounding else 0.0 for name, (gain, se) in gains.items()}
    rival = max(scores, key=scores.__getitem__)
    if scores[rival] < PERHAPS:
        return Outlook("no sign")
    return Outlook("probably" if scores[rival] >= PROBABLY else "perhaps", rival, *gains[rival])
