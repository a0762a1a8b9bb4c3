"""What a sampler left behind: its chains, its divergences and its own estimate of the evidence."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from whichmodel.adapters.labelled import SAMPLE_DIMS, row_dims
from whichmodel.adapters.stored import LOG_DENSITY
from whichmodel.core.arrays import Floats
from whichmodel.core.sampling import Estimate, Trace
from whichmodel.numerics.importance import log_mean

MOST_TRACED = 1000
# Runs of sequential Monte Carlo whose log evidences have a larger sd than this have missed mass.
_MOST_SPREAD = 1.0


def trace_of(parameters: Mapping[str, Any], stats: Mapping[str, Any], sampler: str) -> Trace:
    """Small variables are traced whole. Large ones share what is left, as evenly spaced elements."""
    traced: dict[str, Floats] = {}
    arrays = sorted(
        ((n, a) for n, a in parameters.items() if a.dtype.kind in "biuf"), key=lambda p: p[1].size
    )
    for done, (name, array) in enumerate(arrays):
        traced |= _elements(name, array, max(1, (MOST_TRACED - len(traced)) // (len(arrays) - done)))
    shapes = {draws.shape for draws in traced.values()}
    if "lp" in stats and stats["lp"].dims == SAMPLE_DIMS and stats["lp"].shape in shapes:
        traced[LOG_DENSITY] = np.asarray(stats["lp"], np.float64)
    diverging = np.asarray(stats["diverging"], bool) if "diverging" in stats else None
    return Trace(traced, sampler, diverging=diverging)


def element_names(name: str, axes: list[Any]) -> list[str]:
    """
    >>> element_names("b", [["x", "z"], [0]]), element_names("sigma", [])
    (['b[x, 0]', 'b[z, 0]'], ['sigma'])
    """
    return [f"{name}[{', '.join(map(str, at))}]" if at else name for at in itertools.product(*axes)]


def _elements(name: str, array: Any, most: int) -> dict[str, Floats]:
    if not array.size:
        return {}
    dims = row_dims(array)
    kept = {dim: range(array.sizes[dim]) for dim in dims}
    while math.prod(map(len, kept.values())) > most:
        longest = max(dims, key=lambda dim: len(kept[dim]))
        kept[longest] = kept[longest][::2]
    part = array.isel({dim: slice(None, None, some.step) for dim, some in kept.items()}).compute()
    values = part.variable.set_dims([*SAMPLE_DIMS, *dims]).values.astype(np.float64)
    names = element_names(name, [part.indexes.get(dim, kept[dim]) for dim in dims])
    return dict(zip(names, np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0), strict=True))


def smc_evidence(stats: Mapping[str, Any]) -> Estimate | None:
    """Each run records NaN until its last stage. Runs differ in length, so they may be stored as lists."""
    if "log_marginal_likelihood" not in stats:
        return None
    stages = np.hstack([np.asarray(run, float) for run in stats["log_marginal_likelihood"].values.ravel()])
    if not len(runs := stages[np.isfinite(stages)]):
        return None
    spread = float(runs.std(ddof=1)) if len(runs) > 1 else math.nan
    reliable = spread <= _MOST_SPREAD
    return Estimate(log_mean(runs), spread / math.sqrt(len(runs)), "sequential Monte Carlo", reliable)
