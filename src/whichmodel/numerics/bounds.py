"""Map bounded parameters onto the whole real line, keeping the integral of their density."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.numerics.importance import LogDensity, evaluate

Bounds = Floats | Sequence[float] | float

_MOST_ON_A_BOUND = 0.01


def unconstrain(
    draws: Floats, log_density: LogDensity, lower: Bounds, upper: Bounds
) -> tuple[Floats, LogDensity]:
    """Draws × parameters on the real line, and their log density there, Jacobian included.

    Give each bound once or for every parameter, with ±inf where there is none. A parameter with one bound
    becomes the log of its distance from it, and one with two becomes a logit.

    >>> free, density = unconstrain(np.array([[0.5]]), lambda p: np.zeros(len(p)), 0, 1)
    >>> free, np.exp(density(free))
    (array([[0.]]), array([0.25]))
    """
    low, high = _per_parameter(lower, "lower", draws), _per_parameter(upper, "upper", draws)
    _require_inside(draws, low, high)
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    one, both = has_low ^ has_high, has_low & has_high
    edge, inward = np.where(has_low, low, high)[one], np.where(has_low, 1, -1)[one]
    width = high[both] - low[both]
    # Rounding can put a draw on its bound, or carry a point there, where the density may be infinite.
    inside = np.nextafter(low, high), np.nextafter(high, low)

    def free_density(points: Floats) -> Floats:
        logs, logits = points[:, one], points[:, both]
        bounded = points.copy()
        bounded[:, one] = edge + inward * np.exp(logs)
        bounded[:, both] = np.where(
            logits < 0, low[both] + width * expit(logits), high[both] - width * expit(-logits)
        )
        log_jacobian = logs.sum(axis=1) + (np.log(width) + log_expit(logits) + log_expit(-logits)).sum(axis=1)
        return evaluate(log_density, np.clip(bounded, *inside)) + log_jacobian

    free = np.clip(draws, *inside)
    free[:, one] = np.log(inward * (free[:, one] - edge))
    free[:, both] = np.log(free[:, both] - low[both]) - np.log(high[both] - free[:, both])
    return free, free_density


def _per_parameter(bounds: Bounds, side: str, draws: Floats) -> Floats:
    values = np.asarray(bounds, dtype=np.float64)
    if values.shape not in ((), draws.shape[1:]) or np.isnan(values).any():
        raise InputError(
            f"Give one {side} bound, or one for each of the {draws.shape[1]} parameters, "
            "with -inf or inf where there is none."
        )
    return np.broadcast_to(values, draws.shape[1:])


def _require_inside(draws: Floats, low: Floats, high: Floats) -> None:
    if (low >= high).any():
        column = np.argmax(low >= high)
        raise InputError(
            f"Parameter {column} (counting from 0) has the bounds {low[column]:g} and {high[column]:g}. "
            "The lower must be below the upper."
        )
    inside = np.isfinite(draws) & (low <= draws) & (draws <= high)
    if not inside.all():
        draw, column = np.argwhere(~inside)[0]
        raise InputError(
            f"Draw {draw} of parameter {column} (counting from 0) is {draws[draw, column]}, outside its "
            f"bounds {low[column]:g} and {high[column]:g}. Check the bounds and the order of the parameters."
        )
    on_bound = ((draws == low) | (draws == high)).mean(axis=0)
    if on_bound.max() > _MOST_ON_A_BOUND:
        raise InputError(
            f"{on_bound.max():.0%} of the draws of parameter {on_bound.argmax()} (counting from 0) lie "
            "exactly on a bound, so they have no density. Give them on the sampler's log or logit scale."
        )
