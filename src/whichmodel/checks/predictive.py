"""Could this model have made the data? Simulate from its posterior, and hold the data against that."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from whichmodel.checks import statistics as stats
from whichmodel.checks.pit import Pit, loo_pit
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.fits import Posterior, Simulating, Thinning, can
from whichmodel.numerics.rounding import as_recorded

DRAWS = 400
MOST_ROWS = 2000
_EXACT = 1e-8
_BLOCK_ROWS = 256
_BLOCK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Check:
    """`rows` are the positions that were checked, in the comparison's order. `replicates` is draws × rows."""

    rows: Ints
    observed: Floats
    replicates: Floats
    discrete: bool
    binary: bool
    statistics: dict[str, stats.Statistic]
    pit: Pit

    @property
    def failed(self) -> bool:
        return self.pit.failed or any(statistic.failed for statistic in self.statistics.values())


def check(
    fit: Any, seed: int, order: Ints | None = None, statistics: stats.Statistics | None = None
) -> Check:
    """`order` is the fit's own position of each of the comparison's rows."""
    response, asked = _response(fit), None if statistics is None else stats.named(statistics)
    rng, count = np.random.default_rng([seed, *b"check"]), len(response)
    rows = np.arange(count) if count <= MOST_ROWS else np.sort(rng.choice(count, MOST_ROWS, replace=False))
    own, available = rows if order is None else order[rows], fit.log_likelihood().draws
    draws = np.arange(min(DRAWS, available)) * available // min(DRAWS, available)
    observed, replicates = response[own], np.asarray(fit.replicate(draws, own, rng), float)
    log_lik = _log_likelihood(fit, draws, own)
    # The effective number of parameters, as WAIC counts it. A hundred draws tell it well enough.
    loose = bool(log_lik[:: max(len(draws) // 100, 1)].var(0).sum() > np.sqrt(len(rows)))

    discrete, binary = _kind_of_response(fit.target.discrete, observed, replicates)
    if not discrete:
        replicates = as_recorded(replicates, observed)
    pit = loo_pit(observed, replicates, log_lik, rng)
    usual = ["mean"] if binary else [name for name in stats.BUILT_IN if discrete or name != "zeros"]
    chosen = asked or {name: name for name in usual}
    known = stats.built_in([s for s in chosen.values() if isinstance(s, str)], observed, replicates, loose)
    found = {name: known[given] for name, given in chosen.items() if isinstance(given, str)}
    if functions := {name: given for name, given in chosen.items() if callable(given)}:
        # A function may rely on the rows' order or number, so it never gets a sample of them.
        every = np.arange(count) if order is None else order
        whole = replicates if len(rows) == count else _one_by_one(fit, draws, every, rng)
        found |= stats.users_own(functions, response[every], whole)
    return Check(rows, observed, replicates, discrete, binary, {name: found[name] for name in chosen}, pit)


def _response(fit: Any) -> Floats:
    if not (can(fit, Posterior) and can(fit, Simulating)):
        raise Undefined("It has no posterior predictive draws. Use a formula, or add those to the posterior.")
    if (values := fit.target.values) is None or values.dtype.kind not in "biuf":
        raise Undefined("It does not hold the observed response as numbers. Add that to the posterior.")
    return np.asarray(values, float)


def _kind_of_response(discrete: bool | None, observed: Floats, replicates: Floats) -> tuple[bool, bool]:
    """Whether it is discrete, and whether it is binary."""
    if discrete is None:
        discrete = bool((replicates == np.round(replicates)).all())
    if not discrete and np.abs(replicates[::20] - observed).max() <= _EXACT * np.ptp(observed):
        raise Undefined("It fits every row exactly, so its errors are mere rounding.")
    binary = discrete and all(values.min() >= 0 and values.max() <= 1 for values in (observed, replicates))
    return discrete, binary


def _log_likelihood(fit: Any, draws: Ints, rows: Ints) -> Floats:
    if can(fit, Thinning):
        return fit.log_likelihood_at(draws, rows)
    source, cells, blocks = fit.log_likelihood(), np.empty((len(draws), len(rows))), rows // _BLOCK_ROWS
    for number in np.unique(blocks).tolist():
        start, wanted = number * _BLOCK_ROWS, blocks == number
        block = source.block(slice(start, min(start + _BLOCK_ROWS, source.rows)))
        cells[:, wanted] = block[np.ix_(draws, rows[wanted] - start)]
    return cells


def _one_by_one(fit: Simulating, draws: Ints, rows: Ints, rng: np.random.Generator) -> Iterator[Floats]:
    size = max(_BLOCK_CELLS // len(rows), 1)
    for start in range(0, len(draws), size):
        yield from np.asarray(fit.replicate(draws[start : start + size], rows, rng), float)
