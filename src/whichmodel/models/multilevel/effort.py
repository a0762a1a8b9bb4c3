"""How finely the hyperparameters are integrated. Work is counted from sizes, not timed, so results repeat."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Effort:
    """The `work` to spend on nodes, and the `most` of them. Where the fewest would pass the `limit`, the
    mode stands for all.

    A like posterior's nodes serve if their weights stay this `even`, as a share of what they were. The search
    for the mode ends at a step whose square, in sds, is under the `tolerance`.
    """

    work: float
    most: int
    limit: float
    even: float = 0.8
    tolerance: float = 0.02


MODE_ALONE = Effort(0, 1, 0, tolerance=1.0)
FOLD = Effort(4e6, 81, 3e7, even=0.3)
NEW_GROUPS = Effort(1e7, 256, inf)  # A fold whose test rows lean on a poorly known sd.
USUAL = Effort(3e7, 125, 3e8)
THOROUGH = Effort(3e8, 729, inf)  # For intervals and evidence.
