"""Which terms of a density each parameter enters. It is found by moving them, so no graph need be read."""

from collections.abc import Iterator, Sequence

import numpy as np

from whichmodel.adapters.density.base import Density
from whichmodel.core.arrays import Bools, Floats

# Of a term. Less is rounding in single precision, or too weak to matter.
_NOISE = 1e-5
_MOVES_AT_ONCE = 64


def touched(density: Density, places: Sequence[slice]) -> Iterator[Bools]:
    """For each of these parts of a point, the terms that change with it."""
    starts, spread = density.points[[0, -1]], density.points.std(0)
    # Unequal steps, so that those of several elements do not cancel.
    steps = spread * np.random.default_rng(0).uniform(1.5, 3, len(spread))
    before = density.terms(starts)
    for first in range(0, len(places), _MOVES_AT_ONCE):
        some = places[first : first + _MOVES_AT_ONCE]
        moved = np.tile(starts, (len(some), 1, 1))
        for pair, place in zip(moved, some, strict=True):
            pair[:, place] += np.outer([1, -1], steps[place])
        after = density.terms(moved.reshape(-1, len(steps))).reshape(len(some), 2, -1)
        yield from np.atleast_2d(~is_same(after, before).all(axis=1))


def is_same(first: Floats, second: Floats) -> Bools:
    return np.isclose(first, second, _NOISE, _NOISE)


def likely_data(density: Density) -> list[str]:
    """The extra terms that depend on every variable that all the rows do, as further rows would.

    A prior or a constraint concerns only some of them.
    """
    if not density.extras:
        return []
    layout = density.layout
    reach = list(touched(density, list(layout.places.values())))
    # Not quite all: a predictor may be 0, or a probability as good as 1.
    shared = [[terms for terms in reach if terms[rows].mean() > 0.9] for rows in layout.rows.values()]
    return [
        name
        for name, span in layout.extras.items()
        if any(variables and all(terms[span].any() for terms in variables) for variables in shared)
    ]
