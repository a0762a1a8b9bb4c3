"""Integrals of many sharply peaked functions of one variable at once."""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from whichmodel.core.arrays import Floats

_NEGLIGIBLE = 25.0
_FEWEST_NODES = 65
_MOST_NODES = 2049
_FAR_SPACING = 0.3


def log_sum(values: Floats) -> Floats:
    """log Σ exp over the first axis, without the overhead of SciPy's."""
    top = np.maximum(values.max(0), -1e308)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(0)) + top


def integration_nodes(
    log_f: Callable[[Floats], Floats], low: Floats, high: Floats, curvature: float = 0.0
) -> tuple[Floats, Floats]:
    """Nodes and the log of each node's share of the integral, both nodes × functions.

    `log_f` maps nodes × functions to the same. An even grid closes in on the part of [low, high] that holds
    the mass, then doubles until the trapezoid rule settles. A bound on the `curvature` of `log_f` keeps a
    second peak from slipping between the nodes.
    """
    count = _FEWEST_NODES
    while True:
        step = (high - low) / (count - 1)
        nodes = np.minimum(low + step * np.arange(count)[:, None], high)
        values = log_f(nodes)
        top = values.max(0)
        alive = values >= top - _NEGLIGIBLE - curvature * step**2 / 8
        first = np.maximum(alive.argmax(0) - 1, 0)
        last = np.minimum(count - alive[::-1].argmax(0), count - 1)
        closing = (last - first < count // 2) & (step > 1e-13 * np.abs(low))
        if closing.any():
            low, high = low + step * first, np.minimum(low + step * last, high)
            continue
        values[[0, -1]] -= np.log(2)
        mass = np.exp(values - np.maximum(top, -1e308))
        if count >= _MOST_NODES or np.all(np.abs(2 * mass[::2].sum(0) - mass.sum(0)) <= 1e-3 * mass.sum(0)):
            return nodes, values + np.log(step)
        count = 2 * count - 1


@cache
def normal_nodes(count: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes and weights for the mean of a function of a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()


@cache
def normal_grid(count: int, dimensions: int) -> tuple[Floats, Floats]:
    """The product of those rules: nodes × dimensions, and the log of each node's weight as a column."""
    nodes, weights = (np.array(list(product(each, repeat=dimensions))) for each in normal_nodes(count))
    return nodes, np.log(weights).sum(1, keepdims=True)


@cache
def far_nodes() -> tuple[Floats, Floats]:
    """In sds, with their log widths: close near the mode, and far enough out for an exponential tail."""
    nodes = np.sinh(_FAR_SPACING * np.arange(-11, 12))
    return nodes, np.log(_FAR_SPACING * np.hypot(nodes, 1))
