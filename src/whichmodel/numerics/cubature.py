"""Integrals of a skewed density of a few variables, from few evaluations of it.

Its profile along each axis through the mode is measured, as in Rue, Martino and Chopin (2009). The product of
the profiles is then the proposal for importance sampling, on the nodes of a rule and not on random points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from whichmodel.core.arrays import Floats
from whichmodel.numerics.quadrature import normal_grid

PROBES = np.array([-6.0, -2.8, -1.2, 1.2, 2.8, 6.0])  # In sds, by the curvature at the mode.
_ALONG = np.sinh(np.linspace(-4.4, 4.4, 353))
_DEEPEST, _SLOWEST_FALL = 100.0, 0.3
_MOST_PER_AXIS = 9


@dataclass(frozen=True, eq=False)
class Rule:
    """Nodes × dimensions for the mean of a function of standard normals.

    It can average exp(f) for a linear f whose variance is under `reach`.
    """

    nodes: Floats
    log_weights: Floats
    reach: float


@cache
def rule_within(most: int, dimensions: int) -> Rule:
    """A product of Gauss-Hermite rules, or else a balanced sample, or else the centre alone."""
    if (each := min(int(most ** (1 / dimensions) + 1e-9), _MOST_PER_AXIS)) >= 3:
        nodes, log_weights = normal_grid(each, dimensions)
        return Rule(nodes, log_weights[:, 0], 0.65 * float(nodes.max()) ** 2)
    if (pairs := most // 2) < dimensions:
        return Rule(np.zeros((1, dimensions)), np.zeros(1), 2.0)
    rng, sizes = np.random.default_rng(0), ndtri(0.5 + (np.arange(pairs) + 0.5) / (2 * pairs))
    half = rng.permuted(np.tile(sizes, (dimensions, 1)), axis=1).T * rng.choice([-1, 1], (pairs, dimensions))
    left, _, right = np.linalg.svd(half, full_matrices=False)
    half = np.sqrt(pairs) * left @ right  # The nearest points whose covariance is exactly the identity.
    return Rule(np.vstack([half, -half]), np.full(2 * pairs, -np.log(2 * pairs)), 2.0)


@cache
def normal_rule(count: int, dimensions: int) -> tuple[Floats, Floats]:
    """Nodes × dimensions and a column of log weights, about as good as `count` nodes are in one dimension.

    In place of three nodes an axis, two on each axis alone are exact for cubics.
    """
    if count == 3 and dimensions > 1:
        nodes = np.sqrt(dimensions) * np.vstack([np.eye(dimensions), -np.eye(dimensions)])
        return nodes, np.full((len(nodes), 1), -np.log(len(nodes)))
    if dimensions <= 3:
        return normal_grid(count, dimensions)
    rule = rule_within(max(80, 6 * dimensions), dimensions)
    return rule.nodes, rule.log_weights[:, None]


@dataclass(frozen=True, eq=False)
class Profiles:
    """A point is `centre + axes @ t`, where the t are independent, with these log densities along a grid."""

    centre: Floats
    axes: Floats
    log_densities: Floats

    @classmethod
    def normal(cls, centre: Floats, curvature: Floats) -> Self:
        return cls(centre, _axes(curvature), _normalised(np.tile(-(_ALONG**2) / 2, (len(centre), 1))))

    @classmethod
    def measured(cls, centre: Floats, curvature: Floats, fall: Callable[[Floats], Floats]) -> Self:
        """`fall` is how far the log density at some points lies under that at the centre."""
        axes, size = _axes(curvature), len(centre)
        falls = fall((centre + PROBES[:, None] * axes.T[:, None]).reshape(-1, size)).reshape(size, -1)
        return cls(centre, axes, _normalised(np.array([_profile(each) for each in np.fmin(falls, _DEEPEST)])))

    def points(self, normals: Floats) -> tuple[Floats, Floats]:
        """The points with the same quantiles as these standard normals, and the log density at each."""
        masses = _masses(self.log_densities)
        below = np.pad(masses.cumsum(1), [(0, 0), (1, 0)]).clip(1e-15, 1 - 1e-15)
        along = np.array([np.interp(z, ndtri(cdf), _ALONG) for z, cdf in zip(normals.T, below, strict=True)])
        heights = [np.interp(t, _ALONG, own) for t, own in zip(along, self.log_densities, strict=True)]
        return self.centre + along.T @ self.axes.T, np.sum(heights, axis=0) - np.linalg.slogdet(self.axes)[1]


def _axes(curvature: Floats) -> Floats:
    """The root of the covariance that keeps nearest to the coordinates, along which the skew lies."""
    scales = np.abs(curvature.diagonal()) ** -0.5
    values, vectors = np.linalg.eigh(curvature * scales * scales[:, None])
    return scales[:, None] * (vectors / np.sqrt(np.maximum(np.abs(values), 1e-6))) @ vectors.T


def _profile(falls: Floats) -> Floats:
    """Between the probes, the fall over t² is a straight line. Beyond them the tails are exponential."""
    inside = np.interp(_ALONG, PROBES, falls / PROBES**2) * _ALONG.clip(PROBES[0], PROBES[-1]) ** 2
    rates = np.maximum((falls[[0, -1]] - falls[[1, -2]]) / (PROBES[-1] - PROBES[-2]), _SLOWEST_FALL)
    return -inside - np.where(_ALONG < 0, *rates) * np.maximum(np.abs(_ALONG) - PROBES[-1], 0)


def _masses(log_densities: Floats) -> Floats:
    return np.exp((log_densities[:, 1:] + log_densities[:, :-1]) / 2) * np.diff(_ALONG)


def _normalised(log_heights: Floats) -> Floats:
    log_heights = log_heights - log_heights.max(1, keepdims=True)
    return log_heights - np.log(_masses(log_heights).sum(1, keepdims=True))
