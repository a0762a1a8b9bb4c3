"""Posterior draws. A nested group's effects are drawn when asked for, so groups cost no memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.models.multilevel.hyperparameters import for_each_location
from whichmodel.models.multilevel.posterior import Nodes
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.numerics.mixed.structure import Grouped

_PROPOSALS_PER_DRAW = 4
# Each effect's noise is a run from one pool of normals, so it is the same whenever it is asked for.
_POOL = 2**16


@dataclass(frozen=True, eq=False)
class Draws:
    """Each draw has hyperparameters in `points`, and normal coefficients given the node that `fits` names."""

    model: Multilevel
    nodes: Nodes
    points: Floats
    fits: Ints
    seed: int

    @classmethod
    def at_nodes(cls, model: Multilevel, nodes: Nodes, count: int, rng: np.random.Generator) -> Self:
        fits = _resampled(nodes.log_weights, count, rng)
        return cls(model, nodes, nodes.at.points[fits], fits, int(rng.integers(2**63)))

    @classmethod
    def between_nodes(cls, model: Multilevel, nodes: Nodes, count: int, rng: np.random.Generator) -> Self:
        """Proposals from the profiles, each weighted as its nearest node is."""
        known = nodes.rule.nodes
        normals = rng.standard_normal((count * _PROPOSALS_PER_DRAW, known.shape[1]))
        nearest = np.concatenate(
            [((known**2).sum(1) - 2 * some @ known.T).argmin(1) for some in np.array_split(normals, 32)]
        )
        kept = _resampled(nodes.log_ratios[nearest], count, rng)
        points = nodes.profiles.points(normals[kept])[0].clip(*model.hyperparameters.bounds)
        return cls(model, nodes, points, nearest[kept], int(rng.integers(2**63)))

    def thinned(self, most: int) -> Self:
        """They are in a random order, so the first will do."""
        return (
            self
            if most >= len(self.fits)
            else replace(self, points=self.points[:most], fits=self.fits[:most])
        )

    @cached_property
    def means(self) -> Floats:
        """Of all the coefficients, free of their own noise."""
        coefficients = self.nodes.at.fit.coefficients
        return np.bincount(self.fits, minlength=len(coefficients)) @ coefficients / len(self.fits)

    @cached_property
    def roots(self) -> list[Floats]:
        """Draws × effects × effects, for each term and then for each curve."""
        return self.model.hyperparameters.block_roots(self.points)

    @property
    def extras(self) -> Floats:
        return self.points[:, self.model.hyperparameters.first_extra :]

    @cached_property
    def dense(self) -> Floats:
        structure, fit = self.model.layout.structure, self.nodes.at.fit
        return fit.coefficients[:, structure.dense][self.fits] + self._rest[:, structure.crossed_width :]

    @cached_property
    def fixed(self) -> Floats:
        """The coefficients of the design's columns."""
        prior = self.model.coefficients
        return prior.shift + self.dense[:, : len(prior.sd_of)] @ prior.basis.T

    def of_training_rows(
        self, draws: Ints, rows: Rows, rng: np.random.Generator, afresh: Collection[int] = ()
    ) -> list[Floats]:
        """Their linear predictors. The terms that `afresh` numbers get new effects."""
        known = self.model.rows
        own = known.layers.of_rows(rows)
        terms = [term.take(own) for term in known.columns.terms]
        terms = [Grouped(t.codes + t.count * (i in afresh), t.count, t.loadings) for i, t in enumerate(terms)]
        eta = self.of_known_groups(draws, terms, known.columns.dense[own], known.offset[own])
        extras = known.extras.take(rows).at(self.extras[draws])
        return known.layers.predictors(eta + self.of_new_groups(draws, terms, rng), extras)

    def of_known_groups(self, draws: Ints, terms: Sequence[Grouped], dense: Floats, offset: Floats) -> Floats:
        """Draws × rows of the linear predictor, with no effects for groups past a term's count."""
        eta = offset + self.dense[draws] @ dense.T
        for index, term in enumerate(terms):
            rows = np.flatnonzero(term.codes < term.count)
            groups, places = np.unique(term.codes[rows], return_inverse=True)
            _add(eta, rows, self.effects(index, groups, draws), places, term.loadings)
        return eta

    def of_new_groups(self, draws: Ints, terms: Sequence[Grouped], rng: np.random.Generator) -> Floats:
        """What those other groups add."""
        eta = np.zeros((len(draws), len(terms[0].codes) if terms else 1))
        for root, term in zip(self.roots, terms, strict=False):
            rows = np.flatnonzero(term.codes >= term.count)
            groups, places = np.unique(term.codes[rows], return_inverse=True)
            _add(
                eta,
                rows,
                for_each_location(root[draws], term)
                @ rng.standard_normal((len(draws), term.width, len(groups))),
                places,
                term.loadings,
            )
        return eta

    def effects(self, index: int, groups: Ints, draws: Ints) -> Floats:
        """Draws × effects × distinct groups."""
        structure, fit, fits = self.model.layout.structure, self.nodes.at.fit, self.fits[draws]
        columns = self._columns(index, groups)
        mean = fit.coefficients[:, columns][fits]
        if index >= structure.nested:
            return mean + self._rest[:, columns - structure.rest.start][draws]

        def noise(term: int, effect: int, own: Ints) -> Floats:
            pool, starts = self._noise
            return pool[draws[:, None] + starts[self._columns(term, own)[effect]]]

        standard = fit.factorisation.nested_deviations(index, groups, fits, self._rest[draws], noise)
        return mean + fit.given.roots.terms[index][fits] @ standard[:, : len(columns)]

    def _columns(self, index: int, groups: Ints) -> Ints:
        structure = self.model.layout.structure
        term = structure.terms[index]
        return structure.spans[index].start + term.count * np.arange(term.width)[:, None] + groups

    @cached_property
    def _rest(self) -> Floats:
        fit, rng = self.nodes.at.fit, np.random.default_rng([self.seed, 0])
        return fit.factorisation.rest_deviations(
            self.fits, rng.standard_normal((len(self.fits), fit.columns.width))
        )

    @cached_property
    def _noise(self) -> tuple[Floats, Ints]:
        rng, count = np.random.default_rng([self.seed, 1]), self.model.layout.structure.rest.start
        size = _POOL + 16 * len(self.fits) + count
        return rng.standard_normal(size + len(self.fits)), rng.choice(size, count, replace=False)


def _add(eta: Floats, rows: Ints, effects: Floats, places: Ints, loadings: Floats) -> None:
    own = slice(None) if len(rows) == eta.shape[1] else rows
    for effect, loading in zip(effects.swapaxes(0, 1), loadings[rows].T, strict=True):
        eta[:, own] += effect.take(places, axis=1) * loading


def _resampled(log_weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each gets its share to within one, in a random order."""
    ends = np.exp(log_weights - log_weights.max()).cumsum()
    return rng.permutation(np.searchsorted(ends, (np.arange(count) + rng.random()) / count * ends[-1]))
