"""Parts of the user's rows. No row is drawn twice, groups stay whole, and the past precedes the future."""

from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Ints
from whichmodel.core.facets import Candidate
from whichmodel.core.folds import Folds, Split
from whichmodel.core.origin import Origin
from whichmodel.engine.binding import Bound
from whichmodel.engine.holdout import DEFAULT_FOLDS, Holdout
from whichmodel.engine.own_rows import OwnRows
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model


def some_of(rows: Ints, count: float, folds: Folds, rng: np.random.Generator, held_out: int = 0) -> Ints:
    """About `count` of the rows: random ones, random groups or the latest times.

    At least `held_out` units are not taken.
    """
    units = rows if folds.units is None else folds.units[rows]
    distinct, sizes = np.unique(units, return_counts=True)
    order = np.arange(len(distinct))[::-1] if folds.predicts == "future" else rng.permutation(len(distinct))
    taken = 1 + np.abs(sizes[order].cumsum()[: len(order) - held_out] - count).argmin()
    return rows[np.isin(units, distinct[order[:taken]])]


def random_split(count: int, folds: Folds, rng: np.random.Generator) -> Split:
    """`count` rows train and the rest test. In time, a window trains and all later rows test."""
    rows = np.arange(folds.splits[0].rows)
    if folds.predicts != "future":
        return Split(np.setdiff1d(rows, some_of(rows, count, folds, rng, held_out=1)), len(rows))
    assert folds.units is not None
    # At least a fifth of the other rows come after the window.
    end = rng.integers(count, count + int(0.8 * (len(rows) - count)), endpoint=True)
    later = folds.units >= max(np.sort(folds.units)[end], 1)
    past = rows[~later]
    return Split(rows[later], len(rows), np.setdiff1d(past, some_of(past, count, folds, rng)))


def holdout_within(rows: Ints, folds: Folds, cv: int | None) -> Holdout:
    """The same kind of folds on these rows alone, and fewer of them where the rows allow no more."""
    if folds.units is None:
        return Holdout(min(cv or DEFAULT_FOLDS, len(rows)))
    units = pd.Series(folds.units[rows], name="the subsample's groups or times")
    if folds.predicts == "future":
        later = units[units > units.quantile(0.5, "higher")].nunique()
        return Holdout(cv if cv and cv <= later else None, time=units)
    return Holdout(cv if cv and cv <= units.nunique() else None, group=units)


def divisible(bound: Bound) -> dict[str, Candidate]:
    """Candidates that can be bound to any part of the rows, and keep their family there."""
    candidates = {name: bound.problem.candidates[name] for name in bound.fits}
    for name, fit in bound.fits.items():
        if isinstance(candidate := candidates[name], Model):
            candidates[name] = replace(candidate, family=fit.kind)
        elif isinstance(candidate, OwnRows) and isinstance(fit, RegressionFit):
            data = fit.table.iloc[bound.order(name)].set_axis(bound.target.rows)
            candidates[name] = OwnRows(candidate.model, data, Origin.whole(data.index))
    return candidates
