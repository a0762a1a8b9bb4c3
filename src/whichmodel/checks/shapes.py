"""The distributions that the figures of a check show."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from whichmodel.checks import uniformity
from whichmodel.checks.classes import ClassCounts
from whichmodel.checks.pit import ALPHA, Pit
from whichmodel.checks.predictive import Check
from whichmodel.checks.survival import Lifetimes
from whichmodel.core.arrays import Floats
from whichmodel.core.target import LEFT, RIGHT

_POINTS = 160
_MOST_BARS = 40
_ENDS = (0.025, 0.975)


def densities(samples: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """A grid, and on it a Gaussian kernel density of each sample, all with the first one's bandwidth."""
    first, step = samples[0, ~np.isnan(samples[0])], (high - low) / _POINTS
    spread = min(first.std(), np.ptp(np.quantile(first, [0.25, 0.75])) / 1.34) or first.std()
    width = max(0.9 * spread * len(first) ** -0.2 / step, 0.7)  # Silverman's rule, in steps of the grid.
    reach = int(4 * width) + 1
    kernel = np.exp(-((np.arange(-reach, reach + 1) / width) ** 2) / 2)
    edges = low + step * np.arange(-reach, _POINTS + reach + 1)
    smooth = [np.convolve(np.histogram(sample, edges)[0], kernel, "valid") for sample in samples]
    return low + step * (np.arange(_POINTS) + 0.5), np.array(smooth) / (
        kernel.sum() * step * samples.shape[1]
    )


def overlay(check: Check, count: int = 20) -> tuple[Floats, Floats]:
    """Densities of the data and then of some replicates, over the range that holds nearly all of both.

    Rows at a bound are left out, and take their share of the area with them.
    """
    samples = np.vstack([check.observed, check.replicates[:: max(len(check.replicates) // count, 1)]])
    samples[np.isin(samples, list(check.bounds.values()))] = np.nan
    ends = [np.nanquantile(part, [0.005, 0.995], method="nearest") for part in (samples[0], samples[1:])]
    (low, high), (far_low, far_high) = ends
    span = high - low or abs(high) or 1.0
    low, high = np.clip(far_low, low - span, low), np.clip(far_high, high, high + span)
    low = max(low - span / 10, check.bounds.get(LEFT, -np.inf))
    return densities(samples, low, min(high + span / 10, check.bounds.get(RIGHT, np.inf)))


def piles(check: Check) -> pd.DataFrame:
    """By bound: the share of rows observed there, and its 95% interval."""
    shares = {
        bound: ((check.observed == bound).mean(), *np.quantile((check.replicates == bound).mean(1), _ENDS))
        for bound in check.bounds.values()
    }
    return pd.DataFrame(shares, ["observed", "low", "high"]).T


def class_shares(classes: ClassCounts) -> list[pd.DataFrame]:
    """For all the rows and then any thirds: each class's share, observed and expected with a 95% interval."""
    parts = [classes.counts.sum(1), *classes.counts.swapaxes(0, 1)]
    found = []
    for counts in parts if len(parts) > 2 else parts[:1]:
        shares = counts / counts[0].sum()
        low, high = np.quantile(shares[1:], _ENDS, axis=0)
        columns = {"observed": shares[0], "expected": shares[1:].mean(0), "low": low, "high": high}
        found.append(pd.DataFrame(columns, list(classes.labels)))
    return found


def survival_curves(survival: Lifetimes, count: int = 20) -> tuple[Floats, Floats]:
    """Times, and at them the Kaplan–Meier curves of the data and then of some replicates."""
    times = np.linspace(min(survival.times[0].min(), 0), survival.times[0].max(), 3 * _POINTS)
    return times, survival.curves(times, max(len(survival.times) // count, 1))


def frequencies(check: Check) -> pd.DataFrame:
    """For whole numbers from `start` to `end`: the rows observed, and expected with a 95% interval."""
    low, high = np.quantile(check.observed, [0.005, 0.98], method="nearest")
    far_low, far_high = np.nanquantile(check.replicates[:40], [0.005, 0.98], method="nearest")
    low, high = min(low, max(far_low, 2 * low - high - 5)), max(high, min(far_high, 2 * high - low + 5))
    least = (high - low + 1) / _MOST_BARS
    width = max(min(w for w in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if w >= least), 1)
    edges = width * np.arange(low // width, high // width + 2)
    if edges[0] == 0:  # Zero keeps a bar of its own: too many or too few zeros is the commonest misfit.
        edges = np.union1d(edges, 1)
    counts = np.array([np.histogram(y, edges - 0.5)[0] for y in (check.observed, *check.replicates)])
    bottom, top = np.quantile(counts[1:], _ENDS, axis=0)
    columns = {"observed": counts[0], "expected": counts[1:].mean(0), "low": bottom, "high": top}
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:] - 1, **columns})


def ecdf_difference(pit: Pit) -> pd.DataFrame:
    """The ECDF less the uniform one, with its simultaneous band, which the doubtful rows widen."""
    n, counts = len(pit.values), uniformity.counts_below(pit.values)
    low, high = uniformity.band(n, ALPHA)
    unsure = uniformity.counts_below(pit.values[~pit.reliable])
    low, high = np.maximum(low - (pit.doubtful - unsure), 0), np.minimum(high + unsure, n)
    shares = np.column_stack([counts, low, high]) / n - uniformity.GRID[:, None]
    return pd.DataFrame(np.pad(shares, [(1, 1), (0, 0)]), [0, *uniformity.GRID, 1], ["value", "low", "high"])


def pit_density(pit: Pit) -> tuple[Floats, Floats]:
    """The heights of a histogram on (0, 1), and the range that holds a uniform one's bar 95% of the time."""
    n = len(pit.values)
    bars = int(np.clip(np.sqrt(n) / 1.5, 4, 20))
    limits = np.searchsorted(bdtr(np.arange(n + 1), n, 1 / bars), [0.025, 0.975])
    return np.histogram(pit.values, bars, (0, 1), density=True)[0], limits * bars / n
