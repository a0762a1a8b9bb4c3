"""Whether likelihoods of the same values are of the same events."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from whichmodel.core.errors import InputError
from whichmodel.core.target import LEFT, Target
from whichmodel.core.wording import counted, named_rows

_Named = tuple[str, Target]


def require_same_restriction(targets: Mapping[str, Target]) -> None:
    """This needs no alignment, and explains rows that differ better than that could."""
    for pair in pairwise((name, target) for name, target in targets.items() if not target.opaque):
        _require_same_restriction(*pair)


def require_same_events(targets: Mapping[str, Target]) -> None:
    """The targets' rows are in one order."""
    for pair in pairwise((name, target) for name, target in targets.items() if target.trials is not None):
        _require_same_trials(*pair)
    require_same_censoring(targets)


def require_same_censoring(targets: Mapping[str, Target]) -> None:
    """The targets' rows are in one order. A spike at 0 is the same event as a 0 that is censored below."""
    known = [(name, target) for name, target in targets.items() if not target.opaque]
    for pair in pairwise(sorted(known, key=lambda named: named[1].spike)):
        _require_same_censoring(*pair)


def _require_same_trials(one: _Named, other: _Named) -> None:
    (first, reference), (second, target) = one, other
    assert reference.trials is not None and target.trials is not None
    if len(row := np.flatnonzero(reference.trials != target.trials)[:1]):
        raise InputError(
            f"{first} and {second} model different responses: in {named_rows(reference.rows[row])}, "
            f"{reference.response} is out of {reference.trials[row[0]]:,.0f} trials for the first and "
            f"{target.trials[row[0]]:,.0f} for the second. Give both the same cbind(successes, failures)."
        )


def _require_same_restriction(one: _Named, other: _Named) -> None:
    (first, own), (second, theirs) = ((name, target.restriction) for name, target in (one, other))
    if (own and own.key) == (theirs and theirs.key):
        return
    kinds = [each.what if each else "the full likelihood of the response" for each in (own, theirs)]
    if kinds[0] == kinds[1] and len(one[1]) != len(other[1]):
        return  # The rows are the cause, and aligning them will say so.
    remedy = next(each.remedy for each in (own, theirs) if each)
    raise InputError(
        f"{first} and {second} cannot be compared: the first has {kinds[0]}, and the second "
        f"{kinds[1]}. {remedy}"
    )


def _require_same_censoring(one: _Named, other: _Named) -> None:
    (first, reference), (second, target) = one, other
    if reference.censoring is None and target.censoring is None:
        return
    own, theirs = (np.zeros(len(t)) if t.censoring is None else t.censoring for t in (reference, target))
    at_spike = target.spike and (target.values == 0) & (own == LEFT)
    if (differ := (own != theirs) & ~np.asarray(at_spike)).any():
        raise InputError(
            f"{first} takes {counted(int(np.count_nonzero(own)), 'row')} as censored and {second} "
            f"{np.count_nonzero(theirs) or 'none'}, so they score different events in "
            f"{named_rows(reference.rows[differ])}. Censor every model alike."
        )
