"""Rows as functions of their innermost group's effects."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.multilevel.conditional import Conditional
from whichmodel.numerics.mixed.columns import Columns


@dataclass(frozen=True, eq=False)
class Members:
    """Rows as functions of their innermost group's standardised effects, fit after fit along the last axis.

    `positions` are among the observations, and each fit has `groups` of its own.
    """

    positions: Ints
    groups: Ints
    base: Floats
    loadings: Floats
    extras: Floats

    @classmethod
    def of(
        cls, fit: Conditional, columns: Columns, positions: Ints, mean: Floats, extras: list[Floats]
    ) -> "Members":
        structure, count, fits = columns.structure, columns.terms[0].count, len(mean)
        own = [(i, term) for i, term in enumerate(columns.terms[: structure.nested]) if term.count == count]
        loadings = np.hstack([fit.given.roots.terms[i].mT @ term.loadings.T for i, term in own])
        effects = [fit.effects[:, structure.spans[i]].reshape(fits, -1, count)[..., t.codes] for i, t in own]
        return cls(
            np.tile(positions, fits),
            (columns.terms[0].codes + count * np.arange(fits)[:, None]).ravel(),
            (mean - (loadings * np.hstack(effects)).sum(1)).ravel(),
            loadings.swapaxes(0, 1).reshape(-1, mean.size),
            np.reshape([np.broadcast_to(each, mean.shape) for each in extras], (-1, mean.size)),
        )

    def take(self, rows: Ints) -> "Members":
        return Members(*(values[..., rows] for values in vars(self).values()))

    def followed_by(self, more: "Members") -> "Members":
        pairs = zip(vars(self).values(), vars(more).values(), strict=True)
        return Members(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def variances(self, roots: Floats) -> Floats:
        """Of each linear predictor, given a root of the covariance of each row's effects."""
        return (np.einsum("ir,ijr->jr", self.loadings, roots) ** 2).sum(0)
