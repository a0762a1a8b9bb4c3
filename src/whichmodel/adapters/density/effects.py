"""The parameters that belong to one group of rows alone, such as its own intercept and slope."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from whichmodel.adapters.density.base import Density
from whichmodel.adapters.density.influence import touched
from whichmodel.adapters.spill import scratch
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.numerics.importance import thinned
from whichmodel.numerics.own_effects import OwnEffects, evaluations_per_draw

# Whose a term is, if no one group's.
_NOBODY, _SHARED = -1, -2
_MOST_EFFECTS = 12  # In one group.
# Terms evaluated in all, and the least and the most draws that this may come to.
_BUDGET, _FEWEST_DRAWS, _MOST_DRAWS = 1e8, 400, 2000
_OVERHEAD = 1000  # Of one evaluation, in terms.


def for_new_groups(density: Density, scored_as: Mapping[str, Ints], groups: Ints) -> LogLikelihood | None:
    """As `PosteriorDraws.for_new_groups`. `scored_as` maps each chosen variable's rows to the target's."""
    layout, count = density.layout, groups.max() + 1
    row_of = np.full(layout.width, -1)
    for name, rows in scored_as.items():
        row_of[layout.rows[name]] = rows
    own_term = _own_terms(density)
    owner = _owners(density, own_term, np.where(row_of < 0, _SHARED, groups[row_of]))
    local = np.flatnonzero(owner[own_term] >= 0)
    if not len(local) or (size := np.bincount(owner[own_term[local]]).max()) > _MOST_EFFECTS:
        return None

    coordinates, filled = np.full((count, size), -1), np.zeros(count, int)
    for coordinate, group in zip(local, owner[own_term[local]], strict=True):
        coordinates[group, filled[group]] = coordinate
        filled[group] += 1
    priors, rows = np.unique(own_term[local]), np.flatnonzero(row_of >= 0)
    to_priors = _summing(priors, owner[priors], layout.width, count)
    to_rows = _summing(rows, row_of[rows], layout.width, len(groups))
    span = slice(rows[0], rows[-1] + 1) if len(scored_as) == 1 else None

    def evaluate(points: Floats) -> tuple[Floats, Floats]:
        terms = density.terms(points)
        return terms[:, : priors[-1] + 1] @ to_priors[: priors[-1] + 1], terms[
            :, span
        ] if span else terms @ to_rows

    each = evaluations_per_draw(size) * (layout.width + _OVERHEAD + 10 * coordinates.size)
    every = np.arange(len(density.points)).reshape(density.chains, -1)
    draws = thinned(every, np.clip(_BUDGET / each, _FEWEST_DRAWS, _MOST_DRAWS)).ravel()
    effects = OwnEffects(evaluate, coordinates, groups, density.points.std(0))
    alone = scratch((len(draws), len(groups)))
    if (together := effects.integrate(density.points[draws], alone, density.seed)) is None:
        return None
    shares = together / np.bincount(groups)
    source = LogLikelihood(lambda rows: shares[:, groups[rows]], len(draws), len(groups), density.chains)
    return replace(source, r_eff=None, scored=lambda rows: alone[:, rows])


def _own_terms(density: Density) -> Ints:
    """Each coordinate's prior. The elements of a multivariate distribution share one."""
    found = []
    for name, place in density.layout.places.items():
        span, size = density.layout.priors[name], place.stop - place.start
        found.append(span.start + np.arange(size) * (span.stop - span.start) // size)
    return np.concatenate(found)


def _owners(density: Density, own_term: Ints, owner: Ints) -> Ints:
    """Each term's group, given those of the rows. A prior goes with all that its parameters enter."""
    entered: dict[int, set[int]] = {int(term): set() for term in own_term}
    is_prior = np.isin(np.arange(len(owner)), own_term)
    owner, places = np.where(is_prior, _NOBODY, owner), [slice(i, i + 1) for i in range(len(own_term))]
    for term, terms in zip(own_term, touched(density, places), strict=True):
        owner[term] = _joined(np.append(owner[terms & ~is_prior], owner[term]))
        entered[term].update(np.flatnonzero(terms & is_prior).tolist())
    # A parent comes before its children, whose owners are thus settled first.
    for term in sorted(entered, reverse=True):
        if children := sorted(entered[term] - {term}):
            unowned = (owner[children] == _NOBODY).any()
            owner[term] = _SHARED if unowned else _joined(owner[[term, *children]])
    return owner


def _joined(owners: Ints) -> int:
    owners = owners[owners != _NOBODY]
    return _NOBODY if not len(owners) else int(owners[0]) if np.ptp(owners) == 0 else _SHARED


def _summing(terms: Ints, into: Ints, width: int, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(terms)), (terms, into)), (width, count))
