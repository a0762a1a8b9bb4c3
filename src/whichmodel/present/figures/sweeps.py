"""Scores along a sweep. `steps` holds each model's place on the axis, and its name is the axis's title."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from whichmodel.present.figures import scales, style


def errors(steps: pd.Series, scores: pd.DataFrame, recommended: str | None, ax: Axes | None = None) -> Figure:
    figure, ax = _lines(steps, scores, recommended, ax)
    low, high = scores[scores > 0].min().min(), scores.max().max()
    if wide := high > 10 * low:
        ax.set_yscale("log", nonpositive="mask")
        if high < 1000 * low:
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter(FuncFormatter(scales.number))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        scales.plain(ax.yaxis)
    ax.set_ylabel("Mean squared error" + " (log scale)" * bool(wide))
    return figure


def criteria(steps: pd.Series, gaps: pd.DataFrame, recommended: str | None, ax: Axes | None = None) -> Figure:
    figure, ax = _lines(steps, gaps, recommended, ax)
    compressed = scales.compress(ax, "y", gaps.to_numpy(), 10, ratio=10)
    ax.autoscale(axis="y")
    ax.set_ylabel("Gap to its best" + " (log scale above 10)" * compressed)
    return figure


def _lines(
    steps: pd.Series, scores: pd.DataFrame, recommended: str | None, ax: Axes | None
) -> tuple[Figure, Axes]:
    figure, ax = style.one_panel(ax)
    for position, (name, values) in enumerate(scores.dropna(axis=1, how="all").items()):
        marker = style.MARKERS[position] if len(steps) <= 30 else ""
        ax.plot(steps, values, marker=marker, markersize=4, label=name, **style.line_style(position))
    if recommended in steps.index:
        ax.axvline(steps[recommended], color=style.GREY, linestyle=":", label="recommended")
    ax.set_xlabel(style.label(steps.name, 56))
    scales.plain(ax.xaxis, 10, whole=True)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1, "columnspacing": 1.2}
    ax.legend(ncols=4, frameon=False, fontsize=9, **place)
    return figure, ax
