"""Could this model have made the data? Simulate from its posterior, and hold the data against that."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from whichmodel.checks import group_means
from whichmodel.checks import statistics as stats
from whichmodel.checks.classes import ClassCounts
from whichmodel.checks.pit import Pit, class_pit, direct_pit, loo_pit
from whichmodel.checks.recording import Recording
from whichmodel.checks.survival import Lifetimes
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import DirectLoo, Fit, PosteriorDraws
from whichmodel.core.target import LEFT, RIGHT

DRAWS = 400
MOST_ROWS = 2000
_EXACT = 1e-8
_BLOCK_CELLS = 2**21
AT_BOUND = {LEFT: "share at the lower bound", RIGHT: "share at the upper bound"}


@dataclass(frozen=True, eq=False)
class Check:
    """`rows` are the positions that were checked, in the comparison's order. `replicates` is draws × rows.

    `bounds` are the values, by side, at which a continuous response piles up: by censoring, or as a `spike`.
    """

    rows: Ints
    observed: Floats
    replicates: Floats
    discrete: bool
    binary: bool
    statistics: dict[str, stats.Statistic]
    pit: Pit
    of_groups: dict[tuple[str, str], stats.Statistic] = field(default_factory=dict)
    classes: ClassCounts | None = None
    survival: Lifetimes | None = None
    bounds: dict[int, float] = field(default_factory=dict)
    spike: bool = False
    out_of_trials: bool = False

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
    simulator, target = direct or fit.draws, fit.target
    drawn, recording = simulator.replicate(draws, own, rng), Recording(target)
    unrounded, observed = recording.coded(drawn), recording.response[own]
    discrete, binary = _kind_of_response(target.discrete, observed, unrounded)
    uncensored = unrounded if discrete else recording.rounded(unrounded, own)

    classes = None
    if target.classes:
        seen = recording.positions(np.asarray(target.values)[own])
        simulated = recording.positions(drawn) if target.classes.numeric else unrounded
        classes = ClassCounts.of(target.classes.labels, seen, simulated, _is_ordinal(fit))
    if direct and classes:
        pit = class_pit(direct, own, seen, rng)
    elif direct:
        counts = discrete and not direct.rounded
        low, high = (observed - 0.5, observed + 0.5) if counts else recording.ranges(unrounded, own, discrete)
        pit = direct_pit(direct, own, low, high, recording.sides[own], rng)
    else:
        log_lik = fit.draws.log_likelihood_at(draws, own)
        ranked = (seen, simulated) if classes else (observed, recording.tied(uncensored, own))
        pit = loo_pit(*ranked, log_lik, rng)
    # The effective number of parameters, as WAIC counts it. A hundred draws tell it well enough.
    size = direct.size * len(rows) / count if direct else log_lik[:: max(len(draws) // 100, 1)].var(0).sum()
    loose = bool(size > np.sqrt(len(rows)))

    replicates, events = recording.watched(uncensored, own, rng)
    survival = None
    if target.survival:
        survival = Lifetimes(
            np.vstack([observed, replicates]), np.vstack([recording.sides[own] == 0, events])
        )
    done = Check(
        rows,
        observed,
        replicates,
        discrete,
        binary,
        {},
        pit,
        classes=classes,
        survival=survival,
        bounds=recording.bounds,
        spike=target.spike,
        out_of_trials=target.trials is not None,
    )
    if asked is None:
        of_groups = _of_groups(fit, recording, draws, rng)
        return replace(done, statistics=_usual(done, recording.sides[own], loose), of_groups=of_groups)
    known = stats.built_in([s for s in asked.values() if isinstance(s, str)], observed, replicates, loose)
    found = {name: known[given] for name, given in asked.items() if isinstance(given, str)}
    if functions := {name: given for name, given in asked.items() if callable(given)}:
        # A function may rely on the rows' order or number, so it never gets a sample of them.
        every = np.arange(count) if order is None else order
        whole = replicates if len(rows) == count else _one_by_one(simulator, recording, draws, every, rng)
        found |= stats.users_own(functions, recording.response[every], whole)
    return replace(done, statistics={name: found[name] for name in asked})


def _usual(done: Check, sides: Ints, loose: bool) -> dict[str, stats.Statistic]:
    observed, replicates = done.observed, done.replicates
    if done.classes:
        return done.classes.statistics()
    if done.survival and sides.any():
        return done.survival.statistics()
    if sides.any() and not (done.bounds or _piles_up(replicates[:, sides == 0])):
        return {}  # Only the censored rows have bounds, so no simulated set is recorded as the data were.
    with_zeros = done.discrete or done.spike
    names = ["mean"] if done.binary else [name for name in stats.BUILT_IN if with_zeros or name != "zeros"]
    found = stats.built_in(names, observed, replicates, loose)
    for side, bound in () if done.spike else done.bounds.items():
        shares = (np.vstack([observed, replicates]) == bound).mean(1)
        found[AT_BOUND[side]] = stats.Statistic(float(shares[0]), shares[1:])
    return found


def _piles_up(replicates: Floats) -> bool:
    """Whether some row's draws meet a bound."""
    return any(
        (replicates == end).sum(0).max(initial=0) > 1 for end in (replicates.min(0), replicates.max(0))
    )


def _is_ordinal(fit: Fit) -> bool:
    return (fit.like_family or fit.kind).startswith("ordinal")


def _of_groups(
    fit: Fit, recording: Recording, draws: Ints, rng: np.random.Generator
) -> dict[tuple[str, str], stats.Statistic]:
    if fit.groups is None:
        return {}
    response, commonest = recording.response, None
    if fit.target.classes and not _is_ordinal(fit):  # Unordered classes have no mean, but a share is one.
        values, counts = np.unique(response, return_counts=True)
        commonest = values[counts.argmax()]

    def amounts(values: Floats) -> Floats:
        return values if commonest is None else 1.0 * (values == commonest)

    return group_means.statistics(
        fit.groups, amounts(response), draws, rng, lambda y, rows: amounts(recording.like_data(y, rows, rng))
    )


def _kind_of_response(discrete: bool | None, observed: Floats, replicates: Floats) -> tuple[bool, bool]:
    """Whether it is discrete, and whether it is binary."""
    if discrete is None:
        discrete = bool((replicates == np.round(replicates)).all())
    if not discrete and np.abs(replicates[::20] - observed).max() <= _EXACT * np.ptp(observed):
        raise Undefined("It fits every row exactly, so its errors are mere rounding.")
    binary = discrete and all(values.min() >= 0 and values.max() <= 1 for values in (observed, replicates))
    return discrete, binary


def _one_by_one(
    simulator: DirectLoo | PosteriorDraws,
    recording: Recording,
    draws: Ints,
    rows: Ints,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    size = max(_BLOCK_CELLS // len(rows), 1)
    for start in range(0, len(draws), size):
        yield from recording.like_data(simulator.replicate(draws[start : start + size], rows, rng), rows, rng)
