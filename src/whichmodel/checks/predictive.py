"""Could this model have made the data? Simulate from its posterior, and hold the data against that."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from whichmodel.checks import group_means
from whichmodel.checks import statistics as stats
from whichmodel.checks.pit import Pit, direct_pit, loo_pit
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import DirectLoo, Fit, PosteriorDraws
from whichmodel.numerics.rounding import as_recorded, recorded_from

DRAWS = 400
MOST_ROWS = 2000
_EXACT = 1e-8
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
    of_classes: bool = False
    of_groups: dict[tuple[str, str], stats.Statistic] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.pit.failed or any(statistic.failed for statistic in self.every_statistic.values())

    @property
    def every_statistic(self) -> dict[str, stats.Statistic]:
        """Those of the rows, and then those of the groups."""
        return self.statistics | {
            f"{name} of {factor} means": each for (name, factor), each in self.of_groups.items()
        }


def check(
    fit: Fit, seed: int, order: Ints | None = None, statistics: stats.Statistics | None = None
) -> Check:
    """`order` is the fit's own position of each of the comparison's rows."""
    if fit.draws is None:
        raise Undefined("It has no posterior predictive draws. Use a formula, or add those to the posterior.")
    asked = None if statistics is None else stats.named(statistics)
    direct = fit.refits and fit.refits.leave_one_out()
    rng, count = np.random.default_rng([seed, *b"check"]), len(fit.target)
    rows = np.arange(count) if count <= MOST_ROWS else np.sort(rng.choice(count, MOST_ROWS, replace=False))
    own = rows if order is None else order[rows]
    available = DRAWS if direct else fit.draws.log_likelihood().draws
    draws = np.arange(min(DRAWS, available)) * available // min(DRAWS, available)
    simulator = direct or fit.draws
    unrounded, response = np.asarray(simulator.replicate(draws, own, rng), float), _response(fit)
    observed = response[own]
    discrete, binary = _kind_of_response(fit.target.discrete, observed, unrounded)
    replicates = unrounded if discrete else as_recorded(unrounded, observed)

    if direct:
        counts = discrete and not direct.rounded
        edges = (observed - 0.5, observed + 0.5) if counts else recorded_from(unrounded, observed, discrete)
        pit, parameters = direct_pit(direct, own, *edges, rng), direct.size * len(rows) / count
    else:
        log_lik = fit.draws.log_likelihood_at(draws, own)
        # The effective number of parameters, as WAIC counts it. A hundred draws tell it well enough.
        pit = loo_pit(observed, replicates, log_lik, rng)
        parameters = log_lik[:: max(len(draws) // 100, 1)].var(0).sum()
    loose = bool(parameters > np.sqrt(len(rows)))
    usual = ["mean"] if binary else [name for name in stats.BUILT_IN if discrete or name != "zeros"]
    of_classes = fit.target.classes is not None  # The mean of their codes would mean nothing.
    usual = [] if of_classes else usual
    chosen = asked or {name: name for name in usual}
    known = stats.built_in([s for s in chosen.values() if isinstance(s, str)], observed, replicates, loose)
    found = {name: known[given] for name, given in chosen.items() if isinstance(given, str)}
    if functions := {name: given for name, given in chosen.items() if callable(given)}:
        # A function may rely on the rows' order or number, so it never gets a sample of them.
        every = np.arange(count) if order is None else order
        whole = replicates if len(rows) == count else _one_by_one(simulator, draws, every, rng)
        found |= stats.users_own(functions, response[every], whole)
    of_groups = group_means.statistics(fit.groups, response, draws, rng) if fit.groups and not asked else {}
    of_rows = {name: found[name] for name in chosen}
    return Check(rows, observed, replicates, discrete, binary, of_rows, pit, of_classes, of_groups)


def _response(fit: Fit) -> Floats:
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


def _one_by_one(
    simulator: DirectLoo | PosteriorDraws, draws: Ints, rows: Ints, rng: np.random.Generator
) -> Iterator[Floats]:
    size = max(_BLOCK_CELLS // len(rows), 1)
    for start in range(0, len(draws), size):
        yield from np.asarray(simulator.replicate(draws[start : start + size], rows, rng), float)
