"""Axes that stay readable when one model or one row is far from all the others."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from whichmodel.core.arrays import Floats

_MOST_TICKS = 7


def number(value: float, position: object = None) -> str:
    """
    >>> number(1990), number(-25000), number(3e8), number(1.0005e-7)
    ('1990', '−25,000', '3e8', '1.0005e−7')
    """
    if value and not 1e-4 <= abs(value) < 1e7:
        digits, power = f"{value:.9e}".split("e")
        return f"{digits.rstrip('0').rstrip('.')}e{int(power)}".replace("-", "−")
    return format(value, "z,.10g" if abs(value) >= 1e4 else "z.10g").replace("-", "−")


def plain(axis: Axis, most: int = 7, whole: bool = False) -> None:
    """Ticks that say their whole value, with no offset or power of ten in a corner."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(number))


def fitting(ax: Axes, wide: bool) -> None:
    """Plain ticks along x, and fewer where the numbers are long or the panel is narrow."""
    for most in range(7 if wide else 5, 1, -1):
        plain(ax.xaxis, most)
        longest = max(len(number(tick)) for tick in ax.xaxis.get_majorticklocs())
        if most * (longest + 2) <= (56 if wide else 28):
            return


def dates(axis: Axis, most: int = 7) -> None:
    axis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=most))  # type: ignore[no-untyped-call]
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def logarithmic(ax: Axes, which: Literal["x", "y"], low: float, high: float) -> None:
    """For values from `low` to `high`."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    (ax.set_xscale if which == "x" else ax.set_yscale)("log", nonpositive="mask")
    if high < (100 if which == "x" else 1000) * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(number))
    axis.set_minor_formatter(NullFormatter())


def by_range(ax: Axes, which: Literal["x", "y"], losses: Floats) -> bool:
    """Go logarithmic if none is negative and they span over a power of ten. Says whether it did."""
    positive = losses[np.isfinite(losses) & (losses > 0)]
    if len(positive) and not (losses < 0).any() and positive.max() > 10 * positive.min():
        logarithmic(ax, which, positive.min(), positive.max())
        return True
    plain(ax.xaxis if which == "x" else ax.yaxis, 6)
    return False


def compress(ax: Axes, which: Literal["x", "y"], values: Floats, detail: float, ratio: float = 20) -> bool:
    """Go logarithmic beyond `detail`, if the values reach `ratio` times as far. Says whether it did."""
    axis, finite = ax.xaxis if which == "x" else ax.yaxis, values[np.isfinite(values)]
    if not (len(finite) and 0 < detail < np.abs(finite).max() / ratio):
        plain(axis)
        return False
    first = math.ceil(math.log10(detail) - 0.3)
    last = math.floor(math.log10(np.abs(finite).max()))
    # The linear part keeps its share of the axis, however many powers of ten follow.
    share = max((last - first) / 3, 1)
    (ax.set_xscale if which == "x" else ax.set_yscale)("symlog", linthresh=10.0**first, linscale=share)
    axis.set_major_locator(FixedLocator(_ticks(first, last, finite.min(), finite.max())))
    axis.set_major_formatter(FuncFormatter(number))
    axis.set_minor_locator(NullLocator())
    return True


def _ticks(first: int, last: int, low: float, high: float) -> list[float]:
    """Zero, and as many round sizes from 10 ** first outwards as there is room for."""
    powers = 10.0 ** np.arange(first, last + 2)
    options = [np.outer(powers, [1, 3]).ravel(), *(powers[::step] for step in range(1, len(powers) + 1))]
    ticks = ([0, *(t for size in sizes for t in (-size, size) if low <= t <= high)] for sizes in options)
    return sorted(next(each for each in ticks if len(each) <= _MOST_TICKS))


def noted(title: str, compressed: bool) -> str:
    return title + " (log scale away from 0)" * compressed
