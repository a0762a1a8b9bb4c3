"""Scores along a sweep. `steps` holds each model's place on the axis, and its name is the axis's title."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.present.figures import scales, style


def errors(
    steps: pd.Series, scores: pd.DataFrame, recommended: str | None, measure: str, ax: Axes | None = None
) -> Figure:
    figure, ax = _lines(steps, scores, recommended, ax)
    ax.set_ylabel(measure + " (log scale)" * scales.by_range(ax, "y", scores.to_numpy()))
    return figure


def fit_and_errors(steps: pd.Series, r2: pd.Series, scores: pd.DataFrame, recommended: str | None) -> Figure:
    figure, axes = style.mosaic([["r2"], ["errors"]], [2.0, 3.0])
    top, bottom = axes.values()
    _lines(steps, r2.to_frame("R² on the training rows"), recommended, top)
    top.set(xlabel="", ylabel="R²")
    scales.plain(top.yaxis, 5)
    errors(steps, scores, recommended, "Mean squared error", bottom)
    top.sharex(bottom)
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
    ax.set_xlabel(style.label(steps.name, 60))
    scales.plain(ax.xaxis, 10, whole=True)
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1, "columnspacing": 1.2}
    ax.legend(ncols=4, frameon=False, fontsize=9, **place)
    return figure, ax
