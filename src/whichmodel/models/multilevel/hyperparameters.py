"""What the coefficients are conditioned on: each block's covariance, and then the family's extras."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import log_expit

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.models.distributions import Distribution
from whichmodel.models.multilevel.conditional import Slopes
from whichmodel.models.multilevel.covariance import Covariance
from whichmodel.numerics.mixed.roots import Roots
from whichmodel.numerics.mixed.structure import Grouped, Structure

_STEP = 1e-6  # For finite differences of functions that cost nothing.


def for_each_location(root: Floats, term: Grouped) -> Floats:
    """Where a term has a copy of its effects for each of several locations, all have one covariance."""
    copies = term.width // root.shape[1]
    return root if copies == 1 else np.asarray(np.kron(np.eye(copies), root), np.float64)


@dataclass(frozen=True)
class Extra:
    """One coordinate of an extra. Its prior, if any, fades out below `floor`."""

    prior: Distribution | None
    low: float
    high: float
    floor: float = -np.inf


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """There is a covariance for each of the structure's terms, and then one for each sd of dense columns.

    `sd_of` numbers each dense column's among the latter, with −1 for an sd of 1.
    """

    structure: Structure
    covariances: Sequence[Covariance]
    sd_of: Ints
    extras: Sequence[Extra]

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([0, *(each.size for each in self.covariances)]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def first_extra(self) -> int:
        return self.spans[-1].stop

    def block_roots(self, points: Floats) -> list[Floats]:
        return [each.root(points[:, span]) for each, span in zip(self.covariances, self.spans, strict=True)]

    def point(self, roots: Sequence[Floats], extras: Floats) -> Floats:
        own = (each.point(root) for each, root in zip(self.covariances, roots, strict=True))
        return np.concatenate([*own, extras])

    def roots(self, points: Floats) -> Roots:
        roots, terms = self.block_roots(points), self.structure.terms
        sds = np.hstack([*(root[:, 0] for root in roots[len(terms) :]), np.ones((len(points), 1))])
        return Roots(self.structure, list(map(for_each_location, roots, terms)), sds[:, self.sd_of])

    def log_prior(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            total = sum(
                c.log_prior(points[:, span]) for c, span in zip(self.covariances, self.spans, strict=True)
            )
            for extra, at in zip(self.extras, points.T[self.first_extra :], strict=True):
                if extra.prior is not None:
                    total = total + extra.prior.log_density(at) + log_expit(at - extra.floor)
        return np.asarray(total)

    def is_inside(self, points: Floats) -> Bools:
        low, high = self.bounds
        return ((points >= low) & (points <= high)).all(1)

    @cached_property
    def bounds(self) -> Floats:
        """The lowest point, and the highest."""
        return np.array([(-np.inf, np.inf)] * self.first_extra + [(e.low, e.high) for e in self.extras]).T

    def gradient(self, points: Floats, slopes: Slopes) -> Floats:
        """Of the log evidence that has these `slopes`, plus the log prior."""
        fits, size = points.shape
        moved = (points[:, None] + _STEP * np.vstack([np.eye(size), -np.eye(size)])).reshape(-1, size)
        roots = self.roots(moved)
        changes = self.log_prior(moved).reshape(fits, -1)
        for root, slope in zip([*roots.terms, roots.dense], [*slopes.terms, slopes.dense], strict=True):
            changes += (root.reshape(fits, 2 * size, -1) @ slope.reshape(fits, -1, 1))[..., 0]
        gradient = (changes[:, :size] - changes[:, size:]) / (2 * _STEP)
        gradient[:, self.first_extra :] += slopes.extras
        return gradient

    def without_priors(self) -> "Hyperparameters":
        covariances = [Covariance(each.width, each.correlated) for each in self.covariances]
        return replace(self, covariances=covariances, extras=[replace(e, prior=None) for e in self.extras])
