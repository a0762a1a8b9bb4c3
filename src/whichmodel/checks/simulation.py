"""Data sets simulated from a fit for a check, and where each observed row falls among its predictions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from whichmodel.checks.pit import Pit, class_pit, direct_pit, loo_pit
from whichmodel.checks.recording import Recording
from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit

DRAWS = 400
MOST_ROWS = 2000
_EXACT = 1e-8
_BLOCK_CELLS = 2**21


class Simulation:
    """`rows` are a sample of the comparison's positions, and `own` are the fit's positions of those."""

    def __init__(self, fit: Fit, seed: int, order: Ints | None) -> None:
        if fit.draws is None:
            raise Undefined(
                "It has no posterior predictive draws. Use a formula, or add those to the posterior."
            )
        self._target, self._posterior = fit.target, fit.draws
        self._direct = fit.refits.leave_one_out() if fit.refits else None
        self._simulator = self._direct or fit.draws
        self.rng, count = np.random.default_rng([seed, *b"check"]), len(fit.target)
        self.order = np.arange(count) if order is None else order
        sampled = count > MOST_ROWS
        self.rows = np.sort(self.rng.choice(count, MOST_ROWS, replace=False)) if sampled else np.arange(count)
        self.own = self.order[self.rows]
        available = DRAWS if self._direct else fit.draws.log_likelihood().draws
        self.draws = np.arange(min(DRAWS, available)) * available // min(DRAWS, available)

        drawn = self._simulator.replicate(self.draws, self.own, self.rng)
        self.recording = Recording(fit.target)
        self._unrounded, self.observed = self.recording.coded(drawn), self.recording.response[self.own]
        self.discrete, self.binary = _kind_of_response(fit.target.discrete, self.observed, self._unrounded)
        self._uncensored = (
            self._unrounded if self.discrete else self.recording.rounded(self._unrounded, self.own)
        )

    @cached_property
    def positions(self) -> tuple[Floats, Floats]:
        """Among the classes, of the observed and of the simulated. Text is coded so already."""
        if self._target.classes and self._target.classes.numeric:
            return self.recording.positions(self.observed), self.recording.positions(self._unrounded)
        return self.observed, self._unrounded

    @property
    def loose(self) -> bool:
        """Whether it has many parameters for its rows, as WAIC counts them. A hundred draws tell that."""
        if self._direct:
            size = self._direct.size * len(self.rows) / len(self.order)
        else:
            size = self._log_likelihood[:: max(len(self.draws) // 100, 1)].var(0).sum()
        return bool(size > np.sqrt(len(self.rows)))

    def pit(self) -> Pit:
        direct, recording, own, observed = self._direct, self.recording, self.own, self.observed
        if not direct:
            classes = self._target.classes
            ranked = self.positions if classes else (observed, recording.tied(self._uncensored, own))
            return loo_pit(*ranked, self._log_likelihood, self.rng)
        if self._target.classes:
            return class_pit(direct, own, self.positions[0], self.rng)
        if self.discrete and not direct.rounded:
            low, high = observed - 0.5, observed + 0.5
        else:
            low, high = recording.ranges(self._unrounded, own, self.discrete)
        return direct_pit(direct, own, low, high, recording.sides[own], self.rng)

    def watched(self) -> tuple[Floats, Bools]:
        """The data sets as they would have been recorded, and which times ended in their event."""
        return self.recording.watched(self._uncensored, self.own, self.rng)

    def of_every_row(self) -> Iterator[Floats]:
        """Whole data sets, a few in memory at a time."""
        size = max(_BLOCK_CELLS // len(self.order), 1)
        for start in range(0, len(self.draws), size):
            drawn = self._simulator.replicate(self.draws[start : start + size], self.order, self.rng)
            yield from self.recording.like_data(drawn, self.order, self.rng)

    @cached_property
    def _log_likelihood(self) -> Floats:
        return self._posterior.log_likelihood_at(self.draws, self.own)


def _kind_of_response(discrete: bool | None, observed: Floats, replicates: Floats) -> tuple[bool, bool]:
    """Whether it is discrete, and whether it is binary."""
    if discrete is None:
        discrete = bool((replicates == np.round(replicates)).all())
    if not discrete and np.abs(replicates[::20] - observed).max() <= _EXACT * np.ptp(observed):
        raise Undefined("It fits every row exactly, so its errors are mere rounding.")
    binary = discrete and all(values.min() >= 0 and values.max() <= 1 for values in (observed, replicates))
    return discrete, binary
