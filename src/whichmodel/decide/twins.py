"""Candidates that are one model in several spellings."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.decide.decision import Traits

# Of the spread over rows. Two fits of one model agree as closely as Newton's method converges.
_TOLERANCE = 1e-6


def find_twins(fingerprints: Mapping[str, Floats], traits: Mapping[str, Traits]) -> dict[str, str]:
    """For each further spelling of a model, the one that speaks for it: reliable, then short, then first."""
    if len(fingerprints) < 2:
        return {}
    # Twins have equal projections, so they are neighbours in this order, and no other pair is compared.
    direction = np.random.default_rng(0).random(len(next(iter(fingerprints.values()))))
    finite = {name: np.nan_to_num(rows, neginf=-1e100) for name, rows in fingerprints.items()}
    alike: list[list[str]] = []
    for name in sorted(finite, key=lambda name: finite[name] @ direction):
        if alike and _equal(finite[name], finite[alike[-1][0]]):
            alike[-1].append(name)
        else:
            alike.append([name])
    position = {name: index for index, name in enumerate(fingerprints)}
    twins: dict[str, str] = {}
    for names in alike:
        first = min(names, key=lambda name: (not traits[name].reliable, traits[name].length, position[name]))
        twins |= {name: first for name in names if name != first}
    return {name: twins[name] for name in fingerprints if name in twins}


def shared_among_twins(
    shares: Mapping[str, float], names: Iterable[str], twins: Mapping[str, str]
) -> dict[str, float]:
    """Each name's even part of its model's share, which is 0 if that has none."""
    further = Counter(twins.values())
    firsts = {name: twins.get(name, name) for name in names}
    return {name: shares.get(first, 0.0) / (1 + further[first]) for name, first in firsts.items()}


def _equal(first: Floats, second: Floats) -> bool:
    # Medians, since one wild row must not excuse a difference in the others.
    some = first[:: 1 + len(first) // 64]
    spread = np.abs(some - np.sort(some)[len(some) // 2])
    allowed = _TOLERANCE * np.sort(spread)[len(some) // 2] + 1e-10 * np.abs(first)
    return bool((np.abs(first - second) <= allowed).all())
