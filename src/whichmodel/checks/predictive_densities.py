"""The response's histogram, and what each model predicts of it, pooled over the same rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whichmodel.checks.predictive import Check
from whichmodel.checks.recording import Recording
from whichmodel.checks.shapes import densities, off_bounds, shown_range
from whichmodel.checks.simulation import DRAWS
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.facets import Fit

_FEWEST_BARS, _MOST_BARS = 16, 60
_VALUES = 200_000


def unrounded(fit: Fit, rows: Ints, seed: int) -> Floats:
    """New responses for these of the fit's rows. A check rounds its own, which would make a density lumpy."""
    assert fit.draws is not None
    direct = fit.refits.leave_one_out() if fit.refits else None
    available = DRAWS if direct else fit.draws.log_likelihood().draws
    count = int(np.clip(_VALUES // len(rows), DRAWS, 10 * DRAWS))
    drawn = (direct or fit.draws).replicate(
        np.arange(count) * available // count, rows, np.random.default_rng(seed)
    )
    return Recording(fit.target).coded(drawn)


def under_histogram(
    checks: Sequence[Check], drawn: Sequence[Floats]
) -> tuple[Floats, Floats, list[pd.Series]]:
    """The histogram's heights and edges, and the density of what each model has `drawn`.

    Rows at a bound or beyond the edges are left out, and take their share of the area with them.
    """
    observed = off_bounds(checks[0], checks[0].observed)
    edges = _edges(observed[~np.isnan(observed)], *shown_range(checks, reach=0.3))
    heights = np.histogram(observed[~np.isnan(observed)], edges)[0] / (len(observed) * np.diff(edges))
    return heights, edges, [_density(*each, edges[0], edges[-1]) for each in zip(checks, drawn, strict=True)]


def _density(check: Check, drawn: Floats, low: float, high: float) -> pd.Series:
    """Mirrored at the ends of the draws, so that the kernel carries no mass past a bound such as 0."""
    values = np.where(np.isfinite(drawn), off_bounds(check, drawn), np.nan).ravel()
    if np.isnan(values).all():
        return pd.Series(0.0, [low, high])
    least, most = np.nanmin(values), np.nanmax(values)
    grid, parts = densities(np.vstack([values, 2 * least - values, 2 * most - values]), low, high)
    return pd.Series(parts.sum(0) * ((least <= grid) & (grid <= most)), grid)


def _edges(values: Floats, low: float, high: float) -> Floats:
    """By Freedman and Diaconis's rule. Bars span whole steps, so that rounding makes no false gaps."""
    width = 2 * np.ptp(np.quantile(values, [0.25, 0.75])) / len(values) ** (1 / 3)
    width = np.clip(width, (high - low) / _MOST_BARS, (high - low) / _FEWEST_BARS)
    levels = np.unique(values)
    if 1 < len(levels) < len(values) and (step := np.diff(levels).min()) > width / 20:
        width, low = step * max(np.round(width / step), 1), low - (low - levels[0] + step / 2) % step
    return low + width * np.arange((high - low) // width + 2)
