"""Simulated responses, recorded as the data were: as classes, between bounds, censored in time or rounded."""

from functools import cached_property

import numpy as np

from whichmodel.checks.survival import FollowUp
from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.target import LEFT, RIGHT, Target
from whichmodel.numerics.rounding import as_recorded, recorded_from

# A bound that went through a transform and back is off by rounding errors.
_SLACK = 1e-9


class Recording:
    """`response` has the observed values, with text as its position among the classes.

    `sides` are as a target's censoring, with the 0 of a spike as `LEFT`: it too stands for a range of the
    CDF. `bounds` are by side, and are those that every row has in common.
    """

    def __init__(self, target: Target) -> None:
        if (values := target.values) is None or values.dtype.kind not in "biuf":
            raise Undefined("It does not hold the observed response as numbers. Add that to the posterior.")
        self._target, self._text = target, target.classes is not None and not target.classes.numeric
        self.response = self.positions(values) if self._text else np.asarray(values, float)
        self.sides: Ints = np.zeros(len(values), np.intp) if target.censoring is None else target.censoring
        if target.spike:
            self.sides = np.where(values == 0, LEFT, self.sides)
        self.censored_in_time = target.survival and target.censoring is not None
        self.bounds = {} if self.censored_in_time else self._common_bounds()

    def positions(self, values: Floats) -> Floats:
        """Among the classes."""
        assert self._target.classes is not None
        return self._target.classes.positions(values).astype(float)

    def coded(self, drawn: Floats) -> Floats:
        """On the scale of `response`. Another library's draws may run past a bound."""
        drawn = self.positions(drawn) if self._text else np.asarray(drawn, float)
        for side, bound in self.bounds.items():
            drawn = np.where(_reaches(drawn, bound, side), bound, drawn)
        return drawn

    def watched(self, coded: Floats, rows: Ints, rng: np.random.Generator) -> tuple[Floats, Bools]:
        """Each time as far as it would have been seen, and whether it ended in its event."""
        if not self.censored_in_time:
            return coded, np.broadcast_to(True, coded.shape)
        ends = self._follow_up.draw(len(coded), rows, rng)
        return np.minimum(coded, ends), coded <= ends

    def like_data(self, drawn: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        return self.watched(self.coded(drawn), rows, rng)[0]

    def tied(self, coded: Floats, rows: Ints) -> Floats:
        """With a draw in a censored row's range moved to that row's value, so that they tie."""
        if not (sides := self.sides[rows]).any():
            return coded
        observed = self.response[rows]
        return np.where((sides != 0) & _reaches(coded, observed, sides), observed, coded)

    def rounded(self, coded: Floats, rows: Ints) -> Floats:
        """As coarsely as the known values. Ties at a bound say nothing of that, and draws there stay."""
        observed, known = self.response[rows], self.sides[rows] == 0
        if (found := as_recorded(coded, observed[known])) is coded:
            return coded
        for side, (bound, nearest, border) in self._gaps(observed[known]).items():
            found = np.where(_reaches(found, nearest, side), nearest, found)
            found = np.where(_reaches(coded, border, side), bound, found)
        for bound in self.bounds.values():
            found = np.where(coded == bound, bound, found)
        return self.coded(found) if self.bounds else found

    def ranges(self, coded: Floats, rows: Ints, whole: bool) -> tuple[Floats, Floats]:
        """What is recorded as each row's value. A censored row has its one end twice."""
        observed, sides = self.response[rows], self.sides[rows]
        if not sides.any():
            return recorded_from(coded, observed, whole)
        low, high, known = observed.copy(), observed.copy(), sides == 0
        low[known], high[known] = recorded_from(coded[:, known], observed[known], whole)
        if (low < high).any():
            for side, (_, nearest, border) in self._gaps(observed[known]).items():
                low[sides == side] = high[sides == side] = border
                (low if side == LEFT else high)[observed == nearest] = border
        return low, high

    @cached_property
    def _follow_up(self) -> FollowUp:
        return FollowUp(self.response, self.sides == 0)

    def _common_bounds(self) -> dict[int, float]:
        found = {}
        for side in (LEFT, RIGHT):
            if len(at := self.response[self.sides == side]):
                if not _reaches(at, (side * self.response).max() * side, side).all():
                    return {}
                found[side] = float(at[0])
        return found

    def _gaps(self, known: Floats) -> dict[int, tuple[float, float, float]]:
        """For a bound one step from the rounded values: it, the nearest of them, and the border between.

        Rounding puts the border half a step from the bound, and the likelihood at the bound. A fit settles
        about midway, but a hurdle has a parameter to match its zeros.
        """
        found, values = {}, np.unique(known)
        for side, bound in self.bounds.items() if len(values) > 1 else ():
            nearest, second = values[:2] if side == LEFT else values[:-3:-1]
            if abs(nearest - bound) <= 1.5 * abs(second - nearest):
                found[side] = bound, nearest, bound + (nearest - bound) / 4 * (not self._target.spike)
        return found


def _reaches(values: Floats, bound: Floats | float, side: Ints | int) -> Bools:
    with np.errstate(invalid="ignore"):
        return side * (values - bound) >= -_SLACK * np.abs(bound)
