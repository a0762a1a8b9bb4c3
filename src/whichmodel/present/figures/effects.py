"""Each group's effects, and smooth curves."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from whichmodel.present.figures import scales, style

_MOST_NAMED, _MOST_DRAWN = 30, 300


def group_effects(effects: pd.DataFrame) -> Figure:
    """A panel for each effect of each factor. A factor's groups keep the order of its first effect."""
    panels = list(effects.groupby(["factor", "effect"], sort=False))
    named = min(max(len(rows) for _, rows in panels), _MOST_NAMED)
    figure, axes = style.panel_grid(len(panels), height=1.1 + 0.13 * max(named, 8))
    orders: dict[str, np.ndarray] = {}
    for ax, ((factor, effect), rows) in zip(axes, panels, strict=True):
        order = orders.setdefault(factor, np.argsort(rows["estimate"].to_numpy(), kind="stable"))
        shown = rows.iloc[order[np.unique(np.linspace(0, len(order) - 1, _MOST_DRAWN).round().astype(int))]]
        at, few = np.arange(len(shown)), len(shown) <= _MOST_NAMED
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        ax.hlines(at, shown["low"], shown["high"], style.BLUE, linewidth=1.4 if few else 0.7, alpha=0.45)
        ax.plot(shown["estimate"], at, "o", color=style.BLUE, markersize=3.5 if few else 1.5)
        ax.set_yticks(at if few else [], style.labels(shown["group"], 14) if few else [], fontsize=8)
        ax.set_title(
            style.label(f"{'Intercept' if effect == '1' else effect} by {factor}", 28),
            fontsize=10,
            loc="left",
        )
        if not few:
            ax.set_ylabel(
                f"{len(shown):,} of " * (len(shown) < len(rows)) + f"{len(rows):,} groups", fontsize=9
            )
        ax.grid(False, axis="y")
        scales.plain(ax.xaxis, 4)
    return figure


def smooths(curves: pd.DataFrame) -> Figure:
    """A panel for each s(), with a line for each level."""
    panels = list(curves.groupby("term", sort=False))
    crowded = any(rows["level"].nunique() > 1 for _, rows in panels)
    alone = len(panels) == 1 or crowded
    figure, axes = style.panel_grid(len(panels), 1 if alone else 2, height=3.2 if alone else 2.2)
    for ax, (term, rows) in zip(axes, panels, strict=True):
        lines = dict(list(rows.groupby("level", sort=False)))
        names = style.labels([level or term for level in lines], 24)
        ax.axhline(0, color=style.GREY, linewidth=0.8)
        for position, (name, line) in enumerate(zip(names, lines.values(), strict=True)):
            look = style.line_style(position)
            ax.plot(line["x"], line["estimate"], label=f"{name} ({line['df'].iloc[0]:.1f} df)", **look)
            ax.fill_between(line["x"], line["low"], line["high"], color=look["color"], alpha=0.16, lw=0)
        ax.set_xlabel(style.label(rows["argument"].iloc[0], 28))
        if curves["scale"].nunique() > 1:
            ax.set_ylabel(style.label(f"Effect on {rows['scale'].iloc[0]}", 28))
        scales.plain(ax.xaxis, 5 if alone else 4)
        scales.plain(ax.yaxis, 5)
        style.legend(ax)
    if curves["scale"].nunique() == 1:
        figure.supylabel(style.label(f"Effect on {curves['scale'].iloc[0]}", 40), fontsize=10)
    return figure
