"""The coefficients given the hyperparameters, as a normal distribution. Arrays have a row for each fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whichmodel.core.arrays import Floats, Rows
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Predictor
from whichmodel.numerics.mixed.columns import Blocks, Columns
from whichmodel.numerics.mixed.factorisation import Factorisation
from whichmodel.numerics.mixed.roots import Roots

_ONE = Layers()


@dataclass(frozen=True, eq=False)
class Extras:
    """The predictors of the family's extras on some rows. Their coordinates are hyperparameters."""

    predictors: Sequence[Predictor]

    def take(self, rows: Rows) -> "Extras":
        return Extras([each.take(rows) for each in self.predictors])

    def followed_by(self, more: "Extras") -> "Extras":
        pairs = zip(self.predictors, more.predictors, strict=True)
        return Extras(
            [
                Predictor(np.vstack([a.matrix, b.matrix]), np.append(a.offset, b.offset), a.constant)
                for a, b in pairs
            ]
        )

    def at(self, coordinates: Floats) -> list[Floats]:
        """Fits × rows of each, on its link's scale. A constant one has a single column."""
        values, start = [], 0
        for each in self.predictors:
            values.append(each.at(coordinates[:, start : (start := start + each.matrix.shape[1])]))
        return values


def in_rows(extras: Sequence[Floats], rows: Rows) -> list[Floats]:
    return [each[..., rows] if each.shape[-1] > 1 else each for each in extras]


@dataclass(frozen=True, eq=False)
class Given:
    """What each fit is conditioned on, for its rows. The `coordinates` are those of the extras."""

    roots: Roots
    coordinates: Floats
    of_extras: Extras
    offset: Floats
    layers: Layers

    @cached_property
    def extras(self) -> list[Floats]:
        return self.of_extras.at(self.coordinates)

    def predictors(self, mean: Floats) -> list[Floats]:
        return self.layers.predictors(mean, self.extras)

    def gathered(self, by_extra: Iterable[Floats]) -> Floats:
        """Slopes by the coordinates, from fits × rows of those by each extra."""
        own = (
            each.gathered(slopes) for each, slopes in zip(self.of_extras.predictors, by_extra, strict=True)
        )
        return np.hstack([self.coordinates[:, :0], *own])


class Sites(NamedTuple):
    """For each row, a parabola in place of its log-likelihood: its curvature, and its slope `at` a place."""

    weight: Floats
    slope: Floats
    at: Floats

    @classmethod
    def first(cls, observations: Observations, extras: list[Floats], layers: Layers = _ONE) -> "Sites":
        """At the linear predictor that each response suggests on its own."""
        at = observations.linearised()[None]
        weights = [observations.information(*[at] * layers.locations, *extras)] * layers.locations
        weight = layers.joined([*weights, *[np.ones_like(at)] * (len(layers.latent) - layers.locations)])
        return cls(weight, np.zeros((1, weight.shape[1])), layers.joined([at] * layers.locations))

    def slope_at(self, eta: Floats) -> Floats:
        return self.slope - self.weight * (eta - self.at)

    def take(self, rows: Rows) -> "Sites":
        return Sites(*(each[:, rows] for each in self))


class Slopes(NamedTuple):
    """Of the log evidence: by each term's root, each dense column's sd, the extras and each row's offset."""

    terms: list[Floats]
    dense: Floats
    extras: Floats
    offset: Floats


def is_exact(observations: Observations, given: Given) -> bool:
    return observations.gaussian and not given.layers.several


class Conditional:
    """The posterior that some `sites` give. It is exact for normal errors, and subclasses refine the sites.

    `effects` are the means of the standardised coefficients, and `mean` those of the linear predictors.
    """

    def __init__(self, columns: Columns, observations: Observations, given: Given, sites: Sites) -> None:
        self.columns, self.observations, self.given = columns, observations, given
        shape = len(given.roots.dense), len(columns)
        self.sites = Sites(*(np.broadcast_to(each, shape) for each in sites))
        if is_exact(observations, given) and given.extras[0].shape[1] == 1:
            weight = self.sites.weight[:, 0]
            products = Blocks(*(np.multiply.outer(weight, each[0]) for each in columns.unweighted))
        else:
            products = columns.cross_products(self.sites.weight)
        self.factorisation = Factorisation(columns, products, given.roots)
        self.effects = self.factorisation.solve(columns.gathered(self.sites.slope_at(given.offset)))
        self.mean = given.offset + columns.at(self.coefficients)

    @cached_property
    def coefficients(self) -> Floats:
        return self.given.roots.times(self.effects)

    @cached_property
    def variance(self) -> Floats:
        return self.variances_of(self.columns)

    def variances_of(self, columns: Columns) -> Floats:
        return columns.variances(self.factorisation.covariance())

    @cached_property
    def log_evidence(self) -> Floats:
        return self.observations.log_likelihood(*self.given.predictors(self.mean)).sum(1) - self.penalty

    @property
    def penalty(self) -> Floats:
        return ((self.effects**2).sum(1) + self.factorisation.log_determinant) / 2

    def slopes(self) -> Slopes:
        """The coefficients' variance adds their degrees of freedom to the squared residuals."""
        by_mean, by_sigma = self.observations.gradient(self.mean, *self.given.extras)
        if self.given.extras[0].shape[1] > 1:
            return self._slopes(self.given.gathered([by_sigma + self.sites.weight * self.variance]), by_mean)
        return self._slopes((by_sigma.sum(1) + self.shares_learned.sum(1))[:, None], by_mean)

    @cached_property
    def shares_learned(self) -> Floats:
        """How much of its prior variance each coefficient has lost. These sum to the degrees of freedom."""
        terms = map(self.factorisation.term_covariance, range(len(self.columns.terms)))
        own = [np.einsum("feeg->feg", each).reshape(len(each), -1) for each in terms]
        return 1 - np.hstack([*own, np.einsum("fcc->fc", self.factorisation.dense_covariance())])

    def _slopes(self, extras: Floats, offset: Floats, adjoint: Floats | None = None) -> Slopes:
        """A root gains where the effects' second moments exceed the identity."""
        structure, roots, terms = self.columns.structure, self.given.roots, list[Floats]()
        partners = self.effects if adjoint is None else self.effects + 2 * adjoint
        for index, (root, span) in enumerate(zip(roots.terms, structure.spans, strict=True)):
            own, other = (each[:, span].reshape(*root.shape[:2], -1) for each in (self.effects, partners))
            left = self.factorisation.term_covariance(index) - np.eye(root.shape[1])[..., None]
            terms.append(np.linalg.solve(root.mT, (own @ other.mT + other @ own.mT) / 2 + left.sum(3)))
        dense = (self.effects * partners - self.shares_learned)[:, structure.dense] / roots.dense
        return Slopes(terms, dense, extras, offset)
