"""The default prior for Bayes factors: Zellner and Siow's (1980) mixture of g-priors on the unstated slopes.

Given g, the slopes are normal with g times the variance that one row would leave them. With 1 / g a
chi-square on one degree of freedom, they are jointly Cauchy, and share one scale that the data can learn.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import HALF_LOG_2PI, Distribution, Normal
from whichmodel.models.families.categorical import CategoricalFamily
from whichmodel.models.posteriors.gaussian import likelihood_constant
from whichmodel.models.posteriors.sigma import SigmaPosterior
from whichmodel.models.prior import DEFAULT_WIDTH, STANDARD, Part, Prior, joined, location_priors
from whichmodel.models.regression import Regression
from whichmodel.models.training import Training
from whichmodel.numerics.quadrature import log_sum

# The "medium" scale of Rouder and Morey (2012).
SCALE = math.sqrt(2) / 4
_LEAST_LOG_G = -12.0


@dataclass(frozen=True, eq=False)
class JointCauchy(Distribution):
    """Of all the values along the last axis. Times the triangular `root`, they are spherical."""

    scale: float
    root: Floats

    def log_density(self, x: Floats) -> Floats:
        size, squared = x.shape[-1], ((x @ self.root.T) ** 2).sum(-1, keepdims=True) / self.scale**2
        power, log_size = (size + 1) / 2, np.log(self.root.diagonal() / self.scale).sum()
        return math.lgamma(power) - power * np.log(np.pi * (1 + squared)) + log_size

    def slope(self, x: Floats) -> Floats:
        z = x @ self.root.T
        return -(x.shape[-1] + 1) * z @ self.root / (self.scale**2 + (z**2).sum(-1, keepdims=True))

    def widened(self, factor: float) -> "JointCauchy":
        return replace(self, scale=self.scale * factor)


def log_density_of_log_g(log_g: Floats) -> Floats:
    return -(log_g + np.exp(-log_g)) / 2 - HALF_LOG_2PI


def cauchy_part(prior: Prior) -> Part | None:
    return next((part for part in prior.parts if isinstance(part[0], JointCauchy)), None)


def evidence_prior(regression: Regression, rng: np.random.Generator) -> Prior:
    training, information = _weighted_by_information(regression, rng)
    own = [_with_constant_first(each, training) for each in location_priors(training, regression.stated)]
    prior, constant = joined([each for each, _ in own]), int(own[0][1])
    by_location = prior.default.reshape(len(own), -1)
    parts = [
        (part, stated) for part, where in prior.parts if len(stated := np.setdiff1d(where, prior.default))
    ]
    parts += [(STANDARD, by_location[:, 0])] if constant else []
    if (slopes := by_location[:, constant:]).size:
        unit = DEFAULT_WIDTH * training.centre_and_unit[1]
        root = np.asarray(np.kron(_among_locations(training), np.eye(slopes.shape[1])), np.float64)
        parts.append((JointCauchy(SCALE / math.sqrt(information) / unit, root), slopes.ravel()))
    return replace(prior, parts=tuple(parts), extras=tuple(_of_extras(training, prior)))


def _among_locations(training: Training) -> np.ndarray:
    """A root of the information that one row has of the locations together, over that of a typical one."""
    if not isinstance(family := training.family, CategoricalFamily):
        return np.ones((1, 1))
    centres = training.centres[:, None]
    shares = family.chances(*centres)[1:, 0]
    return np.linalg.cholesky((np.diag(shares) - np.outer(shares, shares)) / family.information(*centres)).T


def _of_extras(training: Training, prior: Prior) -> Iterator[Distribution]:
    """Their slopes get the size of a middling effect, since a wide prior would count against them."""
    given = iter(prior.extras)
    for extra, own in zip(training.family.extras, training.extra_bases, strict=True):
        for place, each in enumerate(islice(given, own.size)):
            yield each if own.has_level and not place else Normal(0, extra.effect)


def _weighted_by_information(regression: Regression, rng: np.random.Generator) -> tuple[Training, float]:
    """The rows as the intercept-only fit weighs them, and the information in one of them, or in one trial."""
    training, data = regression.training, regression.training.data
    extras = data.at(regression.posterior.centre(rng))[1:] if training.family.extras else []
    locations = (centre + data.location.offset for centre in training.centres)
    information = data.observations.information(*locations, *extras)
    trials = data.observations.trials
    each = float(information.sum() / (trials[0].sum() if trials else len(data)))
    if np.ptp(information) <= 1e-12 * information.max():
        return training, each
    return training.weighted(information / information.mean()), each


def _with_constant_first(prior: Prior, training: Training) -> tuple[Prior, bool]:
    """And whether the first default coordinate is the constant, which has a prior of its own.

    Without an intercept the columns may still add up to one, and `0 + g` must be the same model as `g`.
    """
    if training.design.intercept or not len(prior.default):
        return prior, 0 in prior.default[:1]
    columns = training.root[:, :-1] @ prior.basis[:, prior.default]
    constant = training.root[:, 0] @ columns
    if np.linalg.norm(constant) < (1 - 1e-9) * np.linalg.norm(columns[:, 0]) * math.sqrt(training.count):
        return replace(
            prior, shift=prior.shift * ~prior.basis[:, prior.default].any(1), orthonormal=False
        ), False
    basis = prior.basis.copy()
    basis[:, prior.default] @= np.linalg.qr(constant[:, None], mode="complete")[0]
    return replace(prior, basis=basis, orthonormal=False), True


def gaussian_log_evidence(training: Training, prior: Prior, width: float) -> float:
    """By quadrature over g and sigma, where no coefficient's prior is stated. Here g multiplies sigma²."""
    _, slopes = cauchy_part(prior) or (None, prior.default[:0])
    design, count = training.root[:, :-1], training.count
    columns, response = design @ prior.basis, training.root[:, -1] - design @ prior.shift
    lengths = np.linalg.norm(columns, axis=0)
    signal = response @ columns / lengths
    rss = float(((response - columns @ (signal / lengths)) ** 2).sum()) * (prior.size < count)
    explained, others = float((signal[slopes] ** 2).sum()), np.delete(np.arange(prior.size), slopes)

    # The integrand is smooth on the scale of √(2 / slopes), and falls by g^(−(slopes + 1) / 2) past its peak.
    step = min(0.5, math.sqrt(1 / len(slopes)))
    signal_to_noise = explained / max(rss, 1e-20 * explained, 1e-300)
    highest = math.log(1 + signal_to_noise / (SCALE * width) ** 2) + 30 / (len(slopes) + 1) + 3
    log_g = np.arange(_LEAST_LOG_G, highest + 20 * (rss == 0), step)
    inflation = 1 + count * (SCALE * width) ** 2 * np.exp(log_g)
    sigma = SigmaPosterior(
        np.tile((width * lengths[others]) ** 2, (len(log_g), 1)),
        np.ones(len(others)),
        np.tile(signal[others] ** 2, (len(log_g), 1)),
        rss + explained / inflation,
        np.full(len(log_g), count - len(others), float),
        prior.extras[0].widened(width),
        prior.ranges[0],
    )
    terms = sigma.rule.log_integral - len(slopes) / 2 * np.log(inflation) + log_density_of_log_g(log_g)
    return float(log_sum(terms)) + math.log(step) + likelihood_constant(training)
