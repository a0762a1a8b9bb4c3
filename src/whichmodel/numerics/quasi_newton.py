"""BFGS from a known curvature, for a function that is dear to evaluate and often starts near its top."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.numerics.newton import inverse_roots

_MOST_STEPS, _MOST_RETREATS = 200, 8
# A gradient that is only approximate may stop the climb this close to the top.
_NEAR_ENOUGH = 0.1


class Evaluated(Protocol):
    @property
    def point(self) -> Floats: ...
    @property
    def value(self) -> float: ...
    @property
    def gradient(self) -> Floats: ...


Here = TypeVar("Here", bound=Evaluated)


@dataclass(frozen=True, eq=False)
class Summit(Generic[Here]):
    """`remaining` is the square of the step that is left to the top, in sds."""

    top: Here
    curvature: Floats
    remaining: float

    @property
    def converged(self) -> bool:
        return self.remaining < _NEAR_ENOUGH


@dataclass(frozen=True, eq=False)
class Limits:
    """For each coordinate: its bounds, and the `longest` step along it."""

    low: Floats
    high: Floats
    longest: Floats


def ascend(
    evaluate: Callable[[Floats, Here], Here], here: Here, curvature: Floats, limits: Limits, tolerance: float
) -> Summit[Here]:
    """`evaluate` gets a point, and a nearby result to start from. `tolerance` is a squared step in sds."""
    gain = np.inf
    for _ in range(_MOST_STEPS):
        point, gradient = here.point, here.gradient
        free = ~(((point <= limits.low) & (gradient < 0)) | ((point >= limits.high) & (gradient > 0)))
        step, spread = np.zeros_like(point), inverse_roots(curvature[None, free][..., free])[0]
        step[free] = spread @ (gradient[free] @ spread)
        if not (gain := float(gradient @ step)) > tolerance:
            break
        step /= max(np.abs(step / limits.longest).max(), 1)
        for retreat in range(_MOST_RETREATS if gain > _NEAR_ENOUGH else 3):
            there = evaluate(np.clip(point + step / 3**retreat, limits.low, limits.high), here)
            if there.value > here.value and np.isfinite(there.gradient).all():
                break
        else:
            break
        curvature, here = _updated(curvature, there.point - point, gradient - there.gradient), there
    return Summit(here, curvature, gain)


def _updated(curvature: Floats, step: Floats, fall: Floats) -> Floats:
    """Powell's (1978) damping keeps it positive where the function is not concave."""
    expected = curvature @ step
    share = step @ fall / (step @ expected)
    if share < 0.2:
        fall = expected + 0.8 / (1 - share) * (fall - expected)
    return curvature + np.outer(fall, fall) / (step @ fall) - np.outer(expected, expected) / (step @ expected)
