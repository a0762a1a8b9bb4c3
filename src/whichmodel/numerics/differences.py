"""Derivatives by central differences, of a function of several arrays that works element by element."""

from collections.abc import Callable, Sequence
from itertools import combinations

from whichmodel.core.arrays import Floats

Function = Callable[..., Floats]
Steps = Sequence[Floats | float]


def moved(arguments: Sequence[Floats], index: int, by: Floats | float) -> tuple[Floats, ...]:
    return *arguments[:index], arguments[index] + by, *arguments[index + 1 :]


def slopes(function: Function, at: Sequence[Floats], steps: Steps) -> list[Floats]:
    return [
        (function(*moved(at, i, step)) - function(*moved(at, i, -step))) / (2 * step)
        for i, step in enumerate(steps)
    ]


def curvatures(function: Function, at: Sequence[Floats], steps: Steps) -> dict[tuple[int, int], Floats]:
    """Minus the second derivatives, by each ascending pair of the arguments that have `steps`."""
    twice = 2 * function(*at)
    falls = [
        twice - function(*moved(at, i, step)) - function(*moved(at, i, -step)) for i, step in enumerate(steps)
    ]
    found = {(i, i): fall / steps[i] ** 2 for i, fall in enumerate(falls)}
    for i, j in combinations(range(len(steps)), 2):
        up, down = (function(*moved(moved(at, i, s * steps[i]), j, s * steps[j])) for s in (1, -1))
        found[i, j] = (twice - up - down - falls[i] - falls[j]) / (2 * steps[i] * steps[j])
    return found
