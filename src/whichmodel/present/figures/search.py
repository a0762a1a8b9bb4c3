"""What a search found: the best score by size, and each term's importance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from whichmodel.core.arrays import Bools
from whichmodel.present.figures import scales, style

_DETAIL = 10.0  # In elpd: the gaps that should stay apart, however far the worst model trails.


def path(gaps: pd.Series, basis: str, ax: Axes | None = None) -> Figure:
    figure, ax = style.one_panel(ax, height=3.2)
    compressed = scales.compress(ax, "y", gaps.to_numpy(), _DETAIL, ratio=8)
    ax.plot(gaps.index, gaps, "o-", color=style.BLUE, markersize=4, label="best of its size")
    ax.plot([gaps.idxmax()], [gaps.max()], "D", color=style.RED, markersize=7, label="recommended")
    ax.set(xlabel="Number of free terms", ylabel=f"Δelpd by {basis}" + " (compressed)" * compressed)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(ax)
    return figure


def importance(shares: pd.Series, chosen: Bools, ax: Axes | None = None) -> Figure:
    figure, ax = style.one_panel(ax, height=1.1 + 0.24 * len(shares))
    at = np.arange(len(shares))
    for own, colour, label in ((chosen, style.BLUE, "recommended"), (~chosen, style.GREY, "left out")):
        bars = ax.barh(at[own], shares[own], 0.6, color=colour, label=label if own.any() else None)
        ax.bar_label(bars, fmt="{:.2f}", padding=3, fontsize=8.5, color=colour)
    ax.set_yticks(at, style.labels(shares.index, 28))
    ax.set(xlim=(0, 1.1), ylim=(len(shares) - 0.4, -0.6), xticks=np.linspace(0, 1, 5), xlabel="Importance")
    ax.grid(False, axis="y")
    if len(shares):
        style.legend(ax)
    return figure
