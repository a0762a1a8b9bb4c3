"""The families to suggest for a misfit, given the kind of response and the family that failed."""

import numpy as np

from whichmodel.checks.predictive import Check

WIDER, SKEWED = ("student",), ("lognormal", "gamma")
_LIFETIMES = ("weibull", "lognormal", "loglogistic")
_HURDLES = ("hurdle_gamma", "hurdle_lognormal")
_MOST_RATINGS = 7
_MANY_ZEROS = 0.1


def suggested(check: Check, for_amounts: tuple[str, ...], family: str) -> tuple[str, ...]:
    """`for_amounts` would mend this shape of misfit in a continuous response with no bounds."""
    own = family.partition("(")[0]
    if check.classes:
        found: tuple[str, ...] = ("categorical",) * (own == "ordinal")
    elif check.binary:
        found = ()
    elif check.out_of_trials or own.startswith("binomial"):
        found = ("betabinomial",) * bool(for_amounts)
    elif check.discrete:
        found = _of_counts(check, bool(for_amounts), own)
    elif check.survival:
        found = _LIFETIMES
    elif check.spike or has_unmodelled_spike(check):
        found = _HURDLES
    else:
        found = _of_amounts(check, () if own in for_amounts else for_amounts)
    return tuple(other for other in found if other != own)


def has_unmodelled_spike(check: Check) -> bool:
    """Whether amounts have more exact zeros than rounding would give, and the model gives those a density."""
    observed = check.observed
    if check.discrete or check.spike or check.bounds or observed.min() != 0 or not (observed % 1).any():
        return False
    counts = np.unique(observed, return_counts=True)[1]
    return bool(counts[0] >= max(len(observed) / 50, 3 * counts[1:].max()))


def _of_counts(check: Check, wider: bool, own: str) -> tuple[str, ...]:
    if own.startswith(("zi_", "hurdle_")):
        return (f"{own.partition('_')[0]}_negbinomial",) * wider
    zeros = check.statistics.get("zeros")
    # Only a hurdle can take zeros away.
    fewer, more = (bool(zeros and zeros.failed and zeros.p_value == end) for end in (1, 0))
    if not own.startswith("negbinomial"):
        if fewer:
            return "hurdle_poisson", "hurdle_negbinomial"
        return ("negbinomial", "zi_poisson", "zi_negbinomial") if more else ("negbinomial",) * wider
    if fewer:
        return ("hurdle_negbinomial",)
    # It can stretch to match extra zeros, and then fails elsewhere.
    return ("zi_negbinomial", "hurdle_negbinomial") * bool(
        more or (check.observed == 0).mean() >= _MANY_ZEROS
    )


def _of_amounts(check: Check, families: tuple[str, ...]) -> tuple[str, ...]:
    values = np.unique(check.observed)
    if values[0] <= 0:
        families = tuple(other for other in families if other not in SKEWED)
    if values[0] > 0 and values[-1] < 1:
        return "beta", *families
    if not check.bounds and 2 < len(values) <= _MOST_RATINGS and (np.diff(values) == 1).all():
        return "ordinal", *families
    return families
