"""What kind of distribution each site of a NumPyro model has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.target import INTERVAL, LEFT, RIGHT

Site = Mapping[str, Any]
Tracer = Callable[[Callable[[Site], Any]], dict[str, Site]]

# These change a distribution's shape, or which of its elements count, and not what it is.
_WRAPPERS = ("ExpandedDistribution", "Independent", "MaskedDistribution")


def log_prob(site: Site) -> Any:
    values = site["fn"].log_prob(site["value"])
    return values if site["scale"] is None else site["scale"] * values


def is_factor(site: Site) -> bool:
    return _is_made_of(site, "Unit")


def is_masked(site: Site) -> bool:
    return _is_made_of(site, "MaskedDistribution")


def is_scaled(site: Site) -> bool:
    return site["scale"] is not None and bool(np.any(site["scale"] != 1))


def is_improper(site: Site) -> bool:
    return _is_made_of(site, "ImproperUniform") or (
        not site["is_observed"] and (is_masked(site) or is_scaled(site))
    )


def is_handwritten(site: Site) -> bool:
    owners = (next(k for k in type(part).__mro__ if "log_prob" in vars(k)) for part in _parts(site["fn"]))
    return not all(owner.__module__.startswith(("numpyro.", "tensorflow_probability.")) for owner in owners)


def unwrapped(distribution: Any) -> Any:
    return next(part for part in _parts(distribution) if type(part).__name__ not in _WRAPPERS)


def unmasked(at_draws: Sequence[Site]) -> Ints:
    """The rows that count, from one site at a few draws. A masked row's log-likelihood is exactly 0."""
    idle = np.all([np.ravel(log_prob(site)) == 0 for site in at_draws], axis=0)
    return np.flatnonzero(~idle) if is_masked(at_draws[0]) else np.arange(len(idle))


def censoring(site: Site) -> Any:
    """Of each row, or None."""
    distribution, shape = unwrapped(site["fn"]), np.shape(log_prob(site))
    match type(distribution).__name__:
        case "LeftCensoredDistribution":
            marks = LEFT * np.asarray(distribution.censored, int)
        case "RightCensoredDistribution":
            marks = RIGHT * np.asarray(distribution.censored, int)
        case "IntervalCensoredDistribution":
            left, right = np.asarray(distribution.left_censored), np.asarray(distribution.right_censored)
            exact = np.isclose(site["value"][..., 0], site["value"][..., 1])
            marks = np.select([left & ~right, right & ~left, ~exact], [LEFT, RIGHT, INTERVAL], 0)
        case _:
            return None
    return np.broadcast_to(marks, shape).ravel() if marks.any() else None


def centre(distribution: Any) -> Floats:
    plain = unwrapped(distribution)
    if type(plain).__name__ == "LogNormal":
        return np.exp(np.asarray(plain.loc, np.float64))
    with suppress(NotImplementedError):
        if np.isfinite(mean := np.asarray(plain.mean, np.float64)).all():
            return mean
    if hasattr(plain, "loc"):
        return np.asarray(plain.loc, np.float64)
    return np.median(plain.sample(jax.random.PRNGKey(0), (1001,)), axis=0)


def _is_made_of(site: Site, kind: str) -> bool:
    return any(type(part).__name__ == kind for part in _parts(site["fn"]))


def _parts(distribution: Any) -> Iterator[Any]:
    while distribution is not None:
        yield distribution
        distribution = getattr(distribution, "base_dist", None)
