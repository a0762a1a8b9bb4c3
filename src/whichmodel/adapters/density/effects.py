"""The parameters that belong to one group of rows alone, such as its own intercept and slope."""

from collections.abc import Mapping

import numpy as np

from whichmodel.adapters.density.base import Density
from whichmodel.adapters.density.influence import touched
from whichmodel.core.arrays import Ints

# Whose a term is, if no one group's.
_NOBODY, _SHARED = -1, -2


class Effects:
    """`coordinates` is groups × the places of their effects in a point, padded with −1.

    By term, `row_of` is the row that it scores and `prior_of` the group whose effect it is for, or else −1.
    """

    def __init__(self, density: Density, scored_as: Mapping[str, Ints], groups: Ints) -> None:
        """`scored_as` maps each chosen variable's rows to the target's."""
        self.row_of = np.full(density.layout.width, -1)
        for name, rows in scored_as.items():
            self.row_of[density.layout.rows[name]] = rows
        own_term = _own_terms(density)
        owner = _owners(density, own_term, np.where(self.row_of < 0, _SHARED, groups[self.row_of]))
        self.prior_of = np.where((self.row_of < 0) & (owner >= 0), owner, -1)
        local = np.flatnonzero(owner[own_term] >= 0)
        filled, owners = np.zeros(groups.max() + 1, int), owner[own_term[local]]
        self.coordinates = np.full((len(filled), np.bincount(owners, minlength=1).max()), -1)
        for coordinate, group in zip(local, owners, strict=True):
            self.coordinates[group, filled[group]] = coordinate
            filled[group] += 1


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
