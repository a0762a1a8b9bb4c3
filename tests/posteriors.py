"""Exact draws in place of a sampler, and a multilevel model whose answers are known by quadrature."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import stats
from scipy.special import logsumexp, softmax

SCALES = np.arange(0.01, 12, 0.02)


def tree(**draws):
    dims = {
        name: ["chain", "draw", *(f"{name}_dim_{i}" for i in range(v.ndim - 1))] for name, v in draws.items()
    }
    arrays = {name: (dims[name], v.reshape(4, -1, *v.shape[1:])) for name, v in draws.items()}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(arrays)})


@dataclass
class Multilevel:
    """y ~ N(mu + u[g], 0.5), with u ~ N(0, tau), mu ~ N(0, 2) and tau ~ HalfNormal(2)."""

    g: np.ndarray
    y: np.ndarray

    @classmethod
    def simulated(cls, groups, size, seed=0):
        rng, g = np.random.default_rng(seed), np.repeat(np.arange(groups), size)
        return cls(g, 1 + rng.normal(0, 1.5, groups)[g] + rng.normal(0, 0.5, len(g)))

    def given_scale(self, without=None, width=1.0):
        """At each scale: its log weight, and the mean and variance of mu."""
        sizes = np.bincount(self.g)
        kept = np.arange(len(sizes)) != without
        means, variances = (
            (np.bincount(self.g, self.y) / sizes)[kept],
            SCALES[:, None] ** 2 + 0.25 / sizes[kept],
        )
        variance = 1 / ((1 / variances).sum(1) + (2 * width) ** -2)
        mean = variance * (means / variances).sum(1)
        at_mean = stats.norm.logpdf(means, mean[:, None], variances**0.5).sum(1) + stats.norm.logpdf(
            mean, 0, 2 * width
        )
        return at_mean + np.log(variance) / 2 + stats.halfnorm.logpdf(SCALES, scale=2 * width), mean, variance

    def new_group_scores(self):
        scores = np.empty(len(self.y))
        for group in range(self.g.max() + 1):
            weights, mean, variance = self.given_scale(group)
            rows = stats.norm.logpdf(
                self.y[self.g == group, None], mean, np.sqrt(variance + SCALES**2 + 0.25)
            )
            scores[self.g == group] = logsumexp(rows + weights, axis=1) - logsumexp(weights)
        return scores

    def log_evidence_ratio(self, width):
        return logsumexp(self.given_scale(width=width)[0]) - logsumexp(self.given_scale()[0])

    def draws(self, count=2000):
        """Of mu, tau and u."""
        rng, (weights, mean, variance), sizes = (
            np.random.default_rng(1),
            self.given_scale(),
            np.bincount(self.g),
        )
        at = rng.choice(len(SCALES), count, p=softmax(weights))
        tau, mu = SCALES[at] + rng.uniform(-0.01, 0.01, count), rng.normal(mean[at], variance[at] ** 0.5)
        spread = 1 / (sizes / 0.25 + tau[:, None] ** -2)
        return (
            mu,
            tau,
            rng.normal(spread * (np.bincount(self.g, self.y) - sizes * mu[:, None]) / 0.25, spread**0.5),
        )
