"""Models with one group term by brute force: a grid over each group's effects, inside importance sampling."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import expit, gammaln, log_expit, log_ndtr, logsumexp, softmax

# Each takes y, the linear predictor, and the family's own parameters.
LOG_DENSITIES = {
    "normal": lambda y, eta, sigma: -(((y - eta) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi)),
    "student": lambda y, eta, sigma, nu: (
        stats.t.logpdf(0, nu) - np.log(sigma) - (nu + 1) / 2 * np.log1p(((y - eta) / sigma) ** 2 / nu)
    ),
    "gamma": lambda y, eta, shape: (
        shape * (np.log(shape * y) - eta - y * np.exp(-eta)) - gammaln(shape) - np.log(y)
    ),
    "bernoulli": lambda y, eta: log_expit((2 * y - 1) * eta),
    "bernoulli(probit)": lambda y, eta: log_ndtr((2 * y - 1) * eta),
    "poisson": lambda y, eta: y * eta - np.exp(eta) - gammaln(y + 1),
    "negbinomial": lambda y, eta, phi: (
        gammaln(y + phi)
        - gammaln(phi)
        - gammaln(y + 1)
        + y * (eta - np.log(phi))
        - (y + phi) * np.log1p(np.exp(eta) / phi)
    ),
}
EXTRAS = {"normal": ["sigma"], "student": ["sigma", "nu"], "gamma": ["shape"], "negbinomial": ["phi"]}


def priors(family):
    """Those of `Exact`, as `wm.Model` takes them."""
    extras = dict.fromkeys(EXTRAS.get(family, []), "gamma(2, 0.4)")
    return {"intercept": "normal(0, 3)", "coef": "normal(0, 2)", "sd": "half_normal(3)", **extras}


def simulate(family, groups, size, sd, seed=0, slope_sd=0.0, intercept=0.3):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(groups), size), rng.normal(size=groups * size)
    eta = intercept + rng.normal(0, sd, groups)[g] + (0.6 + rng.normal(0, slope_sd, groups)[g]) * x
    y = {
        "normal": lambda: rng.normal(eta),
        "student": lambda: eta + rng.standard_t(3, len(g)),
        "gamma": lambda: rng.gamma(3, np.exp(eta) / 3),
        "bernoulli": lambda: rng.binomial(1, expit(eta)),
        "bernoulli(probit)": lambda: rng.binomial(1, stats.norm.cdf(eta)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negbinomial": lambda: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
    }[family]()
    return pd.DataFrame({"g": g, "x": x, "y": y})


class Exact:
    """Of y ~ x + (1|g), or with `slopes` of y ~ x + (x|g), for a table of equal groups in order.

    A point is the two coefficients, the log sds, any correlation's arctanh, and the log of each extra.
    """

    def __init__(self, table, family, slopes=False, nodes=61):
        self.x, self.y = (table[name].to_numpy(float).reshape(table["g"].nunique(), -1, 1) for name in "xy")
        self.family, self.slopes = family, slopes
        self.normals = np.array(list(product(np.linspace(-5, 5, nodes), repeat=1 + slopes))).T
        self.log_weights = np.log(softmax(-(self.normals**2).sum(0) / 2))
        self.size = 3 + 2 * slopes + len(EXTRAS.get(family, []))

    def by_node(self, point):
        """Groups × rows × nodes of the log-likelihood."""
        eta = point[0] + point[1] * self.x + np.exp(point[2]) * self.normals[0]
        if self.slopes:
            slope = np.tanh(point[4]) * self.normals[0] + self.normals[1] / np.cosh(point[4])
            eta = eta + np.exp(point[3]) * slope * self.x
        return LOG_DENSITIES[self.family](self.y, eta, *np.exp(point[3 + 2 * self.slopes :]))

    def log_likelihood(self, point):
        return self._integrated(self.by_node(point).sum(1)).sum()

    def log_prior(self, point):
        log_sds, extras = point[2 : 3 + self.slopes], point[3 + 2 * self.slopes :]
        correlation = -np.log(2 * np.cosh(point[4]) ** 2) if self.slopes else 0
        return (
            (-((point[:2] / [3, 2]) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * np.array([3, 2]))).sum()
            + (log_sds - np.exp(2 * log_sds) / 18 + np.log(np.sqrt(2 / np.pi) / 3)).sum()
            + (2 * extras - 0.4 * np.exp(extras) + 2 * np.log(0.4)).sum()
            + correlation
        )

    def maximum(self):
        return -optimize.minimize(lambda point: -self.log_likelihood(point), np.zeros(self.size)).fun

    def posterior(self, draws=1024):
        """The log evidence, each row's LOO and score as a row of a new group, and weighted points."""
        mode = optimize.minimize(
            lambda at: -self.log_likelihood(at) - self.log_prior(at), np.zeros(self.size)
        )
        centre, covariance = mode.x, mode.hess_inv
        for count in (256, draws):
            points, log_weights = self._proposals(centre, np.linalg.cholesky(covariance), count)
            parts = [self._parts(point) for point in points]
            groups, others, alone = (np.array(each) for each in zip(*parts, strict=True))
            log_weights += groups.sum(1) + [self.log_prior(point) for point in points]
            weights = softmax(log_weights)
            centre, covariance = weights @ points, np.cov(points.T, aweights=weights)
        without_group = (log_weights[:, None] - groups)[..., None]
        return {
            "evidence": logsumexp(log_weights) - np.log(draws),
            "loo": (logsumexp(log_weights) - logsumexp(without_group + others, axis=0)).ravel(),
            "new group": (
                logsumexp(without_group + alone, axis=0) - logsumexp(without_group, axis=0)
            ).ravel(),
            "points": points,
            "weights": weights,
        }

    def _proposals(self, centre, root, count):
        standard = stats.t.ppf(stats.qmc.Sobol(self.size, seed=0).random(count), 5)
        log_density = stats.t.logpdf(standard, 5).sum(1) - np.log(1.1 * root.diagonal()).sum()
        return centre + 1.1 * standard @ root.T, -log_density

    def _parts(self, point):
        """The likelihood of each group, of each row's others in its group, and of each row alone."""
        by_row = np.maximum(self.by_node(point), -1e6)
        by_group = by_row.sum(1)
        return (
            self._integrated(by_group),
            self._integrated(by_group[:, None] - by_row),
            self._integrated(by_row),
        )

    def _integrated(self, by_node):
        top = (terms := by_node + self.log_weights).max(-1)
        return top + np.log(np.exp(terms - top[..., None]).sum(-1))
