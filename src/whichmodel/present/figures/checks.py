"""The data beside what a model simulates, and LOO-PIT."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from whichmodel.core.arrays import Floats
from whichmodel.core.wording import counted
from whichmodel.present.figures import scales, style

_BAND: dict[str, Any] = {"color": style.GREY, "alpha": 0.22, "linewidth": 0}
_HEIGHT = 3.2
_PARTS = {"all rows": "#F0CF8E", "low third": "#DFE2E6", "middle third": "#BFC5CC", "high third": "#98A0A9"}


def overlay(
    grid: Floats, densities: Floats, piles: pd.DataFrame, response: str, ax: Axes | None = None
) -> Figure:
    """The first density is the data's. `piles` are the shares at any bounds, which have no density."""
    figure, ax = style.one_panel(ax, _HEIGHT)
    ax.plot(grid, densities[0], color="black", linewidth=2, label="data", zorder=3)
    ax.plot(grid, densities[1:].T, color=style.SKY, linewidth=0.7, alpha=0.6)[0].set_label("simulated")
    title = style.label(response) + "".join(
        f"\n{seen:.0%} of the rows are at {scales.number(bound)}; simulated, {low:.0%} to {high:.0%}"
        for bound, seen, low, high in piles.itertuples()
    )
    ax.set(xlabel=title, ylabel="Density", yticks=[], ylim=(0, None), xlim=grid[[0, -1]])
    scales.plain(ax.xaxis)
    style.legend(ax)
    return figure


def rootogram(bins: pd.DataFrame, rows: int, response: str, ax: Axes | None = None) -> Figure:
    """A bar for each bin from `start` to `end`. On a square-root scale, rare counts can be seen too."""
    figure, ax = style.one_panel(ax, _HEIGHT)
    at, width = np.arange(len(bins)), int((bins["end"] - bins["start"]).max()) + 1
    ax.set_yscale("function", functions=(lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: v * np.abs(v)))
    ax.bar(at, bins["observed"], 0.85, color="#C9CED4", label="data")
    ax.vlines(at, bins["low"], bins["high"], style.BLUE, linewidth=1.2)
    ax.plot(at, bins["expected"], "o", color=style.BLUE, markersize=3.5, label="expected, with 95% interval")
    every = width * (1 if len(at) <= 8 else 2 if len(at) <= 14 else 5 if bins["end"].max() < 1e4 else 10)
    ticks = at[bins["start"] % every == 0]
    ax.set_xticks(ticks, [scales.number(value) for value in bins["start"].iloc[ticks]])
    top = max(bins["observed"].max(), bins["high"].max(), 1)
    ax.yaxis.set_major_locator(
        FixedLocator(sorted({round(float(f"{top * s**2:.1g}")) for s in np.arange(6) / 5}))
    )
    title = style.label(response, 30) + f", in bars of {width:,}" * (width > 1)
    title += "; 0 has its own" * (width > 1 and bool((bins["end"] == 0).any()))
    if beyond := rows - int(bins["observed"].sum()):
        title += f"\nNot shown: {counted(beyond, 'row')} beyond these bars"
    ax.set(xlabel=title, ylabel="Rows (square-root scale)", ylim=(0, 1.08 * top))
    ax.grid(False, axis="x")
    style.legend(ax)
    return figure


def class_shares(
    parts: Sequence[pd.DataFrame], sorted_by: str, response: str, ax: Axes | None = None
) -> Figure:
    """The first part is all the rows, and any others are their thirds in `sorted_by`."""
    figure, ax = style.one_panel(ax, 3.7)
    at, width = np.arange(len(parts[0])), 0.8 / len(parts)
    for position, (part, (name, colour)) in enumerate(zip(parts, _PARTS.items(), strict=False)):
        x = at + (position - (len(parts) - 1) / 2) * width
        ax.bar(x, part["observed"], 0.9 * width, color=colour, label=name)
        ax.vlines(x, part["low"], part["high"], style.BLUE, linewidth=1.2)
        (dots,) = ax.plot(x, part["expected"], "o", color=style.BLUE, markersize=3.5 if len(at) < 9 else 2)
    dots.set_label("expected, 95%")
    names = style.labels(parts[0].index, 14)
    ax.set_xticks(at, names, rotation=90 if len(names) * (max(map(len, names)) + 1) > 54 else 0)
    thirds = f"\nThirds of the rows by {style.label(sorted_by, 34)}" * (len(parts) > 1)
    ax.set(xlabel=style.label(response) + thirds, ylabel="Share of the rows")
    ax.grid(False, axis="x")
    style.legend(ax)
    return figure


def statistics(values: Mapping[str, tuple[float, Floats, float]]) -> Figure:
    """Each statistic has the data's value, the simulated values and a p-value."""
    figure, axes = style.panel_grid(len(values), height=1.25 if len(values) > 2 else 2.2)
    for ax, name, (observed, simulated, p) in zip(
        axes, style.labels(values, 24), values.values(), strict=True
    ):
        if len(finite := simulated[np.isfinite(simulated)]):
            ax.stairs(*_histogram(finite), fill=True, color=style.SKY)
        ax.axvline(observed, color="black", linewidth=2)
        if (simulated == observed).all():
            ax.set_xlim(observed - 1, observed + 1)
        ax.set_title(f"{name}: p = {p:.3f}", fontsize=10, loc="left")
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
        scales.plain(ax.xaxis, 4)
    return figure


def _histogram(values: Floats) -> tuple[Floats, Floats]:
    """Without the far tail, where a single value could squeeze all the others into one bar."""
    first, low, high, last = np.quantile(values, [0, 0.05, 0.95, 1])
    first, last = max(first, 2 * low - high), min(last, 2 * high - low)
    levels = np.unique(values[(values >= first) & (values <= last)])
    if len(levels) < 2:
        return np.ones(1), first + (abs(first) or 1) * np.array([-0.01, 0.01])
    step = np.diff(levels).min()  # Bars span whole steps, so that counts show no false gaps.
    width = step * np.ceil((last - first) / 24 / step)
    counts, edges = np.histogram(
        values, levels[0] - step / 2 + width * np.arange((last - first) // width + 3)
    )
    return counts.astype(float), edges


def pit_density(heights: Floats, limits: Floats, ax: Axes | None = None) -> Figure:
    figure, ax = style.one_panel(ax, _HEIGHT)
    ax.stairs(
        heights,
        np.linspace(0, 1, len(heights) + 1),
        color=style.BLUE,
        linewidth=2,
        baseline=None,
        label="LOO-PIT",
    )
    ax.axhspan(*limits, label="95% range of a bar, if flat", **_BAND)
    ax.axhline(1, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="LOO-PIT", ylabel="Density", xlim=(0, 1), ylim=(0, 1.1 * max(*heights, *limits)))
    style.legend(ax)
    return figure


def pit_ecdf(difference: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """`difference` has the `value` and the band from `low` to `high`, indexed by the PIT."""
    figure, ax = style.one_panel(ax, _HEIGHT)
    value, low, high = (difference[column] for column in ("value", "low", "high"))
    ax.plot(value, color=style.BLUE, label="LOO-PIT")
    ax.fill_between(difference.index, low, high, label="99% band", **_BAND)
    if len(outside := value[(value < low) | (value > high)]):
        ax.plot(outside, "o", color=style.RED, markersize=3.5, label="outside")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="LOO-PIT", ylabel="ECDF − uniform", xlim=(-0.01, 1.01))
    style.legend(ax)
    return figure
